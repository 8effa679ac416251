package dynamic

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/rest"
)

// DeleteOptions are the options of [Client.Delete]. The fields shared with
// [ApplyOptions] mean the same.
type DeleteOptions struct {
	// Wait holds each stage until its objects are gone, so that an operator
	// outlives the custom objects whose finalizers it runs.
	Wait        bool
	DryRun      bool
	Namespace   string
	Concurrency int
	Progress    func(Result)
}

// Delete deletes the objects that the manifests name, and in the background what
// those own. It takes the stages of [Client.Apply] backwards, and checks, stops
// and reports as Apply does. An object that does not exist is not a failure.
func (c *Client) Delete(ctx context.Context, manifests []Manifest, opts DeleteOptions) ([]Result, error) {
	// An object whose kind is not served has gone with its CRD.
	results, err := c.plan(ctx, manifests, opts.Namespace, func(Manifest, error) error { return nil })
	if err != nil {
		return nil, err
	}
	workers := &workers{limit: opts.Concurrency, progress: opts.Progress}
	for _, stage := range slices.Backward(inStages(results)) {
		if err := workers.run(ctx, stage, func(r *Result) error { return c.deleteIf(ctx, r, opts, nil) }); err != nil {
			return results, err
		}
	}
	return results, nil
}

// deleteIf deletes an object. With reasonToKeep it deletes only a state for which
// that has returned "", and a change in between is a conflict.
func (c *Client) deleteIf(ctx context.Context, r *Result, opts DeleteOptions, reasonToKeep func(*unstructured.Unstructured) string) (err error) {
	if r.Resource.Plural == "" {
		r.Outcome = Absent
		return nil
	}
	id, client := identityOf(r.Manifest.Object), c.clientFor(r)
	request := rest.DeleteOptions{DryRun: dryRun(opts.DryRun), PropagationPolicy: new(metav1.DeletePropagationBackground)}
	r.Live, err = client.Get(ctx, id.name, rest.GetOptions{})
	r.Before = r.Live
	if err == nil && reasonToKeep != nil {
		r.Note = reasonToKeep(r.Live)
		if r.Note != "" {
			r.Outcome = Kept
			return nil
		}
		request.Preconditions = &metav1.Preconditions{UID: new(r.Live.GetUID()), ResourceVersion: new(r.Live.GetResourceVersion())}
	}
	// A second delete of a namespace is a conflict, and of anything else changes nothing.
	if err == nil && r.Live.GetDeletionTimestamp() == nil {
		err = client.Delete(ctx, id.name, request)
	}
	switch {
	case failure.NotFound(err):
		r.Outcome = Absent
		return nil
	case err != nil:
		return err
	}
	r.Outcome = Deleted
	if id.kind == crdKind {
		defer c.discovery.Invalidate()
	}
	if opts.Wait && !opts.DryRun {
		return client.WaitGone(ctx, id.name, r.Live.GetUID())
	}
	return nil
}

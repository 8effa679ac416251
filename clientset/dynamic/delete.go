package dynamic

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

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
	crew := crew{size: opts.Concurrency, progress: opts.Progress}
	for _, stage := range slices.Backward(inStages(results)) {
		if err := crew.run(ctx, stage, func(r *Result) error { return c.delete(ctx, r, opts) }); err != nil {
			return results, err
		}
	}
	return results, nil
}

func (c *Client) delete(ctx context.Context, r *Result, opts DeleteOptions) (err error) {
	if r.Resource.Plural == "" {
		r.Outcome = Absent
		return nil
	}
	id, client := identityOf(r.Manifest.Object), c.clientFor(r)
	if r.Live, err = client.Get(ctx, id.name, rest.GetOptions{}); err == nil {
		err = client.Delete(ctx, id.name, rest.DeleteOptions{
			DryRun: dryRun(opts.DryRun), PropagationPolicy: new(metav1.DeletePropagationBackground),
		})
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

package dynamic

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeskiff/skiff/internal/transport/backoff"
	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/rest"
)

// busyTime is how long a refusal that passes by itself is waited out.
const busyTime = 30 * time.Second

// apply writes one object, and fills in its result.
func (a *applier) apply(ctx context.Context, r *Result) error {
	r.dryRun = a.opts.DryRun
	namespace, crd := a.foundationsOf(r)
	switch {
	case r.dryRun && namespace.Outcome == Created:
		return unchecked(r, "its namespace does not exist yet")
	case r.dryRun && crd.Outcome == Created:
		return unchecked(r, "its CRD does not exist yet")
	}
	err := retry(ctx, func() error { return a.readBefore(ctx, r) }, func(err error) bool { return a.tooEarly(r, err) })
	if err == nil && r.dryRun && isEndingFoundation(r.Before) {
		r.Before = nil
		return unchecked(r, "the one that it replaces is still being deleted")
	}
	if err == nil {
		err = retry(ctx, func() error { return a.send(ctx, r) }, func(err error) bool { return a.tooEarly(r, err) || isBusy(r.Manifest.Object, err) })
	}
	if r.dryRun && crd.Outcome == Changed && !reflect.DeepEqual(crd.Before.Object["spec"], crd.Live.Object["spec"]) && (err == nil || mayBlameSchema(err)) {
		return unchecked(r, "its CRD changes too, and the server has only the old one")
	}
	switch {
	case err != nil && crd.Live != nil && subjectOf(crd.Live).lacksCABundle():
		return fmt.Errorf("%w; its CRD has no valid caBundle, so apply again once that has been injected", err)
	case err != nil || r.dryRun || r.Resource.GroupVersionKind().GroupKind() != crdKind:
		return err
	}
	// A placeholder for the CA is replaced by a workload that may be later in the bundle.
	return a.awaitCRD(ctx, r, func(crd *unstructured.Unstructured) bool { return subjectOf(crd).lacksCABundle() })
}

// unchecked completes the result of a dry run that the server could not judge.
func unchecked(r *Result, why string) error {
	r.Unchecked, r.Note = true, "not checked: "+why
	switch {
	case r.Outcome != Skipped:
	case r.Before == nil:
		r.Outcome = Created
	default:
		r.Outcome = Changed
	}
	return nil
}

// retry calls try until it succeeds, fails in a way that does not pass, or busyTime is over.
func retry(ctx context.Context, try func() error, passes func(error) bool) error {
	pause, began := backoff.Backoff{First: 20 * time.Millisecond, Max: time.Second}, time.Now()
	for {
		err := try()
		if err == nil || errors.Is(err, rest.ErrOutcomeUnknown) || !passes(err) || time.Since(began) > busyTime || pause.Wait(ctx) != nil {
			return err
		}
	}
}

func (a *applier) readBefore(ctx context.Context, r *Result) (err error) {
	id, client := identityOf(r.Manifest.Object), a.clientFor(r)
	r.Before, err = a.before.get(ctx, client, id)
	if r.dryRun && errors.Is(err, rest.ErrNotServed) { // the version is new, and the object may not be
		if served, missing := a.discovery.ResourceForKind(ctx, id.kind.WithVersion("")); missing == nil {
			r.Before, err = a.before.get(ctx, a.Resource(served).Namespace(id.namespace), id)
		}
	}
	if err != nil || r.Before == nil {
		return err
	}
	switch ending := isEndingFoundation(r.Before); {
	case ending && !r.dryRun:
		return client.WaitGone(ctx, id.name, r.Before.GetUID())
	case !ending && a.set != nil && !a.opts.Force:
		return a.set.checkUnclaimed(r)
	}
	return nil
}

// isEndingFoundation knows a namespace or CRD that would take no new objects, and then vanish.
func isEndingFoundation(live *unstructured.Unstructured) bool {
	return live != nil && stageOf(live) == foundations && live.GetDeletionTimestamp() != nil
}

// send applies an object, and takes it over if plain kubectl apply has managed it.
func (a *applier) send(ctx context.Context, r *Result) error {
	if err := checkClaimStays(r); err != nil {
		return err
	}
	client, manifest := a.clientFor(r), withOwnMetadata(withLiveBinding(r.Manifest.Object, r.Before))
	// A server ignores it, but with it an edited export of kubectl would be refused as an object from a cache.
	remove(at[map[string]any](manifest.Object, "metadata"), "creationTimestamp")
	if a.set != nil {
		manifest = a.set.labelled(manifest)
	}
	apply := func() (*unstructured.Unstructured, error) {
		return client.Apply(ctx, manifest, rest.ApplyOptions{
			FieldManager: a.opts.FieldManager, Force: a.opts.Force, DryRun: dryRun(r.dryRun), FieldValidation: metav1.FieldValidationStrict,
		})
	}
	record := func(live *unstructured.Unstructured, err error) error {
		if err == nil {
			r.Live, r.Outcome, r.stored = live, compare(r.Before, live), !r.dryRun
		}
		return err
	}
	if err := record(apply()); err != nil {
		return err
	}
	var err error
	switch t := takeoverOf(r.Live, a.opts.FieldManager); {
	case t == nil:
	case r.dryRun:
		err = record(t.predict(ctx, client, a.opts.FieldManager))
	default:
		err = t.commit(ctx, client, a.opts.FieldManager)
		if err == nil {
			manifest.SetResourceVersion("") // the first apply has checked it, and it has moved since
			err = record(apply())
		}
	}
	if err != nil {
		return fmt.Errorf("%s was applied, but what plain kubectl apply left on it could not be removed: %w", r.Manifest, err)
	}
	return nil
}

// isBusy reports whether a write lost a race, as for a quota that others also draw
// on, or met a quota whose use has not been counted yet.
func isBusy(obj *unstructured.Unstructured, err error) bool {
	if !apierrors.IsConflict(err) {
		return apierrors.IsForbidden(err) && strings.Contains(err.Error(), "status unknown for quota")
	}
	hasPrecondition := obj.GetResourceVersion() != "" || obj.GetUID() != ""
	return !hasPrecondition && !apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict)
}

// tooEarly reports whether a refusal may come from a server that has yet to load a
// CRD or its new schema, or from admission that has yet to see what a pod needs.
func (a *applier) tooEarly(r *Result, err error) bool {
	switch namespace, crd := a.foundationsOf(r); {
	case r.dryRun || time.Now().After(a.cachesCurrent):
		return false
	case apierrors.IsNotFound(err):
		return namespace.Outcome == Created || crd.Outcome == Created || crd.Outcome == Changed
	case apierrors.IsForbidden(err):
		return r.Resource.Kind == "Pod"
	default:
		return crd.Outcome == Changed && mayBlameSchema(err)
	}
}

// mayBlameSchema reports whether a server may have answered otherwise with another CRD.
func mayBlameSchema(err error) bool {
	if apierrors.IsConflict(err) || apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) {
		return false
	}
	// An apply with a field that the schema lacks gets a 500.
	return failure.Refused(err) && failure.Code(err) != 0 || strings.Contains(err.Error(), "failed to create typed patch object")
}

func dryRun(on bool) []string {
	if on {
		return []string{metav1.DryRunAll}
	}
	return nil
}

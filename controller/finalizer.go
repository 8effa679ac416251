package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/cache"
	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/internal/verbs"
	"github.com/kubeskiff/skiff/rest"
)

// AddFinalizer puts a finalizer on obj, on the server, and returns the result.
// If obj has it already, nothing is sent. If obj is out of date, the error
// satisfies apierrors.IsConflict, and the reconcile should return it.
func AddFinalizer[T typed.Object](ctx context.Context, client informers.Source[T], obj T, finalizer string) (T, error) {
	if slices.Contains(obj.GetFinalizers(), finalizer) {
		return obj, nil
	}
	return setFinalizers(ctx, client, obj, func(present []string) []string { return append(without(present, finalizer), finalizer) })
}

// RemoveFinalizer takes a finalizer off obj, on the server, in the manner of
// [AddFinalizer]. An object that is gone already is no error.
func RemoveFinalizer[T typed.Object](ctx context.Context, client informers.Source[T], obj T, finalizer string) error {
	if !slices.Contains(obj.GetFinalizers(), finalizer) {
		return nil
	}
	_, err := setFinalizers(ctx, client, obj, func(present []string) []string { return without(present, finalizer) })
	if failure.NotFound(err) {
		return nil
	}
	return err
}

func without(finalizers []string, unwanted ...string) []string {
	return slices.DeleteFunc(slices.Clone(finalizers), func(f string) bool { return slices.Contains(unwanted, f) })
}

func setFinalizers[T typed.Object](ctx context.Context, client informers.Source[T], obj T, change func([]string) []string) (none T, _ error) {
	version, finalizers := obj.GetResourceVersion(), obj.GetFinalizers()
	if version == "" {
		return none, fmt.Errorf("set the finalizers of %q: it has no resourceVersion; pass it as the server returned it", obj.GetName())
	}
	p := passOf(ctx)
	isOwner := p != nil && p.owner != nil && p.owner.UID == obj.GetUID()
	if isOwner {
		p.ownerMu.Lock()
		defer p.ownerMu.Unlock()
		version, finalizers = p.latest(obj)
	}
	c := client.Collection()
	patched, err := typed.For[T](c.Client, c.Resource).Namespace(obj.GetNamespace()).
		Patch(ctx, obj.GetName(), types.MergePatchType, metadataPatch(version, "finalizers", change(finalizers)), rest.PatchOptions{})
	if err == nil && isOwner {
		p.revised(version, patched)
	}
	return patched, err
}

// metadataPatch replaces a whole list, as a merge patch must. The resourceVersion
// keeps that from undoing another controller's change.
func metadataPatch[T string | metav1.OwnerReference](version, field string, list []T) []byte {
	patch, _ := codec.MarshalJSON(map[string]any{"metadata": map[string]any{"resourceVersion": version, field: list}}) // plain data cannot fail
	return patch
}

// revision is a write of a pass to its own object, which changed only the finalizers or
// the status. Copies from before it are still good for such writes.
type revision struct {
	from, to   string
	finalizers []string
}

// latest returns the version and finalizers that a copy of the owner has come to through
// the pass's own revisions. It needs ownerMu, as does revised.
func (p *pass) latest(owner metav1.Object) (version string, finalizers []string) {
	version, finalizers = owner.GetResourceVersion(), owner.GetFinalizers()
	for _, r := range p.revisions {
		if r.from == version {
			version, finalizers = r.to, r.finalizers
		}
	}
	return version, finalizers
}

func (p *pass) revised(from string, reply metav1.Object) {
	p.revisions = append(p.revisions, revision{from, reply.GetResourceVersion(), slices.Clone(reply.GetFinalizers())})
}

var errOwnerGone = errors.New("the owner has been deleted")

// addFinalizer puts one of the controller's own finalizers on the owner.
func (p *pass) addFinalizer(ctx context.Context, finalizer string) error {
	err := p.changeFinalizers(ctx, func(present []string) []string {
		if slices.Contains(present, finalizer) {
			return present
		}
		return append(slices.Clip(present), finalizer)
	})
	if err != nil {
		return fmt.Errorf("put a finalizer on its owner: %w", err)
	}
	return nil
}

func (p *pass) removeFinalizers(ctx context.Context, finalizers []string) error {
	err := p.changeFinalizers(ctx, func(present []string) []string { return without(present, finalizers...) })
	if err != nil && !errors.Is(err, errOwnerGone) {
		return fmt.Errorf("remove the finalizers %q: %w", finalizers, err)
	}
	return nil
}

// changeFinalizers starts again from the server's state after a conflict. A reconcile
// that always updates its object first would otherwise never get further.
func (p *pass) changeFinalizers(ctx context.Context, change func([]string) []string) error {
	p.ownerMu.Lock()
	defer p.ownerMu.Unlock()
	version, present := p.latest(p.owner)
	for attempt := 1; ; attempt++ {
		wanted := change(present)
		if slices.Equal(wanted, present) {
			return nil
		}
		owner, err := p.patchFinalizers(ctx, version, present, wanted)
		if err == nil {
			p.revised(version, owner)
		}
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) || attempt == maxAttempts {
			return err
		}
		owner, err = fetch(ctx, p.ownerEndpoint().Metadata(), p.key)
		switch {
		case err != nil:
			return err
		case owner == nil || owner.GetUID() != p.owner.UID:
			return errOwnerGone
		case owner.GetDeletionTimestamp() != nil && p.owner.DeletionTimestamp == nil:
			return errOwnerGone
		}
		version, present = owner.GetResourceVersion(), owner.GetFinalizers()
	}
}

func (p *pass) ownerEndpoint() *verbs.Endpoint {
	return cache.Of(p.controller.primary).Endpoint.In(p.key.Namespace)
}

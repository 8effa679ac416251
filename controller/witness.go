package controller

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/internal/cache"
	"github.com/kubeskiff/skiff/internal/cache/store"
	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/rest"
)

// The witness is an entry in an owner's managedFields that tells, however much later, whether
// its delete orphaned the children. It claims the finalizer "orphan", which the owner lacks.
// An orphaning delete adds that finalizer and the garbage collector removes it, and a server
// takes a field that is removed from all its managers. A second claim, on a finalizer that
// never exists, keeps the entry from going with the first.
const (
	witnessManager = "kubeskiff.github.io/witness"
	orphanClaim    = `v:"orphan"`
	witnessClaim   = `v:"kubeskiff.github.io/witness"`
)

// isClaimed reports whether any manager claims a finalizer.
func isClaimed(entries []metav1.ManagedFieldsEntry, claim string) bool {
	return slices.ContainsFunc(entries, func(entry metav1.ManagedFieldsEntry) bool {
		if entry.FieldsV1 == nil {
			return false
		}
		fields := entry.FieldsV1.GetRawBytes()
		start, end := codec.Locate(fields, "f:metadata", "f:finalizers")
		return codec.Members(fields[start:end])[claim] != nil
	})
}

// lacksWitness reports whether a live owner's next delete would go unrecorded, as after a
// restore, or after somebody has added "orphan" and removed it again.
func (c *Controller) lacksWitness(owner metav1.Object) bool {
	finalizers := owner.GetFinalizers()
	if owner.GetDeletionTimestamp() != nil || !slices.ContainsFunc(finalizers, c.isOwnFinalizer) {
		return false
	}
	entries := owner.GetManagedFields()
	return !isClaimed(entries, witnessClaim) || !isClaimed(entries, orphanClaim) && !slices.Contains(finalizers, metav1.FinalizerOrphanDependents)
}

// cachedLacksWitness is lacksWitness for an object whose informer may have dropped the evidence.
func (c *Controller) cachedLacksWitness(owner metav1.Object) bool {
	config := &cache.Of(c.primary).Config
	trims := config.DropManagedFields || config.Transform != nil
	return c.lacksWitness(owner) && (!trims || len(owner.GetManagedFields()) > 0)
}

// renewWitness starts from the server's state, as the reconcile may have changed the owner.
func (p *pass) renewWitness(ctx context.Context) error {
	e := p.ownerEndpoint().Metadata()
	owner, err := fetch(ctx, e, p.key)
	if owner != nil && p.controller.lacksWitness(owner) {
		patch := p.witnessPatch(owner.GetResourceVersion(), owner.GetFinalizers(), len(owner.GetManagedFields()) > 0)
		_, err = e.Patch(ctx, p.key.Name, types.JSONPatchType, patch, rest.PatchOptions{})
	}
	if err != nil {
		return fmt.Errorf("renew the entry %s in its managedFields: %w", witnessManager, err)
	}
	return nil
}

// patchFinalizers replaces the finalizers of the owner at a version. The witness goes with
// the first of the controller's own.
func (p *pass) patchFinalizers(ctx context.Context, version string, present, wanted []string) (codec.Object, error) {
	e, isOwn := p.ownerEndpoint().Metadata(), p.controller.isOwnFinalizer
	if slices.ContainsFunc(present, isOwn) || !slices.ContainsFunc(wanted, isOwn) {
		return e.Patch(ctx, p.key.Name, types.MergePatchType, metadataPatch(version, "finalizers", wanted), rest.PatchOptions{})
	}
	owners := cache.Of(p.controller.primary)
	hasEntries := owners.Config.DropManagedFields || len(owners.Store.Object(p.entry, store.Shared|store.Passing).GetManagedFields()) > 0
	owner, err := e.Patch(ctx, p.key.Name, types.JSONPatchType, p.witnessPatch(version, wanted, hasEntries), rest.PatchOptions{})
	if apierrors.IsInvalid(err) { // the cache may not have shown whether there are entries
		owner, again := e.Patch(ctx, p.key.Name, types.JSONPatchType, p.witnessPatch(version, wanted, !hasEntries), rest.PatchOptions{})
		if !apierrors.IsInvalid(again) {
			return owner, again
		}
	}
	return owner, err
}

// witnessPatch applies only if hasEntries is right about the owner's managedFields.
func (p *pass) witnessPatch(version string, finalizers []string, hasEntries bool) []byte {
	type object = map[string]any
	operation := func(op, field string, value any) object {
		return object{"op": op, "path": "/metadata/" + field, "value": value}
	}
	operations := []object{operation("replace", "resourceVersion", version), operation("add", "finalizers", finalizers)}
	if !hasEntries {
		operations = append(operations, operation("test", "managedFields", nil), operation("add", "managedFields", []object{}))
	}
	claims := object{witnessClaim: object{}}
	// Whoever has set that finalizer claims it, and could not remove it by an apply if it were shared.
	if !slices.Contains(finalizers, metav1.FinalizerOrphanDependents) {
		claims[orphanClaim] = object{}
	}
	patch, _ := codec.MarshalJSON(append(operations, operation("add", "managedFields/-", object{ // plain data cannot fail
		"manager": witnessManager, "operation": metav1.ManagedFieldsOperationApply, "apiVersion": p.owner.APIVersion, "fieldsType": "FieldsV1",
		"fieldsV1": object{"f:metadata": object{"f:finalizers": claims}},
	})))
	return patch
}

// orphansByWitness asks the server, since the informer may drop managedFields.
func (p *pass) orphansByWitness(ctx context.Context, d deletion) (orphans, known bool, err error) {
	owner, err := fetch(ctx, p.ownerEndpoint().Metadata(), p.key)
	switch {
	case owner == nil || owner.GetUID() != p.owner.UID || !isClaimed(owner.GetManagedFields(), witnessClaim):
		return false, false, err
	case !isClaimed(owner.GetManagedFields(), orphanClaim):
		return true, true, nil
	case d.seenStart:
		return false, true, nil
	}
	known, err = p.serverTracksOwner(ctx)
	return false, known, err
}

// serverTracksOwner tries a change to the owner's managedFields. A server silently leaves them as
// they are once they name a version that is gone, or the object no longer fits its schema.
func (p *pass) serverTracksOwner(ctx context.Context) (bool, error) {
	const probe = witnessManager + "-probe"
	patch := []byte(`[{"op":"replace","path":"/metadata/managedFields/0/manager","value":"` + probe + `"}]`)
	owner, err := p.ownerEndpoint().Metadata().Patch(ctx, p.key.Name, types.JSONPatchType, patch, rest.PatchOptions{DryRun: []string{metav1.DryRunAll}})
	return err == nil && slices.ContainsFunc(owner.GetManagedFields(), func(e metav1.ManagedFieldsEntry) bool { return e.Manager == probe }), err
}

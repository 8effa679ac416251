package controller

import (
	"context"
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
	patch, _ := codec.MarshalJSON(append(operations, operation("add", "managedFields/-", object{ // plain data cannot fail
		"manager": witnessManager, "operation": metav1.ManagedFieldsOperationApply, "apiVersion": p.owner.APIVersion, "fieldsType": "FieldsV1",
		"fieldsV1": object{"f:metadata": object{"f:finalizers": object{orphanClaim: object{}, witnessClaim: object{}}}},
	})))
	return patch
}

// orphansByWitness asks the server, since the informer may drop managedFields.
func (p *pass) orphansByWitness(ctx context.Context) (orphans, known bool, _ error) {
	owner, err := fetch(ctx, p.ownerEndpoint().Metadata(), p.key)
	if owner == nil || owner.GetUID() != p.owner.UID {
		return false, false, err
	}
	entries := owner.GetManagedFields()
	i := applyEntry(entries, witnessManager)
	if i < 0 || entries[i].FieldsV1 == nil {
		return false, false, nil
	}
	fields := entries[i].FieldsV1.GetRawBytes()
	start, end := codec.Locate(fields, "f:metadata", "f:finalizers")
	claims := codec.Members(fields[start:end])
	known = claims[witnessClaim] != nil
	return known && claims[orphanClaim] == nil, known, nil
}

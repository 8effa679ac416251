package dynamic

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/rest"
)

var lastAppliedField = fieldpath.MakePathOrDie("metadata", "annotations", lastAppliedAnnotation)

// A takeover passes an object from plain kubectl apply to a field manager.
//
// Plain apply writes by update, so the fields that it set stay when a manifest
// drops them. Its managers are those that own its annotation. Once their fields
// are ours, the next apply removes what the manifest lacks. A run that is cut off
// between the steps is finished by the next.
type takeover struct {
	live    *unstructured.Unstructured
	entries []metav1.ManagedFieldsEntry // of the other managers, and ours from earlier applies
	fields  *fieldpath.Set              // that change hands
}

// takeoverOf returns nil unless plain apply manages the object.
func takeoverOf(live *unstructured.Unstructured, manager string) *takeover {
	if at[string](live.Object, "metadata", "annotations", lastAppliedAnnotation) == "" {
		return nil
	}
	entries, plain := live.GetManagedFields(), map[string]bool{}
	for _, e := range entries {
		if e.Operation == metav1.ManagedFieldsOperationUpdate && e.Subresource == "" && fieldsOf(e).Has(lastAppliedField) {
			plain[e.Manager] = true
		}
	}
	if len(plain) == 0 {
		return nil
	}
	t := &takeover{live: live, fields: fieldpath.NewSet()}
	for _, e := range entries {
		switch {
		case !plain[e.Manager] || e.Operation != metav1.ManagedFieldsOperationUpdate || e.Subresource != "":
			t.entries = append(t.entries, e)
		case e.APIVersion == live.GetAPIVersion(): // the paths of another version may mean other fields
			t.fields = t.fields.Union(fieldsOf(e))
		}
	}
	// For the manager "kubectl" the server keeps the annotation current, so that plain apply can follow.
	if manager == "kubectl" {
		t.assign("kubectl-last-applied", fieldpath.NewSet(lastAppliedField))
	}
	return t
}

// assign adds fields to those that a manager has applied.
func (t *takeover) assign(manager string, fields *fieldpath.Set) {
	i := slices.IndexFunc(t.entries, func(e metav1.ManagedFieldsEntry) bool { return isApplyBy(manager, e) })
	if i < 0 {
		i, t.entries = len(t.entries), append(t.entries, metav1.ManagedFieldsEntry{
			Manager: manager, Operation: metav1.ManagedFieldsOperationApply, APIVersion: t.live.GetAPIVersion(), FieldsType: "FieldsV1",
		})
	}
	raw, _ := fields.Union(fieldsOf(t.entries[i])).ToJSON() // it was read from JSON
	t.entries[i].FieldsV1 = &metav1.FieldsV1{}
	t.entries[i].FieldsV1.SetRawBytes(raw)
}

// commit gives the fields to the manager. It is a conflict if the object has changed.
func (t *takeover) commit(ctx context.Context, client ResourceClient, manager string) error {
	t.assign(manager, t.fields)
	_, err := t.patch(ctx, client, rest.PatchOptions{FieldManager: manager},
		patchStep{"replace", "/metadata/managedFields", t.entries},
		patchStep{"replace", "/metadata/resourceVersion", t.live.GetResourceVersion()})
	return err
}

// predict returns what commit and another apply would leave, for a dry run, which
// cannot store the first step. The server fills the defaults in again.
func (t *takeover) predict(ctx context.Context, client ResourceClient, manager string) (*unstructured.Unstructured, error) {
	after := t.live.DeepCopy().Object
	removeFields(after, t.fields, fieldsOf(t.entries...))
	return t.patch(ctx, client, rest.PatchOptions{FieldManager: manager, DryRun: dryRun(true)}, patchStep{"replace", "", after})
}

type patchStep struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value"`
}

func (t *takeover) patch(ctx context.Context, client ResourceClient, opts rest.PatchOptions, steps ...patchStep) (*unstructured.Unstructured, error) {
	body, err := codec.MarshalJSON(steps)
	if err != nil {
		return nil, err
	}
	return client.Patch(ctx, t.live.GetName(), types.JSONPatchType, body, opts)
}

func isApplyBy(manager string, e metav1.ManagedFieldsEntry) bool {
	return e.Manager == manager && e.Operation == metav1.ManagedFieldsOperationApply && e.Subresource == ""
}

// fieldsOf returns the fields that any of the entries owns.
func fieldsOf(entries ...metav1.ManagedFieldsEntry) *fieldpath.Set {
	all := fieldpath.NewSet()
	for _, e := range entries {
		var set fieldpath.Set
		if e.FieldsV1 != nil && set.FromJSON(e.FieldsV1.GetRawReader()) == nil {
			all = all.Union(&set)
		}
	}
	return all
}

// removeFields removes from a map or a list the fields that are dropped and not kept.
func removeFields(node any, dropped, kept *fieldpath.Set) any {
	visit := func(child any, step fieldpath.PathElement) (_ any, stays bool) {
		keptBelow := kept.WithPrefix(step)
		if dropped.Members.Has(step) && !kept.Members.Has(step) && keptBelow.Empty() {
			return nil, false
		}
		if droppedBelow, exists := dropped.Children.Get(step); exists {
			child = removeFields(child, droppedBelow, keptBelow)
		}
		return child, true
	}
	switch node := node.(type) {
	case map[string]any:
		for name, member := range node {
			if member, stays := visit(member, fieldpath.PathElement{FieldName: &name}); stays {
				node[name] = member
			} else {
				delete(node, name)
			}
		}
	case []any:
		items := []any{}
		for _, item := range node {
			if item, stays := visit(item, stepTo(item, dropped)); stays {
				items = append(items, item)
			}
		}
		return items
	}
	return node
}

// stepTo returns the way in which a set names an item of a list: by its keys, or by its value.
func stepTo(item any, set *fieldpath.Set) fieldpath.PathElement {
	found := fieldpath.PathElement{Value: new(value.NewValueInterface(item))}
	match := func(step fieldpath.PathElement) {
		differs := func(key value.Field) bool {
			return !value.Equals(key.Value, value.NewValueInterface(at[any](item, key.Name)))
		}
		if step.Key != nil && !slices.ContainsFunc(*step.Key, differs) {
			found = step
		}
	}
	set.Members.Iterate(match)
	set.Children.Iterate(match)
	return found
}

package registry

import (
	"errors"
	"maps"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/typed"

	"github.com/kubeskiff/skiff/clientset/fake/internal/kinds"
)

// track records in obj that w's manager owns the fields that differ from live.
// As on a real server, an object that its schema cannot describe is stored anyway.
func (r *Registry) track(w Write, live, obj *Object) *Object {
	var tracked runtime.Object
	manager, err := r.fieldManager(w.Target)
	if err == nil {
		tracked, err = manager.Update(live, obj, w.Manager)
	}
	if err != nil {
		obj.SetManagedFields(live.GetManagedFields())
		return obj
	}
	return tracked.(*Object)
}

// fieldManager returns apimachinery's ownership logic for a target.
func (r *Registry) fieldManager(t Target) (*managedfields.FieldManager, error) {
	kind := t.BodyKind()
	if _, err := kind.Types(); err != nil {
		return nil, err
	}
	build := managedfields.NewDefaultFieldManager
	if kind.Custom() {
		build = managedfields.NewDefaultCRDFieldManager
	}
	s := scheme{kind, r}
	return build(s, s, s, s, kind.GroupVersionKind, kind.GroupVersion(), t.Subresource, ownable(t))
}

// ownable keeps a manager from owning the fields that its target ignores.
func ownable(t Target) map[fieldpath.APIVersion]fieldpath.Filter {
	ignored := fieldpath.NewSet()
	for _, path := range ignoredFields(t) {
		ignored.Insert(toPath(path))
	}
	version := fieldpath.APIVersion(t.BodyKind().GroupVersion().String())
	return map[fieldpath.APIVersion]fieldpath.Filter{version: fieldpath.NewExcludeSetFilter(ignored)}
}

func toPath(names []string) (path fieldpath.Path) {
	for _, name := range names {
		path = append(path, fieldpath.FieldNameElement(name))
	}
	return path
}

// same reports whether a and b differ at most in the times in their
// managedFields. A write that changes no more is a no-op.
func same(a, b *Object) bool { return reflect.DeepEqual(timeless(a), timeless(b)) }

func timeless(obj *Object) *Object {
	owners := obj.GetManagedFields()
	for i := range owners {
		owners[i].Time = nil
	}
	obj = withOwnMetadata(obj)
	obj.SetManagedFields(owners)
	return obj
}

// withOwnMetadata returns a copy of obj that is just deep enough for the
// setters of metav1.Object.
func withOwnMetadata(obj *Object) *Object {
	content := maps.Clone(obj.Object)
	if metadata, ok := content["metadata"].(map[string]any); ok {
		content["metadata"] = maps.Clone(metadata)
	}
	return &Object{Object: content}
}

// scheme is what the field manager needs in place of a runtime.Scheme.
type scheme struct {
	kind     *kinds.Kind
	registry *Registry
}

// sibling returns the kind in another version, in which some manager wrote.
func (s scheme) sibling(version schema.GroupVersion) (*kinds.Kind, error) {
	if version == s.kind.GroupVersion() {
		return s.kind, nil
	}
	if kind := s.registry.kinds.ByKind(version.WithKind(s.kind.Kind)); kind != nil {
		return kind, nil
	}
	return nil, runtime.NewNotRegisteredErrForKind("fake", version.WithKind(s.kind.Kind))
}

func (s scheme) ObjectToTyped(obj runtime.Object, options ...typed.ValidationOptions) (*typed.TypedValue, error) {
	kind, err := s.sibling(obj.GetObjectKind().GroupVersionKind().GroupVersion())
	if err != nil {
		return nil, err
	}
	types, err := kind.Types()
	if err != nil {
		return nil, err
	}
	return types.ObjectToTyped(obj, options...)
}

func (scheme) TypedToObject(value *typed.TypedValue) (runtime.Object, error) {
	return managedfields.NewDeducedTypeConverter().TypedToObject(value)
}

func (s scheme) ConvertToVersion(obj runtime.Object, target runtime.GroupVersioner) (runtime.Object, error) {
	kind, err := s.sibling(target.(schema.GroupVersion))
	if err != nil {
		return nil, err
	}
	return s.registry.convert(kind, obj.(*Object))
}

func (s scheme) New(schema.GroupVersionKind) (runtime.Object, error) { return s.kind.Empty(), nil }

func (scheme) Default(runtime.Object) {}

// The field manager calls neither of these; its interface merely lists them.

func (scheme) Convert(_, _, _ any) error { return errors.ErrUnsupported }

func (scheme) ConvertFieldLabel(schema.GroupVersionKind, string, string) (string, string, error) {
	return "", "", errors.ErrUnsupported
}

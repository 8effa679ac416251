package registry

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Seed is an object to be stored as it is.
type Seed struct {
	Kind   schema.GroupVersionKind
	JSON   []byte
	Source string // names it in errors
}

// Seed stores objects with their status, in place of any that have their names.
// It stops at the first that it cannot store. The garbage collector sees them
// only at the end, so an owner may follow its dependents.
func (r *Registry) Seed(seeds []Seed) error {
	r.mu.Lock()
	defer r.unlock()
	isCRD := func(s Seed) bool { return s.Kind.Group == definitions.Group }
	crds := slices.DeleteFunc(slices.Clone(seeds), func(s Seed) bool { return !isCRD(s) })
	for _, seed := range append(crds, slices.DeleteFunc(slices.Clone(seeds), isCRD)...) {
		if err := r.seed(seed); err != nil {
			return fmt.Errorf("add %s: %w", seed.Source, err)
		}
	}
	return nil
}

func (r *Registry) seed(seed Seed) error {
	kind := r.kinds.ByKind(seed.Kind)
	if kind == nil || !slices.Contains(kind.Verbs, "get") {
		return fmt.Errorf("the server stores no kind %q in %q; give NewServer its typed.Resource, or add its CRD", seed.Kind.Kind, seed.Kind.GroupVersion())
	}
	obj, unknown, err := kind.Decode(seed.JSON)
	if err != nil {
		return err
	}
	if len(unknown) > 0 {
		return runtime.NewStrictDecodingError(unknown)
	}
	t := Target{Kind: kind}
	if kind.Namespaced {
		t.Namespace = cmp.Or(obj.GetNamespace(), metav1.NamespaceDefault)
	}
	obj.SetNamespace(t.Namespace)
	t.Name = r.name(t, obj)
	if old := r.store.Get(t.key()); old != nil {
		r.inherit(t, old, obj)
	}
	stamp(kind, obj)
	if kind.Resource() == namespaces && get(obj, "status", "phase") == nil {
		activate(obj)
	}
	canonicalize(kind, obj)
	obj, err = validate(kind, obj, nil)
	if err != nil {
		return err
	}
	r.put(t.key(), obj)
	return nil
}

// inherit makes obj the next version of old, unless it has a UID of its own:
// then watchers must see old go first.
func (r *Registry) inherit(t Target, old, obj *Object) {
	if uid := obj.GetUID(); uid != "" && uid != old.GetUID() {
		r.put(t.key(), nil)
		return
	}
	obj.SetUID(old.GetUID())
	if obj.GetCreationTimestamp().Time.IsZero() {
		obj.SetCreationTimestamp(old.GetCreationTimestamp())
	}
	if obj.GetGeneration() == 0 {
		obj.SetGeneration(old.GetGeneration())
		if newGeneration(t.Kind, old, obj) {
			obj.SetGeneration(old.GetGeneration() + 1)
		}
	}
}

package kinds

import (
	"iter"
	"reflect"
	"slices"
	"sync"

	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/clientset/fake/internal/catalog"
)

// The kinds that subresources exchange.
var (
	Scale    = &Kind{GroupVersionKind: autoscalingv1.SchemeGroupVersion.WithKind("Scale"), New: func() runtime.Object { return new(autoscalingv1.Scale) }}
	Binding  = &Kind{GroupVersionKind: corev1.SchemeGroupVersion.WithKind("Binding"), New: func() runtime.Object { return new(corev1.Binding) }}
	Eviction = &Kind{GroupVersionKind: policyv1.SchemeGroupVersion.WithKind("Eviction"), New: func() runtime.Object { return new(policyv1.Eviction) }}
)

// categoryAll is what "kubectl get all" shows.
var categoryAll = []string{
	"pods", "replicationcontrollers", "services", "daemonsets.apps", "deployments.apps", "replicasets.apps",
	"statefulsets.apps", "horizontalpodautoscalers.autoscaling", "cronjobs.batch", "jobs.batch",
}

// builtins is shared by all servers, so that each schema is parsed once.
var builtins = sync.OnceValue(func() []*Kind {
	var all []*Kind
	for _, entry := range catalog.Kinds() {
		k := &Kind{
			GroupVersionKind: schema.GroupVersionKind{Group: entry.Group, Version: entry.Version, Kind: entry.Kind},
			Plural:           entry.Plural,
			Singular:         entry.Singular,
			ListKind:         entry.Kind + "List",
			ShortNames:       entry.ShortNames,
			Namespaced:       entry.Namespaced,
			Verbs:            entry.Verbs,
			Subresources:     entry.Subresources,
			New:              entry.New,
		}
		k.Traits = builtinTraits(k)
		if slices.Contains(categoryAll, k.Resource().String()) {
			k.Categories = []string{"all"}
		}
		all = append(all, k)
	}
	return all
})

// Set is the kinds that one server serves: its custom kinds, and every kind in
// the clientset that they do not replace. It is immutable; the zero Set has no
// custom kinds.
type Set struct{ custom []*Kind }

// With returns a Set in which versions are the only custom kinds of a resource.
func (s Set) With(resource schema.GroupResource, versions []*Kind) Set {
	others := slices.DeleteFunc(slices.Clone(s.custom), func(k *Kind) bool { return k.Resource() == resource })
	return Set{append(others, versions...)}
}

// Plus returns a Set with one more custom kind.
func (s Set) Plus(k *Kind) Set { return Set{append(slices.Clip(s.custom), k)} }

// All yields the built-in kinds, then the custom ones.
func (s Set) All() iter.Seq[*Kind] {
	return func(yield func(*Kind) bool) {
		for _, k := range builtins() {
			replaced := slices.ContainsFunc(s.custom, func(c *Kind) bool { return c.GroupVersionKind == k.GroupVersionKind })
			if !replaced && !yield(k) {
				return
			}
		}
		slices.Values(s.custom)(yield)
	}
}

// Find returns a kind that matches, or nil. A custom kind wins over a built-in one.
func (s Set) Find(match func(*Kind) bool) *Kind {
	for _, kinds := range [][]*Kind{s.custom, builtins()} {
		if i := slices.IndexFunc(kinds, match); i >= 0 {
			return kinds[i]
		}
	}
	return nil
}

// ByResource returns the kind served at a path, or nil.
func (s Set) ByResource(resource schema.GroupVersionResource) *Kind {
	return s.Find(func(k *Kind) bool { return k.GroupVersion().WithResource(k.Plural) == resource })
}

// ByKind returns the named kind, or nil.
func (s Set) ByKind(gvk schema.GroupVersionKind) *Kind {
	return s.Find(func(k *Kind) bool { return k.GroupVersionKind == gvk })
}

// ByType returns the kinds that a Go value may be: the built-in kind of its
// type, or else the custom kinds that have its type's name.
func (s Set) ByType(value any) []*Kind {
	name := reflect.Indirect(reflect.ValueOf(value)).Type().Name()
	for _, k := range builtins() {
		if k.Kind == name && reflect.TypeOf(k.New()) == reflect.TypeOf(value) {
			return []*Kind{k}
		}
	}
	return slices.DeleteFunc(slices.Clone(s.custom), func(k *Kind) bool { return k.Kind != name })
}

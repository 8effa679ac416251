package listers

import (
	"fmt"
	"iter"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/cache/store"
	"github.com/kubeskiff/skiff/internal/transport/failure"
)

// Lister reads a cache. It is a small value, safe for concurrent use.
type Lister[T typed.Object] struct {
	handle
	namespace string
	access    store.Access
}

type handle = store.Handle

func (l Lister[T]) store() *store.Store { return store.Of(l.handle) }

// read returns the store for a look at what it holds.
func (l Lister[T]) read() *store.Store {
	l.store().NoteRead()
	return l.store()
}

// Namespace returns the lister for one namespace, or for all if it is "". The
// lister of an informer on one namespace starts out in it.
func (l Lister[T]) Namespace(namespace string) Lister[T] {
	l.namespace = namespace
	return l
}

// View returns a lister whose objects are shared and must not be changed. Equal
// parts of different objects are shared too. What is viewed again and again stays
// decoded, until it has not been viewed for a few minutes.
func (l Lister[T]) View() Lister[T] {
	l.access = store.Shared
	return l
}

// Get returns the named object. A missing object is an error that satisfies
// apierrors.IsNotFound; one that exists but does not decode is another error.
func (l Lister[T]) Get(name string) (T, error) {
	e, err := l.read().Get(l.namespace, name)
	if e == nil || err != nil {
		var none T
		return none, explain(l.store().Config(), l.namespace, name, err)
	}
	return l.store().Object(e, l.access).(T), nil
}

func explain(config *store.Config, namespace, name string, fault error) error {
	resource := config.Endpoint.Resource.GroupResource()
	switch {
	case fault != nil:
		return fmt.Errorf("get cached %s: %w", resource, fault)
	case config.Endpoint.Resource.Namespaced && namespace == "":
		return fmt.Errorf("get cached %s %q: the resource is namespaced; call Namespace first", resource, name)
	case !config.Endpoint.Resource.Namespaced && namespace != "":
		return fmt.Errorf("get cached %s %q: the resource is cluster-scoped, so it has no namespace", resource, name)
	case len(config.Namespaces) > 0 && !slices.Contains(config.Namespaces, namespace):
		return failure.WithStatus(fmt.Errorf("%w: the informer does not cover namespace %q", apierrors.NewNotFound(resource, name), namespace))
	}
	return apierrors.NewNotFound(resource, name)
}

// List returns the objects whose labels match. Only those are decoded.
func (l Lister[T]) List(selector labels.Selector) []T {
	return l.objects(l.read().Select(l.namespace, selector))
}

// All yields the objects whose labels match as the loop starts, decoding each
// only when it is reached.
func (l Lister[T]) All(selector labels.Selector) iter.Seq[T] {
	return func(yield func(T) bool) { l.each(l.read().Select(l.namespace, selector), yield) }
}

// Keys returns the names of the objects whose labels match. It decodes nothing.
func (l Lister[T]) Keys(selector labels.Selector) []types.NamespacedName {
	return keys(l.read().Select(l.namespace, selector))
}

// Len counts the objects.
func (l Lister[T]) Len() int { return l.read().Len(l.namespace) }

func (l Lister[T]) objects(entries []*store.Entry) []T {
	objects := make([]T, len(entries))
	for i, e := range entries {
		objects[i] = l.scan(e)
	}
	return objects
}

func (l Lister[T]) each(entries []*store.Entry, yield func(T) bool) {
	for _, e := range entries {
		if !yield(l.scan(e)) {
			return
		}
	}
}

func (l Lister[T]) scan(e *store.Entry) T {
	if l.access == store.Shared {
		if obj := l.store().Kept(e); obj != nil {
			return obj.(T)
		}
	}
	return l.store().Object(e, l.access|store.Scan).(T)
}

func keys(entries []*store.Entry) []types.NamespacedName {
	keys := make([]types.NamespacedName, len(entries))
	for i, e := range entries {
		keys[i] = e.Key()
	}
	return keys
}

package controller

import (
	"context"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/cache"
	"github.com/kubeskiff/skiff/internal/cache/store"
)

// Get returns the caller's own copy of a cached object, and reconciles the present
// object again when that one changes, comes or goes. This lasts until a reconcile
// no longer reads it. The informer can be any, and the cache shows the client's writes.
//
// If there is no such object, the error satisfies apierrors.IsNotFound. A reconcile
// that returns it, wrapped or not, waits for the object without retries.
func Get[T typed.Object](ctx context.Context, inf *informers.Informer[T], namespace, name string) (obj T, _ error) {
	from := cache.Of(inf)
	key := types.NamespacedName{Namespace: namespaceIn(from, namespace), Name: name}
	resource := from.Endpoint.Resource.GroupResource()
	p, err := activePass(ctx)
	if err != nil {
		return obj, fmt.Errorf("get %s: %w", nameOf(resource, key), err)
	}

	p.controller.tracker.track(p, inf.Untyped(), targetKey{object: key}, nil)
	entry, err := readOne(ctx, from, key)
	did := action{verb: "get", resource: resource}
	switch {
	case err != nil:
		did.result, err = "failed", fmt.Errorf("get %s: %w", nameOf(resource, key), err)
		p.fail(err, true)
	case entry == nil:
		did.result, err = "not found", &absentError{apierrors.NewNotFound(resource, name), p.id}
	default:
		obj = from.Store.Object(entry, 0).(T)
	}
	p.note(newStep(did, key))
	return obj, err
}

// List is [Get] for the objects whose labels match, in a namespace or, if that is "",
// in all. They are sorted by namespace and name, so that what is built from them is
// the same each time. A nil selector matches all.
//
// It fails rather than leave out an object that does not decode, or a namespace that
// the informer cannot serve.
func List[T typed.Object](ctx context.Context, inf *informers.Informer[T], namespace string, selector labels.Selector) ([]T, error) {
	from := cache.Of(inf)
	resource := from.Endpoint.Resource.GroupResource()
	p, err := activePass(ctx)
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", resource, err)
	}
	if selector == nil {
		selector = labels.Everything()
	}

	key := targetKey{object: types.NamespacedName{Namespace: namespace, Name: selector.String()}, isSelection: true}
	if _, selectable := selector.Requirements(); selectable { // labels.Nothing prints as Everything does
		p.controller.tracker.track(p, inf.Untyped(), key, selector)
	}
	entries, err := readSelection(ctx, from, namespace, selector)
	did := action{verb: "list", resource: resource}
	if err != nil {
		did.result, err = "failed", fmt.Errorf("list %s: %w", resource, err)
		p.fail(err, true)
	}
	p.note(newStep(did, key.object))
	if err != nil {
		return nil, err
	}

	slices.SortFunc(entries, func(a, b *store.Entry) int { return compareKeys(a.Key(), b.Key()) })
	objects := make([]T, len(entries))
	for i, entry := range entries {
		objects[i] = from.Store.Object(entry, store.Scan).(T)
	}
	return objects, nil
}

// namespaceIn lets "" stand for the namespace of an informer that has only one.
func namespaceIn(c *cache.Cache, namespace string) string {
	if namespace == "" && len(c.Config.Namespaces) == 1 {
		return c.Config.Namespaces[0]
	}
	return namespace
}

// readOne returns nil if the object does not exist.
func readOne(ctx context.Context, from *cache.Cache, key types.NamespacedName) (*store.Entry, error) {
	if from.Endpoint.Resource.Namespaced && key.Namespace == "" {
		return nil, errors.New("the resource is namespaced, and no namespace was given")
	}
	if installed, err := awaitReadable(ctx, from, key.Namespace); !installed || err != nil {
		return nil, err
	}
	return from.Store.Get(key.Namespace, key.Name)
}

func readSelection(ctx context.Context, from *cache.Cache, namespace string, selector labels.Selector) ([]*store.Entry, error) {
	if installed, err := awaitReadable(ctx, from, namespace); !installed || err != nil {
		return nil, err
	}
	entries := from.Store.Select(namespace, selector)
	for _, fault := range from.Undecodable() {
		obj := fault.Metadata
		selectedBefore := slices.ContainsFunc(entries, func(e *store.Entry) bool { return e.Name == obj.Name && e.Namespace == obj.Namespace })
		if selectedBefore || (namespace == "" || namespace == obj.Namespace) && selector.Matches(labels.Set(obj.Labels)) {
			return nil, fault
		}
	}
	return entries, nil
}

// awaitReadable returns once a cache can say what exists in a namespace, or with ""
// in all of its own. A resource that is not installed has no objects.
func awaitReadable(ctx context.Context, c *cache.Cache, namespace string) (installed bool, _ error) {
	switch {
	case namespace == "":
	case !c.Endpoint.Resource.Namespaced:
		return false, errors.New("the resource is cluster-scoped, so it has no namespace")
	case !c.Covers(namespace):
		return false, fmt.Errorf("the informer does not cover namespace %q", namespace)
	}
	if c.Config.Optional {
		switch served, err := c.Served(ctx); {
		case c.Uninstalled():
			return false, nil
		case err != nil:
			return false, unreadableError{err}
		case !served:
			return false, fmt.Errorf("the informer on %s is not allowed to list them", c.Config.Name)
		}
	}
	if err := c.WaitCurrent(ctx); err != nil {
		return false, unreadableError{err}
	}
	if c.Config.Partial && (c.Withholds(namespace) || namespace == "" && len(c.Status().Unavailable) > 0) {
		return false, fmt.Errorf("the informer on %s cannot list the namespaces %q", c.Config.Name, c.Status().Unavailable)
	}
	return true, nil
}

// unreadableError is the failure of a cache. It hides a 404 among its causes, which
// would pass for the absence of the object that was asked for.
type unreadableError struct{ error }

func (e unreadableError) Unwrap() error {
	if apierrors.IsNotFound(e.error) {
		return nil
	}
	return e.error
}

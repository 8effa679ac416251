package controllerruntime

import (
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubeskiff/skiff/clientset/typed"
)

// informer is a cache.Informer: one kind's scopes, with the handlers and
// indexers that each takes on once it has synced.
type informer struct {
	cache     *skiffCache
	kind      kind
	resource  typed.Resource
	prototype client.Object
	scopes    scopes
	// byNamespace has the keys of a selection.
	byNamespace map[string]*scope
	synced      *countdown // of scopes
	life        context.Context
	stop        context.CancelCauseFunc

	mu       sync.Mutex // guards the rest, and each scope's becoming synced
	handlers map[*registration]struct{}
	indexers toolscache.Indexers
}

func newInformer(c *skiffCache, k kind) (*informer, error) {
	prototype, err := c.prototype(k)
	if err != nil {
		return nil, err
	}
	mapping, err := c.options.Mapper.RESTMapping(k.GroupKind(), k.Version)
	if err != nil {
		return nil, err
	}
	inf := &informer{
		cache: c,
		kind:  k,
		resource: typed.Resource{
			Group: k.Group, Version: k.Version, Kind: k.Kind,
			Plural: mapping.Resource.Resource, Namespaced: mapping.Scope.Name() == meta.RESTScopeNameNamespace,
		},
		prototype:   prototype,
		byNamespace: map[string]*scope{},
		handlers:    map[*registration]struct{}{},
		indexers:    toolscache.Indexers{},
	}
	inf.life, inf.stop = context.WithCancelCause(context.Background())
	for namespace, config := range c.options.selectionFor(k.GroupVersionKind, inf.resource.Namespaced) {
		s := &scope{informer: inf, namespace: namespace, config: config, synced: make(chan struct{})}
		inf.scopes, inf.byNamespace[namespace] = append(inf.scopes, s), s
	}
	inf.synced = newCountdown(fmt.Sprintf("informer on %s", inf.resource.GroupResource()), len(inf.scopes))
	return inf, nil
}

// scopeOf returns the scope that covers a namespace.
func (inf *informer) scopeOf(namespace string) (*scope, error) {
	if s := inf.byNamespace[namespace]; s != nil {
		return s, nil
	}
	if s := inf.byNamespace[cache.AllNamespaces]; s != nil {
		return s, nil
	}
	return nil, fmt.Errorf("read %s in namespace %q: unknown namespace for the cache; add it to DefaultNamespaces or ByObject",
		inf.resource.GroupResource(), namespace)
}

// assign makes into a shallow copy of from, which must be of the same type.
func assign(into, from any) error {
	target, source := reflect.ValueOf(into), reflect.ValueOf(from)
	if reflect.TypeOf(from) != target.Type() || source.IsNil() {
		return fmt.Errorf("got a %T, but need a non-nil %T", from, into)
	}
	target.Elem().Set(source.Elem())
	return nil
}

func (inf *informer) AddEventHandler(handler toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	return inf.AddEventHandlerWithOptions(handler, toolscache.HandlerOptions{})
}

func (inf *informer) AddEventHandlerWithResyncPeriod(handler toolscache.ResourceEventHandler, period time.Duration) (toolscache.ResourceEventHandlerRegistration, error) {
	return inf.AddEventHandlerWithOptions(handler, toolscache.HandlerOptions{ResyncPeriod: &period})
}

func (inf *informer) AddEventHandlerWithOptions(handler toolscache.ResourceEventHandler, opts toolscache.HandlerOptions) (toolscache.ResourceEventHandlerRegistration, error) {
	inf.mu.Lock()
	defer inf.mu.Unlock()
	if inf.IsStopped() {
		return nil, fmt.Errorf("add a handler to the %s: %w", inf.synced.Name(), context.Cause(inf.life))
	}
	r := newRegistration(inf, handler, opts)
	inf.handlers[r] = struct{}{}
	for _, s := range inf.scopes {
		if isClosed(s.synced) {
			r.follow(s)
		}
	}
	return r, nil
}

func (inf *informer) RemoveEventHandler(handle toolscache.ResourceEventHandlerRegistration) error {
	r, ok := handle.(*registration)
	if !ok {
		return fmt.Errorf("remove a handler from the %s: a %T is not one of its registrations", inf.synced.Name(), handle)
	}
	inf.mu.Lock()
	defer inf.mu.Unlock()
	if _, added := inf.handlers[r]; added {
		r.stop()
		delete(inf.handlers, r)
	}
	return nil
}

// waitForHandlers returns once no handler of a stopped informer is running.
func (inf *informer) waitForHandlers() {
	inf.mu.Lock()
	handlers := slices.Collect(maps.Keys(inf.handlers))
	inf.mu.Unlock()
	for _, r := range handlers {
		r.running.Wait()
	}
}

func (inf *informer) AddIndexers(indexers toolscache.Indexers) error {
	inf.mu.Lock()
	defer inf.mu.Unlock()
	if inf.IsStopped() {
		return fmt.Errorf("add an index to the %s: %w", inf.synced.Name(), context.Cause(inf.life))
	}
	for name := range indexers {
		if _, taken := inf.indexers[name]; taken || name == toolscache.NamespaceIndex {
			return fmt.Errorf("add an index to the %s: indexer conflict: it has one named %q", inf.synced.Name(), name)
		}
	}
	maps.Copy(inf.indexers, indexers)
	for _, s := range inf.scopes {
		if isClosed(s.synced) {
			s.addIndexes(indexers)
		}
	}
	return nil
}

// activate gives a scope that has just been filled its indexes and handlers.
// Readers wait for it, so that a handler never finds an index missing.
func (inf *informer) activate(s *scope) {
	inf.mu.Lock()
	defer inf.mu.Unlock()
	if inf.IsStopped() {
		return
	}
	s.addIndexes(inf.indexers)
	for r := range inf.handlers {
		r.follow(s)
	}
	inf.synced.step() // first, so that whoever waited for the scope sees HasSynced
	close(s.synced)
}

func (inf *informer) HasSynced() bool { return toolscache.IsDone(inf.synced) }

func (inf *informer) HasSyncedChecker() toolscache.DoneChecker { return inf.synced }

func (inf *informer) IsStopped() bool { return inf.life.Err() != nil }

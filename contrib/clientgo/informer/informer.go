package informer

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	toolscache "k8s.io/client-go/tools/cache"

	"github.com/kubeskiff/skiff/internal/cache"
)

// Informer is a [toolscache.SharedIndexInformer], and its methods keep the promises
// of that interface. It is safe for concurrent use.
//
// Until it runs, it only collects indexers and handlers. Run starts Skiff's cache,
// and gives it those. Readers see nothing until the first list is complete; from
// then on they, and the handlers, get the cache's views.
type Informer struct {
	client   *Client
	opts     Options
	indexer  indexer
	synced   *signal
	complete atomic.Pointer[cache.Cache] // set just before synced
	failure  atomic.Pointer[error]       // the last of a list or a watch

	// These two are fixed once the informer has started.
	transform toolscache.TransformFunc
	onError   toolscache.WatchErrorHandlerWithContext

	mu               sync.Mutex // guards the rest, and writes to indexer.indexes
	started, stopped bool
	cache            *cache.Cache // nil until it is running
	handlers         map[*registration]struct{}
	minResync        time.Duration // the shortest period that a late handler can have
	delivering       sync.WaitGroup
}

var _ toolscache.SharedIndexInformer = (*Informer)(nil)

// New returns an informer that has not started. As those of client-go's factories
// do, it has the index [toolscache.NamespaceIndex].
func New(client *Client, opts Options) *Informer {
	inf := &Informer{
		client:    client,
		opts:      opts,
		synced:    newSignal("informer on " + opts.Resource.GroupResource().String()),
		onError:   toolscache.DefaultWatchErrorHandler,
		handlers:  map[*registration]struct{}{},
		minResync: opts.Resync,
	}
	inf.indexer.informer = inf
	inf.indexer.indexes.Store(&map[string]index{toolscache.NamespaceIndex: {valuesOf: toolscache.MetaNamespaceIndexFunc}})
	return inf
}

// These have client-go's words, which callers match.
var (
	errStarted = errors.New("informer has already started")
	errStopped = errors.New("it has stopped already")
)

// configure makes a change that is allowed only before the start.
func (inf *Informer) configure(change func()) error {
	inf.mu.Lock()
	defer inf.mu.Unlock()
	if inf.started {
		return errStarted
	}
	change()
	return nil
}

// SetTransform sets a function that changes each object before it is cached. It
// must return the Go type that it was given.
func (inf *Informer) SetTransform(transform toolscache.TransformFunc) error {
	return inf.configure(func() { inf.transform = transform })
}

// SetWatchErrorHandler is SetWatchErrorHandlerWithContext without the context.
func (inf *Informer) SetWatchErrorHandler(handler toolscache.WatchErrorHandler) error {
	return inf.SetWatchErrorHandlerWithContext(func(_ context.Context, r *toolscache.Reflector, err error) { handler(r, err) })
}

// SetWatchErrorHandlerWithContext sets the function that hears of failed lists and
// watches. Its Reflector has only a name and a type description.
func (inf *Informer) SetWatchErrorHandlerWithContext(handler toolscache.WatchErrorHandlerWithContext) error {
	if handler == nil {
		handler = toolscache.DefaultWatchErrorHandler
	}
	return inf.configure(func() { inf.onError = handler })
}

// GetStore returns the cache, which is read-only.
func (inf *Informer) GetStore() toolscache.Store { return &inf.indexer }

// GetIndexer returns the cache, which is read-only.
func (inf *Informer) GetIndexer() toolscache.Indexer { return &inf.indexer }

// HasSynced reports whether the cache has had a whole list.
func (inf *Informer) HasSynced() bool { return toolscache.IsDone(inf.synced) }

// HasSyncedChecker is done once the cache has had a whole list.
func (inf *Informer) HasSyncedChecker() toolscache.DoneChecker { return inf.synced }

// LastSyncResourceVersion returns the version up to which the cache has every
// change, or "" before it has synced.
func (inf *Informer) LastSyncResourceVersion() string {
	if c := inf.complete.Load(); c != nil {
		return c.Version()
	}
	return ""
}

// HasStarted reports whether Run has been called.
func (inf *Informer) HasStarted() bool {
	inf.mu.Lock()
	defer inf.mu.Unlock()
	return inf.started
}

// IsStopped reports whether the informer has run and has been told to stop.
func (inf *Informer) IsStopped() bool {
	inf.mu.Lock()
	defer inf.mu.Unlock()
	return inf.stopped
}

// GetController returns a controller that only describes the informer.
func (inf *Informer) GetController() toolscache.Controller { return controller{inf} }

type controller struct{ *Informer }

func (controller) Run(<-chan struct{})            {}
func (controller) RunWithContext(context.Context) {}

func (inf *Informer) explain(action string, err error) error {
	return fmt.Errorf("%s the %s: %w", action, inf.synced.name, err)
}

// signal is a [toolscache.DoneChecker].
type signal struct {
	name string
	done chan struct{}
}

func newSignal(name string) *signal { return &signal{name, make(chan struct{})} }

func (s *signal) Name() string          { return s.name }
func (s *signal) Done() <-chan struct{} { return s.done }

package informers

import (
	"context"
	"iter"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/cache"
	"github.com/kubeskiff/skiff/internal/cache/store"
)

// Event is a change to a cached object. Its methods decode on demand, so a
// subscriber that needs only Key or Meta pays for no decoding. It may be kept.
type Event[T typed.Object] struct {
	// Type is Added, Modified or Deleted. A delete may mean that the object left
	// the informer's selection.
	Type watch.EventType
	Key  types.NamespacedName
	// Initial marks the add of an object that was there at the subscription.
	Initial bool
	// Inferred marks a delete that happened while the informer was not watching,
	// so that the object may be older than its final state.
	Inferred bool

	store  *store.Store
	change store.Change
}

// Object returns the caller's own copy of the new state, or of the last known
// one for a delete.
func (e Event[T]) Object() T { return e.object(e.change.Entry, 0) }

// Old returns the caller's own copy of the state before a modification, and nil
// for other events.
func (e Event[T]) Old() T { return e.object(e.change.Old, 0) }

// View is Object, but shared and read-only.
func (e Event[T]) View() (obj T) {
	if e.change.Entry != nil {
		obj = e.store.ViewOf(e.change).(T)
	}
	return obj
}

// OldView is Old, but shared and read-only.
func (e Event[T]) OldView() T { return e.object(e.change.Old, store.Shared) }

// Meta describes Object without decoding it.
func (e Event[T]) Meta() Meta { return Meta{e.change.Entry} }

// OldMeta describes Old without decoding it. It is empty unless the event is a
// modification.
func (e Event[T]) OldMeta() Meta {
	if e.change.Old == nil {
		return Meta{&store.Entry{}}
	}
	return Meta{e.change.Old}
}

func (e Event[T]) object(entry *store.Entry, access store.Access) (obj T) {
	if entry != nil {
		obj = e.store.Object(entry, access|store.Passing).(T)
	}
	return obj
}

// Meta is the metadata that the cache keeps decoded for one version of an object.
type Meta struct{ entry *store.Entry }

// UID returns metadata.uid.
func (m Meta) UID() types.UID { return m.entry.UID }

// ResourceVersion returns metadata.resourceVersion.
func (m Meta) ResourceVersion() string { return m.entry.Version }

// Generation returns metadata.generation, which is 0 for kinds that have none.
func (m Meta) Generation() int64 { return m.entry.Generation }

// Terminating reports whether metadata.deletionTimestamp is set.
func (m Meta) Terminating() bool { return m.entry.Terminating }

// Labels returns metadata.labels as a new map.
func (m Meta) Labels() labels.Set { return m.entry.Labels.Map() }

// Controller returns the reference to the controlling owner, if there is one.
// It leaves out BlockOwnerDeletion.
func (m Meta) Controller() (owner metav1.OwnerReference, ok bool) { return m.entry.Owner.Reference() }

// Events subscribes, from the moment of the call: it yields an add for every
// object once the cache is complete, then each change. When ctx ends or the
// informer stops, it yields the cause and ends. Leaving the loop unsubscribes,
// and a later loop starts afresh.
func (inf *Informer[T]) Events(ctx context.Context) iter.Seq2[Event[T], error] {
	var unused atomic.Pointer[subscriber]
	unused.Store(subscribe(ctx, inf.cache()))
	return func(yield func(Event[T], error) bool) {
		s := unused.Swap(nil)
		if s == nil {
			s = subscribe(ctx, inf.cache())
		}
		inf.deliver(s, yield)
	}
}

func (inf *Informer[T]) deliver(s *subscriber, yield func(Event[T], error) bool) {
	defer s.close()
	for {
		change, err := s.next()
		if err != nil {
			yield(Event[T]{}, err)
			return
		}
		event := Event[T]{
			Type: change.Type, Key: change.Entry.Key(), Initial: change.Initial, Inferred: change.Inferred,
			store: s.cache.Store, change: change,
		}
		if !yield(event, nil) {
			return
		}
	}
}

// subscriber is a subscription that ends with its context.
type subscriber struct {
	cache    *cache.Cache
	ctx      context.Context
	queue    *store.Subscription
	detach   func() bool
	caughtUp chan struct{} // closed once the initial adds have been handled
}

func subscribe(ctx context.Context, c *cache.Cache) *subscriber {
	queue := c.Store.Subscribe()
	return &subscriber{cache: c, ctx: ctx, queue: queue, detach: context.AfterFunc(ctx, queue.Cancel), caughtUp: make(chan struct{})}
}

func (s *subscriber) close() {
	s.detach()
	s.queue.Cancel()
}

func (s *subscriber) next() (store.Change, error) {
	for {
		if s.ctx.Err() != nil {
			return store.Change{}, context.Cause(s.ctx)
		}
		switch change, ok := s.queue.Take(); {
		case ok && change.Entry != nil:
			return change, nil
		case ok:
			close(s.caughtUp)
		case s.cache.Stopped():
			return store.Change{}, s.cache.StopError()
		default:
			select {
			case <-s.queue.Ready():
			case <-s.ctx.Done():
			case <-s.cache.Done():
			}
		}
	}
}

package store

import (
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/internal/codec"
)

// Change is what happened to one object. One with no Entry marks the end of
// the initial changes.
type Change struct {
	Type     watch.EventType
	Entry    *Entry // the new state, or the last before a delete
	Old      *Entry // before a modification
	Initial  bool   // the object was there when the subscription began
	Inferred bool   // the delete was not seen, only its result
	Replaced bool   // the next change adds another object under the deleted one's name

	prompt bool // it was taken with little behind it
}

// A backlog of this many changes does not wait for Wake.
const maxQuietBacklog = 64

// Subscription is one subscriber's queue of changes. It holds every change
// until that is taken, and never blocks the store.
type Subscription struct {
	store *Store
	ready chan struct{}

	mu         sync.Mutex // guards the rest
	queue      []Change
	head       int     // of the next change to take
	firstViews []*view // kept from the collector until the initial changes are taken
}

// Subscribe queues an add for each object once the store is synced, then the
// mark, then every change.
func (s *Store) Subscribe() *Subscription {
	sub := &Subscription{store: s, ready: make(chan struct{}, 1)}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.subscriptions.Store(new(append(slices.Clip(s.subscribers()), sub)))
	if s.synced {
		sub.begin(s.announced(), nil)
	}
	return sub
}

// subscribers returns the subscriptions, read-only. It needs no lock.
func (s *Store) subscribers() []*Subscription { return *s.subscriptions.Load() }

// MarkSynced tells the store, once, that it is complete.
func (s *Store) MarkSynced() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.synced = true
	entries := s.announced() // one order for all, so that they view each object at about the same time
	for _, sub := range s.subscribers() {
		sub.begin(entries, s.firstViews)
	}
	s.firstViews = nil
}

// publish queues a change for every subscriber. The caller holds the write lock.
func (s *Store) publish(change Change) {
	if s.synced {
		for _, sub := range s.subscribers() {
			sub.push(change)
		}
	}
}

// Wake tells the subscribers of the changes that have been queued. A writer calls
// it after each run of writes, as waking a goroutine costs a third of a write.
func (s *Store) Wake() {
	for _, sub := range s.subscribers() {
		if sub.Backlog() > 0 {
			sub.wake()
		}
	}
}

// Cancel ends the subscription. It may be called more than once.
func (sub *Subscription) Cancel() {
	s := sub.store
	s.mu.Lock()
	defer s.mu.Unlock()
	s.subscriptions.Store(new(slices.DeleteFunc(slices.Clone(s.subscribers()), func(other *Subscription) bool { return other == sub })))

	sub.mu.Lock()
	defer sub.mu.Unlock()
	sub.queue, sub.head, sub.firstViews = nil, 0, nil
}

// Resync queues, for each object, a modification that changes nothing.
func (sub *Subscription) Resync() {
	s := sub.store
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.synced && slices.Contains(s.subscribers(), sub) {
		for _, e := range s.selectLocked("", nil) {
			sub.push(Change{Type: watch.Modified, Entry: e, Old: e})
		}
		sub.wake()
	}
}

// Ready receives when the subscriber is woken. Call Take until it has none first.
func (sub *Subscription) Ready() <-chan struct{} { return sub.ready }

// Take returns the next change, if there is one.
func (sub *Subscription) Take() (change Change, ok bool) {
	sub.mu.Lock()
	defer sub.mu.Unlock()
	if sub.head == len(sub.queue) {
		return Change{}, false
	}
	change, sub.queue[sub.head] = sub.queue[sub.head], Change{}
	sub.head++
	change.prompt = len(sub.queue)-sub.head < maxExpected
	if change.Entry == nil {
		sub.firstViews = nil
	}

	switch rest := sub.queue[sub.head:]; {
	case len(rest) == 0 && cap(sub.queue) <= 2*maxQuietBacklog:
		sub.queue, sub.head = sub.queue[:0], 0
	case len(rest) < sub.head/4 && cap(sub.queue) > 2*maxQuietBacklog: // give back the room of a long backlog
		sub.queue, sub.head = append([]Change(nil), rest...), 0
	}
	return change, true
}

// maxExpected bounds the views that are decoded ahead. A subscriber that is further
// behind would come to them only after the collector.
const maxExpected = 4 * maxQuietBacklog

// ViewOf returns the view of a change's entry. While subscribers keep asking for
// these, Admit decodes each object, which saves its check and its unpacking.
func (s *Store) ViewOf(change Change) codec.Object {
	if change.prompt && s.expected.Load() < maxExpected {
		s.expected.Add(1)
	}
	return s.Object(change.Entry, Shared|Passing)
}

// Backlog counts the changes that wait.
func (sub *Subscription) Backlog() int {
	sub.mu.Lock()
	defer sub.mu.Unlock()
	return len(sub.queue) - sub.head
}

// begin queues an add for each entry, and then the mark.
func (sub *Subscription) begin(entries []*Entry, views []*view) {
	queue := make([]Change, len(entries)+1)
	for i, e := range entries {
		queue[i] = Change{Type: watch.Added, Entry: e, Initial: true}
	}
	sub.mu.Lock()
	defer sub.mu.Unlock()
	sub.queue, sub.head, sub.firstViews = queue, 0, views
	sub.wake()
}

func (sub *Subscription) push(change Change) {
	sub.mu.Lock()
	defer sub.mu.Unlock()
	sub.queue = append(sub.queue, change)
	if len(sub.queue)-sub.head >= maxQuietBacklog {
		sub.wake()
	}
}

func (sub *Subscription) wake() {
	select {
	case sub.ready <- struct{}{}:
	default:
	}
}

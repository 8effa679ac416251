package store

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// Change is what happened to one object. One with no Entry marks the end of
// the initial changes.
type Change struct {
	Type     watch.EventType
	Entry    *Entry // the new state, or the last before a delete
	Old      *Entry // before a modification
	Initial  bool   // the object was there when the subscription began
	Inferred bool   // the delete was not seen, only its result
	// Decoded and OldDecoded are the objects of Entry and Old, where they were at hand.
	Decoded, OldDecoded *Decoded

	serial int64 // counts the store's changes
}

// weight is the memory of the entry that a queued change may be keeping alive.
func (c Change) weight() int64 {
	if c.Entry == nil {
		return 0
	}
	return c.Entry.size()
}

func (c Change) decodedWeight() int64 { return c.Decoded.weight() + c.OldDecoded.weight() }

// A backlog is merged once it has grown, since it was last short or merged, by
// stalledSlack if the subscriber has taken nothing for stallTime, and by
// busySlack in any case.
const (
	stalledSlack = 2 << 20
	busySlack    = 16 << 20
	stallTime    = 100 * time.Millisecond
)

const (
	// A backlog holds this much of decoded objects, and beyond it entries alone.
	maxDecodedBacklog = 2 << 20
	// A backlog of this many changes does not wait for Wake.
	maxQuietBacklog = 64
)

// Subscription is one subscriber's queue of changes. It never blocks the store.
// A backlog that grows far enough is merged down to at most a delete and an add
// for each object.
type Subscription struct {
	store *Store
	ready chan struct{}
	// position is the serial of the change that is in hand or due, or caughtUp.
	position atomic.Int64

	mu            sync.Mutex // guards the rest
	queue         []Change
	head          int
	weight        int64 // of the queue
	decodedWeight int64
	floor         int64 // the least weight since the last merge
	whole         bool  // the backlog is never merged

	stalledSince time.Time // zero after each take
}

// Subscribe queues an add for each object once the store is synced, then the
// mark, then every change.
func (s *Store) Subscribe() *Subscription {
	sub := &Subscription{store: s, ready: make(chan struct{}, 1)}
	sub.position.Store(caughtUp)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.subscribers.Store(new(append(slices.Clip(s.audience()), sub)))
	if s.synced {
		sub.begin(s.initialChanges(Handover{}))
	}
	return sub
}

// audience returns the subscribers, read-only. It needs no lock.
func (s *Store) audience() []*Subscription { return *s.subscribers.Load() }

// MarkSynced tells the store, once, that it is complete. Like Put, it takes over
// any objects that the caller has decoded already.
func (s *Store) MarkSynced(decoded Handover) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.synced = true
	for _, sub := range s.audience() {
		sub.begin(s.initialChanges(decoded))
	}
}

// initialChanges returns an add for each object, and then the mark. Subscribers
// that start together get the same order and serials, so they can share loans.
func (s *Store) initialChanges(decoded Handover) []Change {
	changes := make([]Change, 0, s.objects+1)
	for _, namespace := range slices.Sorted(maps.Keys(s.namespaces)) {
		for _, e := range s.namespaces[namespace].entries {
			changes = append(changes, Change{
				Type: watch.Added, Entry: e, Initial: true, Decoded: s.handOn(e, decoded.objects[e]),
				serial: s.serial - int64(s.objects-len(changes)),
			})
		}
	}
	return append(changes, Change{serial: s.serial})
}

func (s *Store) publish(change Change) {
	if s.synced {
		s.serial++
		change.serial = s.serial
		for _, sub := range s.audience() {
			sub.push(change)
		}
	}
}

// Wake tells the subscribers of the changes that have been queued. A writer calls
// it after each run of writes, as waking a goroutine costs a third of a write.
func (s *Store) Wake() {
	for _, sub := range s.audience() {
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
	s.subscribers.Store(new(slices.DeleteFunc(slices.Clone(s.audience()), func(other *Subscription) bool { return other == sub })))
	s.recall()

	sub.mu.Lock()
	defer sub.mu.Unlock()
	sub.setQueue(nil)
}

// NeverMerge lets the backlog grow without bound instead.
func (sub *Subscription) NeverMerge() {
	sub.mu.Lock()
	defer sub.mu.Unlock()
	sub.whole = true
}

// Resync queues, for each object, a modification that changes nothing.
func (sub *Subscription) Resync() {
	s := sub.store
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.synced && slices.Contains(s.audience(), sub) {
		for _, e := range s.selectLocked("", nil) {
			sub.push(Change{Type: watch.Modified, Entry: e, Old: e, serial: s.serial})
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
		sub.position.Store(caughtUp)
		sub.store.recall()
		return Change{}, false
	}
	change, sub.queue[sub.head] = sub.queue[sub.head], Change{}
	sub.head++
	sub.position.Store(change.serial)
	sub.weight -= change.weight()
	sub.decodedWeight -= change.decodedWeight()
	sub.floor, sub.stalledSince = min(sub.floor, sub.weight), time.Time{}

	const small = 64
	if rest := sub.queue[sub.head:]; len(rest) == 0 && cap(sub.queue) <= small {
		sub.queue, sub.head = sub.queue[:0], 0
	} else if len(rest) < sub.head/4 {
		sub.queue, sub.head = append([]Change(nil), rest...), 0
	}
	return change, true
}

// Backlog counts the changes that wait.
func (sub *Subscription) Backlog() int {
	sub.mu.Lock()
	defer sub.mu.Unlock()
	return len(sub.queue) - sub.head
}

func (sub *Subscription) begin(queue []Change) {
	sub.mu.Lock()
	defer sub.mu.Unlock()
	sub.setQueue(queue)
	sub.position.Store(queue[0].serial)
	sub.wake()
}

func (sub *Subscription) push(change Change) {
	sub.mu.Lock()
	defer sub.mu.Unlock()
	if sub.decodedWeight > maxDecodedBacklog {
		change.Decoded, change.OldDecoded = nil, nil
	}
	sub.queue = append(sub.queue, change)
	sub.weight += change.weight()
	sub.decodedWeight += change.decodedWeight()
	sub.position.CompareAndSwap(caughtUp, change.serial)
	if growth := sub.weight - 2*sub.floor; !sub.whole && (growth > busySlack || growth > stalledSlack && sub.stalled()) {
		sub.setQueue(merge(sub.queue[sub.head:]))
	}
	if len(sub.queue)-sub.head >= maxQuietBacklog {
		sub.wake()
	}
}

func (sub *Subscription) stalled() bool {
	if sub.stalledSince.IsZero() {
		sub.stalledSince = time.Now()
	}
	return time.Since(sub.stalledSince) >= stallTime
}

func (sub *Subscription) setQueue(queue []Change) {
	sub.queue, sub.head, sub.weight, sub.decodedWeight = queue, 0, 0, 0
	for _, change := range queue {
		sub.weight += change.weight()
		sub.decodedWeight += change.decodedWeight()
	}
	sub.floor = sub.weight
}

func (sub *Subscription) wake() {
	select {
	case sub.ready <- struct{}{}:
	default:
	}
}

// merge folds each change into the object's one before it, where that leads
// the subscriber to the same state.
func merge(queue []Change) (merged []Change) {
	open := map[types.NamespacedName]int{} // each object's pending add or modification
	for _, change := range queue {
		if change.Entry == nil {
			merged = append(merged, change)
			continue
		}
		change.Decoded, change.OldDecoded = nil, nil
		key := change.Entry.Key()
		i, pending := open[key]
		switch {
		case !pending:
			i, merged = len(merged), append(merged, change)
		case change.Type == watch.Modified:
			merged[i].Entry = change.Entry
		case merged[i].Type == watch.Added: // gone before the subscriber saw it
			merged[i] = Change{Type: watch.Deleted}
		default:
			merged[i] = change
		}
		if open[key] = i; change.Type == watch.Deleted {
			delete(open, key)
		}
	}
	return slices.DeleteFunc(merged, func(c Change) bool { return c.Type == watch.Deleted && c.Entry == nil })
}

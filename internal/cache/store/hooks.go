package store

import (
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
)

// Track calls replaced with each present entry, and from then on in the same instant as
// one takes the place of another. Either may be nil. It costs no decode, unlike an [Index].
// The store is locked meanwhile, so the function must be quick.
func (s *Store) Track(replaced func(old, e *Entry)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trackers = append(s.trackers, replaced)
	for _, e := range s.selectLocked("", nil) {
		replaced(nil, e)
	}
}

func (s *Store) tellTrackers(old, e *Entry) {
	for _, replaced := range s.trackers {
		replaced(old, e)
	}
}

// A Pin keeps a decoded object from the collector, so that its next reader need not decode it.
type Pin *view

// Pin returns nil unless the object came as JSON, and is still decoded.
func (s *Store) Pin(key types.NamespacedName) Pin {
	e, _ := s.Get(key.Namespace, key.Name)
	if e == nil || e.protobuf {
		return nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.recent.Value()
}

// readCount counts the reads of listers, but only while somebody watches: readers
// would otherwise contend for it.
type readCount struct {
	watchers atomic.Int32
	reads    atomic.Uint64
}

// NoteRead is called by a lister or an index before it reads.
func (s *Store) NoteRead() {
	if s.readCount.watchers.Load() > 0 {
		s.readCount.reads.Add(1)
	}
}

// WatchReads returns a function that reports whether a lister or an index has read
// the store since the call. It works until stop is called.
func (s *Store) WatchReads() (wasRead func() bool, stop func()) {
	c := &s.readCount
	c.watchers.Add(1)
	before := c.reads.Load()
	return func() bool { return c.reads.Load() != before }, func() { c.watchers.Add(-1) }
}

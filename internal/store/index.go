package store

import (
	"github.com/kubeskiff/skiff/internal/codec"
)

// index is what the store needs of an Index, whatever its type of key.
type index interface {
	// prepare works out an entry's keys with no lock held, and returns the
	// function that files it under the write lock.
	prepare(e *Entry, obj codec.Object) (insert func())
	remove(e *Entry)
}

// Index finds entries by keys that are worked out from their objects. It
// changes in the same instant as its store.
type Index[K comparable] struct {
	store  *Store
	keysOf func(codec.Object) []K

	buckets map[K]*bucket[K]
	// first and more say where each entry is filed, so that removing one needs
	// no decode. Most entries have one key.
	first map[*Entry]*bucket[K]
	more  map[*Entry][]*bucket[K]
}

type bucket[K comparable] struct {
	key     K
	entries map[*Entry]struct{}
}

// NewIndex indexes a store's present entries, and all later ones.
func NewIndex[K comparable](s *Store, keysOf func(codec.Object) []K) *Index[K] {
	ix := &Index[K]{
		store: s, keysOf: keysOf,
		buckets: map[K]*bucket[K]{}, first: map[*Entry]*bucket[K]{}, more: map[*Entry][]*bucket[K]{},
	}
	s.mu.Lock()
	s.indexes = append(s.indexes, ix)
	present := s.selectLocked("", nil)
	s.mu.Unlock()

	for _, e := range present {
		insert := ix.prepare(e, s.Object(e, Shared|Passing))
		s.mu.Lock()
		if s.namespaces[e.Namespace].byName[e.Name] == e { // otherwise a writer has filed its successor
			insert()
		}
		s.mu.Unlock()
	}
	return ix
}

// Select returns the entries under a key, in a namespace or, if that is "", in all.
func (ix *Index[K]) Select(namespace string, key K) []*Entry {
	ix.store.mu.RLock()
	defer ix.store.mu.RUnlock()
	b := ix.buckets[key]
	if b == nil {
		return nil
	}
	entries := make([]*Entry, 0, len(b.entries))
	for e := range b.entries {
		if namespace == "" || e.Namespace == namespace {
			entries = append(entries, e)
		}
	}
	return entries
}

func (ix *Index[K]) prepare(e *Entry, obj codec.Object) func() {
	keys := ix.keysOf(obj)
	return func() {
		for i, key := range keys {
			b := ix.buckets[key]
			if b == nil {
				b = &bucket[K]{key, map[*Entry]struct{}{}}
				ix.buckets[key] = b
			}
			b.entries[e] = struct{}{}
			if i == 0 {
				ix.first[e] = b
			} else {
				ix.more[e] = append(ix.more[e], b)
			}
		}
	}
}

func (ix *Index[K]) remove(e *Entry) {
	first := ix.first[e]
	if first == nil {
		return
	}
	for _, b := range append(ix.more[e], first) {
		if delete(b.entries, e); len(b.entries) == 0 {
			delete(ix.buckets, b.key)
		}
	}
	delete(ix.first, e)
	delete(ix.more, e)
}

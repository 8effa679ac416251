package store

import (
	"github.com/kubeskiff/skiff/internal/codec"
)

// index is what the store needs of an Index, whatever its type of key. It works
// out an entry's keys with no lock held, and returns the function that files
// the entry under the write lock.
type index func(e *Entry, obj codec.Object) (file func())

// Index finds entries by keys that are worked out from their objects. It
// changes in the same instant as its store.
type Index[K comparable] struct {
	store   *Store
	keysOf  func(codec.Object) []K
	buckets map[K]*bucket
}

// NewIndex indexes a store's present entries, and all later ones.
func NewIndex[K comparable](s *Store, keysOf func(codec.Object) []K) *Index[K] {
	ix := &Index[K]{store: s, keysOf: keysOf, buckets: map[K]*bucket{}}
	s.mu.Lock()
	s.indexes = append(s.indexes, ix.prepare)
	present := s.selectLocked("", nil)
	s.mu.Unlock()

	for _, e := range present {
		file := ix.prepare(e, s.Object(e, Shared|Passing))
		s.mu.Lock()
		if s.namespaces[e.Namespace].byName[e.Name] == e { // otherwise a writer has filed its successor
			file()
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
	entries := make([]*Entry, 0, len(b.postings))
	for _, f := range b.postings {
		if namespace == "" || f.entry.Namespace == namespace {
			entries = append(entries, f.entry)
		}
	}
	return entries
}

func (ix *Index[K]) prepare(e *Entry, obj codec.Object) (file func()) {
	keys := ix.keysOf(obj)
	return func() {
		for _, key := range keys {
			b := ix.buckets[key]
			if b == nil {
				b = &bucket{emptied: func() { delete(ix.buckets, key) }}
				ix.buckets[key] = b
			}
			b.add(e)
		}
	}
}

// bucket holds the entries under one key.
type bucket struct {
	postings []*posting
	emptied  func()
}

// posting is an entry's place in a bucket. Each entry has a list of its own, so
// removing it takes no decode and no search.
type posting struct {
	entry    *Entry
	bucket   *bucket
	position int
	next     *posting
}

func (b *bucket) add(e *Entry) {
	if n := len(b.postings); n > 0 && b.postings[n-1].entry == e {
		return // the key was given twice
	}
	e.postings = &posting{entry: e, bucket: b, position: len(b.postings), next: e.postings}
	b.postings = append(b.postings, e.postings)
}

// unindex takes the entry out of every index.
func (e *Entry) unindex() {
	for f := e.postings; f != nil; f = f.next {
		b := f.bucket
		swapOut(&b.postings, f.position).position = f.position
		if len(b.postings) == 0 {
			b.emptied()
		}
	}
	e.postings = nil
}

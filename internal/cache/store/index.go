package store

import (
	"maps"
	"slices"

	"github.com/kubeskiff/skiff/internal/codec"
)

// index is what the store needs of an Index, whatever its type of key. It works
// out an entry's keys with no lock held, and returns the function that inserts
// the entry under the write lock.
type index func(e *Entry, obj codec.Object) (insert func())

// Index finds entries by keys that are worked out from their objects. It
// changes in the same instant as its store.
type Index[K comparable] struct {
	store   *Store
	keysOf  func(codec.Object) []K
	buckets map[K]*bucket
}

// NewIndex indexes a store's present entries, and all later ones. The store need
// not be synced.
func NewIndex[K comparable](s *Store, keysOf func(codec.Object) []K) *Index[K] {
	ix := &Index[K]{store: s, keysOf: keysOf, buckets: map[K]*bucket{}}
	s.mu.Lock()
	s.indexes = append(s.indexes, ix.prepare)
	present := s.selectLocked("", nil)
	s.mu.Unlock()

	for _, e := range present {
		insert := ix.prepare(e, s.Object(e, Shared|Passing))
		s.mu.Lock()
		if s.namespaces[e.Namespace].byName[e.Name] == e { // otherwise a writer has inserted its successor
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
	postings := b.postings
	if namespace != "" && b.byNamespace != nil {
		postings = b.byNamespace[namespace]
	}
	var entries []*Entry
	for i, p := range postings {
		if namespace == "" || p.entry.Namespace == namespace {
			if entries == nil {
				entries = make([]*Entry, 0, len(postings)-i)
			}
			entries = append(entries, p.entry)
		}
	}
	return entries
}

// Keys returns the keys that have an entry, in no particular order.
func (ix *Index[K]) Keys() []K {
	ix.store.mu.RLock()
	defer ix.store.mu.RUnlock()
	return slices.Collect(maps.Keys(ix.buckets))
}

func (ix *Index[K]) prepare(e *Entry, obj codec.Object) (insert func()) {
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

// A bucket with more entries than this is also split by namespace. A smaller
// one, such as a node's pods, is quick to filter and would be costly to split.
const maxUnsplit = 128

// bucket holds the entries under one key.
type bucket struct {
	postings    []*posting
	byNamespace map[string][]*posting // nil until the bucket is split
	emptied     func()
}

// posting is an entry's place in a bucket. Each entry has a list of its own, so
// removing it takes no decode and no search.
type posting struct {
	entry                 *Entry
	bucket                *bucket
	position, inNamespace int32
	next                  *posting
}

func (b *bucket) add(e *Entry) {
	n := len(b.postings)
	if n > 0 && b.postings[n-1].entry == e {
		return // the key was given twice
	}
	if n == maxUnsplit && b.byNamespace == nil {
		b.byNamespace = map[string][]*posting{}
		for _, p := range b.postings {
			b.addToNamespace(p)
		}
	}
	e.postings = &posting{entry: e, bucket: b, position: int32(n), next: e.postings}
	b.postings = append(b.postings, e.postings)
	if b.byNamespace != nil {
		b.addToNamespace(e.postings)
	}
}

func (b *bucket) addToNamespace(p *posting) {
	others := b.byNamespace[p.entry.Namespace]
	p.inNamespace, b.byNamespace[p.entry.Namespace] = int32(len(others)), append(others, p)
}

func (b *bucket) remove(p *posting) {
	swapOut(&b.postings, int(p.position)).position = p.position
	if len(b.postings) == 0 {
		b.emptied()
	}
	switch others := b.byNamespace[p.entry.Namespace]; len(others) {
	case 0: // the bucket is not split
	case 1:
		delete(b.byNamespace, p.entry.Namespace)
	default:
		swapOut(&others, int(p.inNamespace)).inNamespace = p.inNamespace
		b.byNamespace[p.entry.Namespace] = others
	}
}

// unindex takes the entry out of every index.
func (e *Entry) unindex() {
	for p := e.postings; p != nil; p = p.next {
		p.bucket.remove(p)
	}
	e.postings = nil
}

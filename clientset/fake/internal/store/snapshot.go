package store

import (
	"iter"
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/third_party/forked/golang/btree"
)

// A Term narrows a scan to the objects with one label or one name. The zero
// Term takes all.
type Term string

// WithLabel returns the term for the objects that have a label with this value.
func WithLabel(key, value string) Term { return Term(key + "=" + value) }

// WithName returns the term for the objects that have this name.
func WithName(name string) Term { return Term("=" + name) }

// Snapshot is one resource's objects at one revision. It keeps them in a B-tree,
// once under each of their terms, so that a scan costs what it yields.
type Snapshot struct {
	tree   *btree.BTree[indexed]
	sizes  map[string]int // by namespace; "" counts all
	counts map[Term]int
}

type indexed struct {
	term Term
	Entry
}

func newSnapshot() *Snapshot {
	const degree = 16
	return &Snapshot{sizes: map[string]int{}, counts: map[Term]int{}, tree: btree.New(degree, func(a, b indexed) bool {
		if a.term != b.term {
			return a.term < b.term
		}
		return a.Key.Compare(b.Key) < 0
	})}
}

// Len returns how many objects are in a namespace, or in all if it is "".
func (s *Snapshot) Len(namespace string) int { return s.sizes[namespace] }

// Count returns how many objects have a term.
func (s *Snapshot) Count(term Term) int { return s.counts[term] }

// Scan yields in order the objects that have a term and come after a key, in
// one namespace, or in all if it is "". The store must not change meanwhile.
func (s *Snapshot) Scan(term Term, namespace string, after Key) iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		s.tree.AscendGreaterOrEqual(indexed{term, Entry{Key: after}}, func(item indexed) bool {
			if item.term != term || namespace != "" && item.Key.Namespace != namespace {
				return false
			}
			return item.Key == after || yield(item.Entry)
		})
	}
}

// replace puts obj in the place of old. Either may be nil.
func (s *Snapshot) replace(key Key, old, obj *unstructured.Unstructured) {
	if old != nil {
		s.count(key, -1)
		for _, term := range termsOf(key, old) {
			s.tree.Delete(indexed{term, Entry{Key: key}})
			add(s.counts, term, -1)
		}
	}
	if obj != nil {
		s.count(key, +1)
		for _, term := range termsOf(key, obj) {
			s.tree.ReplaceOrInsert(indexed{term, Entry{key, obj}})
			add(s.counts, term, +1)
		}
	}
}

func (s *Snapshot) count(key Key, change int) {
	add(s.sizes, "", change)
	if key.Namespace != "" {
		add(s.sizes, key.Namespace, change)
	}
}

func add[K comparable](counts map[K]int, key K, change int) {
	counts[key] += change
	if counts[key] == 0 {
		delete(counts, key)
	}
}

func (s *Snapshot) clone() *Snapshot {
	return &Snapshot{s.tree.Clone(), maps.Clone(s.sizes), maps.Clone(s.counts)}
}

func termsOf(key Key, obj *unstructured.Unstructured) []Term {
	terms := []Term{"", WithName(key.Name)}
	for label, value := range obj.GetLabels() {
		terms = append(terms, WithLabel(label, value))
	}
	return terms
}

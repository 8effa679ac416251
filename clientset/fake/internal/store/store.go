// Package store is the in-memory server's etcd: objects under one revision
// counter, with enough history to replay a watch or read an earlier page.
// It knows nothing of kinds or verbs, which are the registry's business.
package store

import (
	"cmp"
	"slices"
	"sort"
	"strconv"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// MinHistory is how many changes to each resource are always remembered.
const MinHistory = 10_000

// Key identifies an object. As a scope it may lack a namespace or a name, and then
// stands for any.
type Key struct {
	Resource        schema.GroupResource
	Namespace, Name string
}

// Covers reports whether another key of the same resource is in the scope k.
func (k Key) Covers(other Key) bool {
	return (k.Namespace == "" || k.Namespace == other.Namespace) && (k.Name == "" || k.Name == other.Name)
}

// Compare orders keys as etcd does. The slash counts: it puts namespace "a-b"
// before "a".
func (k Key) Compare(other Key) int {
	if k.Resource != other.Resource {
		return cmp.Compare(k.Resource.String(), other.Resource.String())
	}
	switch {
	case k.Namespace == other.Namespace:
		return cmp.Compare(k.Name, other.Name)
	case k.Namespace == "" || other.Namespace == "": // the start of a scan
		return cmp.Compare(k.Namespace, other.Namespace)
	}
	return cmp.Compare(k.Namespace+"/", other.Namespace+"/")
}

// Entry is an object with its key.
type Entry struct {
	Key    Key
	Object *unstructured.Unstructured
}

// Change is one write. Old is nil for a creation and New for a removal.
type Change struct {
	Revision uint64
	Key      Key
	Old, New *unstructured.Unstructured
}

// Store holds objects. Whatever goes in or comes out is shared and must not
// be changed. A Store is not safe for concurrent use.
type Store struct {
	revision uint64
	floor    uint64 // no earlier revision can be read, in any table
	tables   map[schema.GroupResource]*table
}

// A table holds one resource.
type table struct {
	objects map[Key]*unstructured.Unstructured
	current *Snapshot
	history []Change
	latest  uint64 // the revision of the last write
	floor   uint64
	changed map[Key]chan struct{} // by scope; the next write in it closes the channel

	// The last earlier state that was read is kept, so that a paged list rewinds once.
	past   *Snapshot
	pastAt uint64
}

// New returns an empty store.
func New() *Store {
	return &Store{revision: 1, tables: map[schema.GroupResource]*table{}}
}

func (s *Store) table(resource schema.GroupResource) *table {
	t := s.tables[resource]
	if t == nil {
		t = &table{objects: map[Key]*unstructured.Unstructured{}, current: newSnapshot(), changed: map[Key]chan struct{}{}}
		s.tables[resource] = t
	}
	return t
}

// Revision returns the revision of the latest write.
func (s *Store) Revision() uint64 { return s.revision }

// Latest returns the revision of the latest write to a resource, or 0.
func (s *Store) Latest(resource schema.GroupResource) uint64 { return s.table(resource).latest }

// Get returns the object at key, or nil.
func (s *Store) Get(key Key) *unstructured.Unstructured {
	return s.table(key.Resource).objects[key]
}

// Len returns how many objects a resource has.
func (s *Store) Len(resource schema.GroupResource) int { return len(s.table(resource).objects) }

// Put stores obj at key and sets its resourceVersion. A nil obj removes the key.
func (s *Store) Put(key Key, obj *unstructured.Unstructured) Change {
	t := s.table(key.Resource)
	s.revision++
	change := Change{Revision: s.revision, Key: key, Old: t.objects[key], New: obj}
	if obj == nil {
		delete(t.objects, key)
	} else {
		obj.SetResourceVersion(strconv.FormatUint(s.revision, 10))
		t.objects[key] = obj
	}
	t.current.replace(key, change.Old, obj)
	t.latest = s.revision
	if len(t.history) == 2*MinHistory {
		t.floor = t.history[MinHistory-1].Revision
		t.history = slices.Clone(t.history[MinHistory:])
	}
	t.history = append(t.history, change)
	t.wakeFor(key)
	if len(t.history)%(MinHistory/2) == 0 {
		t.wakeAll() // or a watch whose own scope is quiet would fall out of the history
	}
	return change
}

// Since returns the changes to a resource after a revision, oldest first.
// It reports false if some have been forgotten.
func (s *Store) Since(resource schema.GroupResource, revision uint64) ([]Change, bool) {
	t := s.table(resource)
	if revision < max(s.floor, t.floor) {
		return nil, false
	}
	first := sort.Search(len(t.history), func(i int) bool { return t.history[i].Revision > revision })
	return t.history[first:], true
}

// At returns a resource's objects as they were at a revision, for use until the
// next write. It reports false if that revision has been forgotten.
func (s *Store) At(resource schema.GroupResource, revision uint64) (*Snapshot, bool) {
	later, ok := s.Since(resource, revision)
	t := s.table(resource)
	switch {
	case !ok:
		return nil, false
	case len(later) == 0:
		return t.current, true
	case t.pastAt != revision:
		t.past, t.pastAt = t.current.clone(), revision
		for _, change := range slices.Backward(later) {
			t.past.replace(change.Key, change.New, change.Old)
		}
	}
	return t.past, true
}

// Keys returns in order the keys of one resource, or of all if it is zero, in
// one namespace, or in all if it is "".
func (s *Store) Keys(resource schema.GroupResource, namespace string) []Key {
	var keys []Key
	for name, t := range s.tables {
		if resource.Empty() || resource == name {
			for entry := range t.current.Scan("", namespace, Key{Resource: name, Namespace: namespace}) {
				keys = append(keys, entry.Key)
			}
		}
	}
	slices.SortFunc(keys, Key.Compare)
	return keys
}

// Empty reports whether a namespace holds no object.
func (s *Store) Empty(namespace string) bool {
	for _, t := range s.tables {
		if t.current.Len(namespace) > 0 {
			return false
		}
	}
	return true
}

// Changed returns a channel that is closed by the next write in a scope, or sooner.
func (s *Store) Changed(scope Key) <-chan struct{} {
	t := s.table(scope.Resource)
	if t.changed[scope] == nil {
		t.changed[scope] = make(chan struct{})
	}
	return t.changed[scope]
}

// Wake closes every channel that Changed has returned.
func (s *Store) Wake() {
	for _, t := range s.tables {
		t.wakeAll()
	}
}

// Compact forgets every revision handed out so far, the latest included.
func (s *Store) Compact() {
	s.revision++
	s.floor = s.revision
	for _, t := range s.tables {
		t.history = nil
	}
	s.Wake()
}

// wakeFor wakes those who wait on a scope that covers key.
func (t *table) wakeFor(key Key) {
	for _, namespace := range [...]string{"", key.Namespace} {
		for _, name := range [...]string{"", key.Name} {
			if scope := (Key{key.Resource, namespace, name}); t.changed[scope] != nil {
				close(t.changed[scope])
				delete(t.changed, scope)
			}
		}
	}
}

func (t *table) wakeAll() {
	for _, changed := range t.changed {
		close(changed)
	}
	clear(t.changed)
}

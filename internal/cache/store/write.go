package store

import (
	"maps"
	"math/rand/v2"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/internal/codec"
)

// Put makes e the latest version of its object. Any entry but the stored one
// is a change.
func (s *Store) Put(e *Entry) {
	v := s.inherit(e)
	insertions := s.lockWithIndexKeys(e)
	defer s.mu.Unlock()

	if len(s.faults) > 0 {
		delete(s.faults, e.Key())
	}
	place := s.namespaces[e.Namespace]
	old := place.byName[e.Name]
	if old == e {
		return
	}
	s.namespaces[e.Namespace] = place.with(e, old)
	s.count(e, +1)
	s.tellTrackers(old, e)
	for _, insert := range insertions {
		insert()
	}
	if old != nil {
		s.release(old)
	} else {
		old = s.unhide(e.Key())
	}
	if v != nil {
		s.keeper.keep(e, v, false)
	}
	s.publishPut(e, old)
}

// publishPut tells subscribers that e follows old, which may be nil.
func (s *Store) publishPut(e, old *Entry) {
	switch {
	case old == nil:
		s.publish(Change{Type: watch.Added, Entry: e})
	case old.UID != e.UID:
		s.publish(Change{Type: watch.Deleted, Entry: old, Inferred: true, Replaced: true})
		s.publish(Change{Type: watch.Added, Entry: e})
	default:
		s.publish(Change{Type: watch.Modified, Entry: e, Old: old})
	}
}

// inherit gives e the record of how its object has been read, so that a change
// costs the next scan nothing. For a new object, any other in its namespace stands
// in. It returns the view to keep for e, or nil.
func (s *Store) inherit(e *Entry) *view {
	s.mu.RLock()
	others := s.namespaces[e.Namespace]
	model := others.byName[e.Name]
	if model == nil && len(others.entries) > 0 {
		model = others.entries[rand.IntN(len(others.entries))]
	}
	s.mu.RUnlock()
	if model == nil || model == e {
		return nil
	}
	if model.kept.Load() == nil {
		if model.Name == e.Name {
			e.viewedAt.Store(model.viewedAt.Load())
		}
		return nil
	}
	e.idle.Store(model.idle.Load())
	return s.viewOf(e, Shared)
}

// lockWithIndexKeys takes the write lock, having first asked each index for
// e's keys, since that runs the user's code.
func (s *Store) lockWithIndexKeys(e *Entry) (insertions []func()) {
	var decoded codec.Object
	for {
		s.mu.Lock()
		unasked := s.indexes[len(insertions):]
		if len(unasked) == 0 {
			return insertions
		}
		s.mu.Unlock()
		if decoded == nil {
			decoded = s.Object(e, Shared|Passing)
		}
		for _, prepare := range unasked {
			insertions = append(insertions, prepare(e, decoded))
		}
	}
}

// Delete removes an object. Subscribers are shown its final state or, if that
// is nil, the last one stored.
func (s *Store) Delete(key types.NamespacedName, final *Entry) { s.delete(key, final, false) }

func (s *Store) delete(key types.NamespacedName, final *Entry, inferred bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.faults, key)
	if old := s.namespaces[key.Namespace].byName[key.Name]; old != nil {
		s.unlink(old)
		s.publishDelete(old, final, inferred)
	} else if old := s.unhide(key); old != nil {
		s.publishDelete(old, final, inferred)
	}
}

func (s *Store) unlink(old *Entry) {
	place := s.namespaces[old.Namespace]
	s.namespaces[old.Namespace] = place.without(old)
	if len(place.byName) == 0 {
		delete(s.namespaces, old.Namespace)
	}
	s.tellTrackers(old, nil)
	s.release(old)
}

func (s *Store) publishDelete(old, final *Entry, inferred bool) {
	if final == nil || final.UID != old.UID {
		final = old
	}
	s.publish(Change{Type: watch.Deleted, Entry: final, Inferred: inferred})
}

// PutFault records that an object's latest version does not decode. Its last good
// entry stays, so that it never looks deleted. That of an earlier object of the
// same name goes.
func (s *Store) PutFault(fault Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults[fault.Key()] = fault
	if old := s.namespaces[fault.Namespace].byName[fault.Name]; old != nil && fault.UID != "" && old.UID != fault.UID {
		s.unlink(old)
		s.publishDelete(old, nil, true)
	}
}

// Snapshot is the whole truth about a namespace, or about all, at one moment.
type Snapshot struct {
	Entries []*Entry
	Hidden  []*Entry // see Hide
	Faults  []Fault
}

// Replace makes a namespace, or the whole store if that is "", equal to the
// snapshot. Only what differs causes a change.
func (s *Store) Replace(namespace string, snapshot Snapshot) {
	gone := map[types.NamespacedName]bool{}
	s.mu.RLock()
	for _, e := range s.selectLocked(namespace, nil) {
		gone[e.Key()] = true
	}
	for _, key := range slices.AppendSeq(slices.Collect(maps.Keys(s.faults)), maps.Keys(s.hidden)) {
		if namespace == "" || key.Namespace == namespace {
			gone[key] = true
		}
	}
	s.mu.RUnlock()

	for _, fault := range snapshot.Faults {
		delete(gone, fault.Key())
		s.PutFault(fault)
	}
	for _, e := range snapshot.Entries {
		delete(gone, e.Key())
		if stored, err := s.Get(e.Namespace, e.Name); stored != e || err != nil {
			s.Put(e)
		}
	}
	for _, e := range snapshot.Hidden {
		delete(gone, e.Key())
		s.Hide(e)
	}
	for key := range gone {
		s.delete(key, nil, true)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.withheld, namespace)
}

func (s *Store) release(e *Entry) {
	s.count(e, -1)
	s.keeper.retire(e)
	e.unindex()
}

// count adds an entry to the totals, or with a sign of -1 takes it off.
func (s *Store) count(e *Entry, sign int) {
	s.objects += sign
	s.keeper.objects.Store(int64(s.objects))
	s.keeper.packed.Add(int64(sign * len(e.packed)))
	s.entryBytes += int64(sign) * e.size()
	d := e.dictionary
	if d == nil {
		return
	}
	if d.entries == 0 || d.entries+sign == 0 {
		s.sampleBytes += int64(sign) * dictionarySize
	}
	d.entries += sign
	s.packer.dictionaries.crowded.Store(s.sampleBytes > 2*dictionarySize+s.entryBytes/8)
}

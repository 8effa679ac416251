package controller

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/internal/cache/store"
)

// childIndex finds the entries of a store that may be an owner's declared children.
//
// Most children have the controller's label and an owner reference, both of which an entry
// shows without a decode. Any other entry is unread until the next lookup decodes it for
// its mark. So a lookup answers for one instant of the store, and an event costs no decode.
//
// Locks are taken in the order reading, the store's, mu.
type childIndex struct {
	store      *store.Store
	controller string
	reading    sync.Mutex // is held while the unread entries are decoded

	mu sync.Mutex // guards the rest
	// An owner seldom has more than one child of a kind, which then needs no set.
	first  map[types.UID]*store.Entry
	others map[types.UID]entrySet
	marked map[*store.Entry]types.UID // the entries that were filed by their mark
	unread entrySet
}

type entrySet = map[*store.Entry]struct{}

func newChildIndex(s *store.Store, controller string) *childIndex {
	ix := &childIndex{store: s, controller: controller}
	s.Track(ix.replace)
	return ix
}

func (ix *childIndex) replace(old, e *store.Entry) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if old != nil {
		ix.unfile(old)
	}
	if e == nil {
		return
	}
	if owner := ix.evidentOwner(e); owner != "" {
		ix.file(owner, e)
	} else {
		put(&ix.unread, e, struct{}{})
	}
}

// evidentOwner returns the controlling owner of an entry that has the controller's label.
// It can be no other owner's child, whatever its mark says.
func (ix *childIndex) evidentOwner(e *store.Entry) types.UID {
	if e.Labels.Get(ChildLabel) != ix.controller {
		return ""
	}
	ref, _ := e.Owner.Reference()
	return ref.UID
}

func (ix *childIndex) file(owner types.UID, e *store.Entry) {
	if ix.first[owner] == nil {
		put(&ix.first, owner, e)
		return
	}
	others := ix.others[owner]
	put(&others, e, struct{}{})
	put(&ix.others, owner, others)
}

func (ix *childIndex) unfile(e *store.Entry) {
	owner := ix.evidentOwner(e)
	if owner == "" {
		owner = ix.marked[e]
		remove(&ix.marked, e)
		remove(&ix.unread, e)
	}
	if ix.first[owner] == e {
		remove(&ix.first, owner)
		return
	}
	delete(ix.others[owner], e)
	if len(ix.others[owner]) == 0 {
		remove(&ix.others, owner)
	}
}

// of returns the entries that may be an owner's children.
func (ix *childIndex) of(owner types.UID) []*store.Entry {
	ix.reading.Lock()
	defer ix.reading.Unlock()
	entries, unread := ix.snapshot(owner)
	for _, e := range unread {
		if ix.read(e) == owner {
			entries = append(entries, e)
		}
	}
	return entries
}

func (ix *childIndex) snapshot(owner types.UID) (filed, unread []*store.Entry) {
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if e := ix.first[owner]; e != nil {
		filed = append(filed, e)
	}
	return slices.AppendSeq(filed, maps.Keys(ix.others[owner])), slices.Collect(maps.Keys(ix.unread))
}

// read returns the owner in an unread entry's mark, or "", and files the entry unless it
// has left the store meanwhile.
func (ix *childIndex) read(e *store.Entry) (owner types.UID) {
	if m := readMark(ix.store.Object(e, store.Shared|store.Passing)); m.Controller == ix.controller {
		owner = m.Owner.UID
	}
	ix.mu.Lock()
	defer ix.mu.Unlock()
	if _, present := ix.unread[e]; present && owner != "" {
		put(&ix.marked, e, owner)
		ix.file(owner, e)
	}
	remove(&ix.unread, e)
	return owner
}

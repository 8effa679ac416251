package store

import (
	"sync/atomic"

	"github.com/kubeskiff/skiff/internal/codec"
)

// Decoded is an object that had to be decoded on the way in, and travels with
// its change so that subscribers need not decode it again. While nobody else has
// seen it, a reader that wants its own copy takes the object itself.
type Decoded struct {
	object codec.Object
	size   int64
	state  atomic.Uint32
}

const (
	unseen = iota
	shared
	taken
)

// handOn wraps an entry's new object for the subscribers. The caller holds the lock.
func (s *Store) handOn(e *Entry, obj codec.Object) *Decoded {
	if len(s.audience()) > 1 || len(s.indexes) > 0 { // an index's function may have kept it
		return s.wrap(e, obj, shared)
	}
	return s.wrap(e, obj, unseen)
}

// wrap returns nil for a nil object.
func (s *Store) wrap(e *Entry, obj codec.Object, state uint32) *Decoded {
	if obj == nil {
		return nil
	}
	d := &Decoded{object: obj, size: s.views.sizeOf(e)}
	d.state.Store(state)
	return d
}

func (d *Decoded) weight() int64 {
	if d == nil {
		return 0
	}
	return d.size
}

// ObjectOf is Object for an entry in a Change, which may come decoded.
func (s *Store) ObjectOf(e *Entry, d *Decoded, access Access) codec.Object {
	switch {
	case d == nil:
	case access&Shared != 0:
		if d.state.CompareAndSwap(unseen, shared); d.state.Load() == shared {
			return d.object
		}
	case d.state.CompareAndSwap(unseen, taken):
		return d.object
	case d.state.Load() == shared && s.copier != nil:
		return s.copier(d.object)
	}
	return s.Object(e, access|Passing)
}

// Handover collects, during a first list, objects that were decoded on the way
// in, for the subscribers that are waiting for them.
type Handover struct {
	objects map[*Entry]codec.Object
	size    int64
}

// Offer adds an entry's object to h, as far as the budget for views goes.
func (s *Store) Offer(h *Handover, e *Entry, decoded codec.Object) {
	if decoded == nil || len(s.audience()) == 0 {
		return
	}
	if h.size += s.views.sizeOf(e); h.size <= s.views.budget {
		if h.objects == nil {
			h.objects = map[*Entry]codec.Object{}
		}
		h.objects[e] = decoded
	}
}

package store

import (
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"weak"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeskiff/skiff/internal/codec"
)

// Access says how a reader wants an object.
type Access uint8

const (
	// Shared gives a read-only object that other readers may hold too. Without
	// it, the object is the reader's own.
	Shared Access = 1 << iota
	// Scan marks a read of many objects, which may use spare room in the budget
	// for views but never evicts one.
	Scan
	// Passing marks a read that is unlikely to be repeated, such as of an event.
	// It keeps no view.
	Passing
)

// freeCopies is how often a version can be copied without keeping a view. A
// controller reads most versions once or twice.
const freeCopies = 2

// Viewed returns the entry's shared object if that is decoded already, or nil.
// It is a scan's short cut past Object, and does not count as a use.
func (e *Entry) Viewed() codec.Object {
	if v := e.view.Load(); v != nil {
		return v.object
	}
	return nil
}

// Object returns an entry's object.
func (s *Store) Object(e *Entry, access Access) codec.Object {
	v := e.view.Load()
	if v != nil && !v.used.Load() {
		v.used.Store(true)
	}
	if access&Shared != 0 {
		if v == nil {
			v = s.newView(e, access)
		}
		return v.object
	}

	// An object that keeps being asked for earns a view to copy from.
	if v == nil && s.copiesFaster(e) && s.copier != nil && access&Passing == 0 && e.copies.Add(1) > freeCopies && s.views.admits(e, access) {
		v = s.newView(e, access)
	}
	if v != nil && s.copier != nil {
		return s.copier(v.object)
	}
	return s.decode(e)
}

// copiesFaster reports whether copying the object beats decoding it several times
// over. In protobuf that takes long text, which a copy shares.
func (s *Store) copiesFaster(e *Entry) bool {
	return !e.protobuf
}

func (s *Store) decode(e *Entry) codec.Object {
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	return s.decodeWire(e, e.unpack(buffer))
}

func (s *Store) decodeWire(e *Entry, w codec.Wire) codec.Object {
	obj, err := s.config.Endpoint.DecodeChecked(w)
	if err != nil {
		panic(fmt.Sprintf("store: %s was checked, yet does not decode: %v", e.Key(), err))
	}
	return obj
}

// copierFor returns a function that copies objects like sample, or nil. A
// DeepCopyObject that a type only inherits from a field would copy that field.
func copierFor(sample codec.Object) func(codec.Object) codec.Object {
	if o, ok := sample.(runtime.Object); !ok || reflect.TypeOf(o.DeepCopyObject()) != reflect.TypeOf(sample) {
		return nil
	}
	return func(obj codec.Object) codec.Object { return obj.(runtime.Object).DeepCopyObject().(codec.Object) }
}

func (s *Store) newView(e *Entry, access Access) *view {
	v := &view{entry: e, size: s.views.sizeOf(e)}
	if recent := e.recent.Value(); recent != nil {
		v.object = recent.object
	} else {
		v.object = s.decode(e)
	}
	if access&Passing == 0 && s.views.admits(e, access) {
		s.views.keep(v)
	}
	return v
}

func newRecent(obj codec.Object) weak.Pointer[view] { return weak.Make(&view{object: obj}) }

// view is a decoded object that stays beside its entry.
type view struct {
	object codec.Object
	entry  *Entry
	size   int64
	used   atomic.Bool // since the hand last passed
	slot   int         // in the ring
}

// views keeps the decoded objects within a budget, evicting by second chance.
type views struct {
	budget    int64
	expansion int64 // decoded size over wire size, in halves
	held      atomic.Int64

	mu   sync.Mutex // guards the rest, view.slot and Entry.retired
	ring []*view
	hand int
}

func (vs *views) sizeOf(e *Entry) int64 { return int64(e.wireSize())*vs.expansion/2 + 512 }

func (vs *views) admits(e *Entry, access Access) bool {
	room := vs.budget
	if access&Scan != 0 {
		room -= vs.held.Load()
	}
	return vs.sizeOf(e) <= room
}

func (vs *views) keep(v *view) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	if !v.entry.retired && v.entry.view.Load() == nil && vs.makeRoom(v.size) {
		v.slot, vs.ring = len(vs.ring), append(vs.ring, v)
		vs.held.Add(v.size)
		v.entry.view.Store(v)
	}
}

// makeRoom evicts views until size fits.
func (vs *views) makeRoom(size int64) bool {
	for ; vs.held.Load() > vs.budget-size; vs.hand++ {
		if len(vs.ring) == 0 {
			return false
		}
		vs.hand %= len(vs.ring)
		if candidate := vs.ring[vs.hand]; !candidate.used.Swap(false) {
			vs.remove(candidate)
		}
	}
	return true
}

// retire frees the view of an entry that has left the store.
func (vs *views) retire(e *Entry) {
	vs.mu.Lock()
	defer vs.mu.Unlock()
	e.retired = true
	if v := e.view.Load(); v != nil {
		vs.remove(v)
	}
}

func (vs *views) remove(v *view) {
	swapOut(&vs.ring, v.slot).slot = v.slot
	v.entry.view.Store(nil)
	vs.held.Add(-v.size)
}

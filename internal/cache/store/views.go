package store

import (
	"fmt"
	"reflect"
	"weak"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/codec/share"
)

// Access says how a reader wants an object.
type Access uint8

const (
	// Shared gives a view: a read-only object that other readers may hold too.
	// Without it, the object is the reader's own.
	Shared Access = 1 << iota
	// Scan marks a read of many objects. Under a cap it may use spare room, but
	// never evicts a view.
	Scan
	// Passing marks a read that the store itself brought about, for an event or an
	// index. It says nothing of what the program will read, so it keeps no view.
	Passing
)

// freeCopies is how often a version can be copied without keeping a view to copy
// from. A controller reads most versions once or twice.
const freeCopies = 2

// view is an entry's object, decoded. The two are one allocation, so the entry's
// weak pointer finds the view for as long as anybody holds the object.
type view struct {
	object codec.Object
	slot   int32 // in the keeper's ring
	// charges is nil for an object from JSON until that is first handed out as a
	// view, and made to share. The entry's lock guards this.
	charges *share.Charges
}

// viewOverhead is the usual memory of a view's charges and its place in the ring.
const viewOverhead = 144

// viewTypeFor returns the struct that holds a view and an object like sample.
func viewTypeFor(sample codec.Object) reflect.Type {
	return reflect.StructOf([]reflect.StructField{
		{Name: "View", Type: reflect.TypeFor[view]()},
		{Name: "Object", Type: reflect.TypeOf(sample).Elem()},
	})
}

// newView returns a view of a zero object.
func (s *Store) newView() *view {
	both := reflect.New(s.viewType).Elem()
	v := both.Field(0).Addr().Interface().(*view)
	v.object = both.Field(1).Addr().Interface().(codec.Object)
	return v
}

// adopt returns a view that takes over a decoded object's content.
func (s *Store) adopt(obj codec.Object) *view {
	v := s.newView()
	reflect.ValueOf(v.object).Elem().Set(reflect.ValueOf(obj).Elem())
	return v
}

func (e *Entry) touch() {
	if e.idle.Load() != 0 {
		e.idle.Store(0)
	}
}

// Kept returns the entry's view if the store keeps one, or nil. It is a short
// cut past Object for a lister, and counts as a read.
func (s *Store) Kept(e *Entry) any {
	obj := e.object.Load()
	if obj == nil || obj == s.keeper.none || checkingViews {
		return nil
	}
	e.touch()
	return obj
}

// Object returns an entry's object.
func (s *Store) Object(e *Entry, access Access) codec.Object {
	v := e.kept.Load()
	switch {
	case v != nil && access&Passing == 0:
		e.touch()
	case v != nil:
	case access&Shared == 0 && !s.earnsView(e, access):
		return s.copyOf(e)
	default:
		v = s.viewOf(e, access)
		if access&Passing == 0 && (access&Shared == 0 || e.viewedAgain()) {
			s.keeper.keep(e, v, access&Scan == 0)
		}
	}

	if checkingViews {
		s.checkView(e, v)
	}
	switch {
	case access&Shared != 0:
		return v.object
	case s.copier == nil:
		return s.decode(e)
	}
	return s.copier(v.object)
}

// earnsView counts a copy, and reports whether the entry keeps being copied and
// would be several times quicker to copy from a view. That holds for JSON, and
// for a config map of long texts, which a copy shares.
func (s *Store) earnsView(e *Entry, access Access) bool {
	quicker := !e.protobuf || s.holdsText && !e.verbatim && e.wireSize() > 32<<10
	return quicker && s.copier != nil && access&Passing == 0 && e.copies.Add(1) > freeCopies && s.keeper.mayFit(e, access&Scan == 0)
}

// copyOf returns an own copy of an entry that has no kept view.
func (s *Store) copyOf(e *Entry) codec.Object {
	if e.protobuf {
		return s.decode(e)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	switch v := e.recent.Value(); {
	case v != nil && v.charges == nil && len(s.subscribers()) <= 1 && !checkingViews:
		e.recent = weak.Pointer[view]{} // nobody has seen it, and nobody else is about to
		return v.object
	case v != nil && s.copier != nil:
		return s.copier(v.object)
	}
	return s.decode(e)
}

// viewOf returns the entry's view, which it decodes unless it is still in memory.
// Readers that come together wait for one decode.
func (s *Store) viewOf(e *Entry, access Access) *view {
	e.mu.Lock()
	defer e.mu.Unlock()
	v := e.recent.Value()
	if v == nil {
		buffer := scratch.Get().(*[]byte)
		defer scratch.Put(buffer)
		var err error
		v, err = s.decodeView(e.unpack(buffer), access)
		mustDecode(e, err)
		s.remember(e, v)
	}
	if v.charges == nil {
		v.charges, _ = s.sharing(e.verbatim, access, func(b *share.Builder) error {
			b.Share(v.object)
			return nil
		})
	}
	return v
}

// remember lets readers of e find v until it is collected. The caller holds e's
// lock, or has not published e yet.
func (s *Store) remember(e *Entry, v *view) {
	e.recent = weak.Make(v)
	if checkingViews {
		s.watchView(e, v)
	}
}

func (s *Store) decodeView(w codec.Wire, access Access) (v *view, err error) {
	if !w.Protobuf {
		obj, err := s.config.Endpoint.DecodeChecked(w)
		if err != nil {
			return nil, err
		}
		return s.adopt(obj), nil
	}
	w.Lasting = w.Lasting && !checkingViews // or a change to the view would change the entry too
	v = s.newView()
	v.charges, err = s.sharing(s.packer.leavesVerbatim(w), access, func(b *share.Builder) error {
		return s.config.Endpoint.DecodeShared(w, v.object, b)
	})
	return v, err
}

// sharing runs build with the store's table of parts. A verbatim object stays out
// of that, being either a secret or so large that no part may outlive it.
func (s *Store) sharing(verbatim bool, access Access, build func(*share.Builder) error) (*share.Charges, error) {
	var table *share.Table
	if !verbatim && !checkingViews { // a changed view should be the one that is blamed
		table = s.keeper.borrowTable(access&Passing != 0)
		defer s.keeper.returnTable(table)
	}
	b := share.NewBuilder(table)
	err := build(b)
	return new(b.Charges()), err
}

func (s *Store) decode(e *Entry) codec.Object {
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	obj, err := s.config.Endpoint.DecodeChecked(e.unpack(buffer))
	mustDecode(e, err)
	return obj
}

func mustDecode(e *Entry, err error) {
	if err != nil {
		panic(fmt.Sprintf("store: %s was checked, yet does not decode: %v", e.Key(), err))
	}
}

// copierFor returns a function that copies objects like sample, or nil. A
// DeepCopyObject that a type only inherits from a field would copy that field.
func copierFor(sample codec.Object) func(codec.Object) codec.Object {
	if o, ok := sample.(runtime.Object); !ok || reflect.TypeOf(o.DeepCopyObject()) != reflect.TypeOf(sample) {
		return nil
	}
	return func(obj codec.Object) codec.Object { return obj.(runtime.Object).DeepCopyObject().(codec.Object) }
}

package store

import (
	"bytes"

	"github.com/kubeskiff/skiff/internal/codec"
)

// Admit checks an object, so that no later decode can fail, and makes an entry
// of it for Put, Replace or Delete. The entry keeps nothing of w. If the store
// has the object at the same version and with the same content, Admit returns
// the stored entry, which causes no change when it is put.
//
// A caller that has decoded w already gives that object up to the store, which
// saves the check. Otherwise decoded is nil.
func (s *Store) Admit(meta codec.Meta, w codec.Wire, decoded codec.Object) (*Entry, error) {
	stored, _ := s.Get(meta.Namespace, meta.Name)
	if stored != nil && stored.Identity == meta.Identity && s.holds(stored, w) {
		return stored, nil
	}
	if decoded == nil {
		if err := s.config.Endpoint.Check(w); err != nil {
			return nil, err
		}
	}
	e := s.pack(meta, w)
	if decoded != nil {
		e.recent = newRecent(decoded)
	}
	return e, nil
}

// holds reports whether e and w decode to the same object. The version does not
// tell, since a server adds a CRD's new defaults as it reads. Nor do the bytes
// alone: a JSON list leaves out the kind that a watch event states.
func (s *Store) holds(e *Entry, w codec.Wire) bool {
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	stored := e.unpack(buffer)
	if stored.Protobuf == w.Protobuf && bytes.Equal(stored.Data, w.Data) {
		return true
	}
	canonical := func(w codec.Wire) []byte {
		obj, err := s.config.Endpoint.Decode(w)
		if err != nil {
			return nil
		}
		data, _ := codec.MarshalJSON(obj)
		return data
	}
	content := canonical(w)
	return content != nil && bytes.Equal(content, canonical(stored))
}

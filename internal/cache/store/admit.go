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

	var (
		v   *view
		err error
	)
	// Where a view is needed anyway, decoding it serves as the check.
	switch access, needed := s.needsView(stored); {
	case decoded != nil:
	case needed && w.Protobuf && !s.packer.leavesVerbatim(w):
		v, err = s.decodeView(w, access)
	case needed && !w.Protobuf:
		decoded, err = s.config.Endpoint.Decode(w)
	default:
		err = s.config.Endpoint.Check(w)
	}
	if err != nil {
		return nil, err
	}
	e := s.pack(meta, w)
	if decoded != nil {
		v = s.adopt(decoded)
		s.holdForSubscribers(v, len(w.Data))
	}
	if v != nil {
		s.remember(e, v)
	}
	return e, nil
}

// maxFirstViews is how much JSON a first list keeps decoded for its subscribers.
const maxFirstViews = 16 << 20

// holdForSubscribers keeps an object that came decoded in the first list from the
// collector until the subscribers have had it. Decoding a custom kind twice would
// add half to the cost of a sync.
func (s *Store) holdForSubscribers(v *view, wireSize int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.synced && len(s.subscribers()) > 0 && s.firstBytes < maxFirstViews {
		s.firstViews, s.firstBytes = append(s.firstViews, v), s.firstBytes+wireSize
	}
}

// needsView reports whether Put or a subscriber will at once view the successor of
// stored, which may be nil, and how.
func (s *Store) needsView(stored *Entry) (access Access, needed bool) {
	if stored != nil && stored.kept.Load() != nil {
		return Shared, true
	}
	if s.expected.Load() > 0 {
		s.expected.Add(-1)
		return Shared | Passing, true
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return Shared | Passing, s.synced && len(s.indexes) > 0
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

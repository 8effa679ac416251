package store

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"sync"

	"github.com/klauspost/compress/s2"

	"github.com/kubeskiff/skiff/internal/codec"
)

// An object larger than maxCompressed is nearly all payload, which would take
// longer to compress than to receive, so it is kept as it is.
const maxCompressed = 256 << 10

// packer makes entries.
type packer struct {
	mu sync.Mutex
	// dictionaries is nil for secrets, which are not compressed: keys do not
	// shrink, and must not outlive their entries in a dictionary.
	dictionaries *dictionaries
	seed         maphash.Seed
	labelSets    recent[Labels]
	owners       recent[*codec.Owner]
}

// recent holds values that the next objects are likely to repeat, by hash. It
// starts small, for the many caches that stay so.
type recent[V any] struct {
	slots []V
	uses  int
}

func (r *recent[V]) slot(hash uint64) *V {
	const fewest, most = 16, 1024
	if r.uses++; r.uses > len(r.slots) && len(r.slots) < most {
		r.slots = make([]V, max(fewest, 4*len(r.slots)))
	}
	return &r.slots[hash%uint64(len(r.slots))]
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// Pack makes an entry of an object that is known to decode. The entry keeps
// nothing of w.
func (s *Store) Pack(meta codec.Meta, w codec.Wire) *Entry {
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	p := &s.packer
	p.mu.Lock()
	defer p.mu.Unlock()

	e := &Entry{Identity: meta.Identity, Generation: meta.Generation, Owner: p.shareOwner(meta.Owner), protobuf: w.Protobuf}
	*buffer = appendLabels((*buffer)[:0], meta.Labels)
	e.Labels = p.shareLabels(*buffer)

	if p.dictionaries == nil || len(w.Data) > maxCompressed {
		e.packed, e.verbatim = bytes.Clone(w.Data), true
		return e
	}
	suitable := len(w.Data) <= maxDictionaryObject
	if suitable && p.dictionaries.current != nil {
		e.dictionary = p.dictionaries.current.dictionary
		*buffer = p.dictionaries.current.Encode(*buffer, w.Data)
	} else {
		*buffer = s2.Encode(*buffer, w.Data)
	}
	e.packed = bytes.Clone(*buffer)
	if suitable {
		p.dictionaries.learn(e, w.Data, buffer)
	}
	return e
}

func (p *packer) shareLabels(encoded []byte) Labels {
	known := p.labelSets.slot(maphash.Bytes(p.seed, encoded))
	if string(*known) != string(encoded) {
		*known = Labels(encoded)
	}
	return *known
}

func (p *packer) shareOwner(owner *codec.Owner) *codec.Owner {
	if owner == nil {
		return nil
	}
	known := p.owners.slot(maphash.String(p.seed, string(owner.UID)))
	if *known == nil || **known != *owner {
		*known = new(*owner)
	}
	return *known
}

// unpack returns the entry's object, read-only, using buffer's storage.
func (e *Entry) unpack(buffer *[]byte) codec.Wire {
	var err error
	switch {
	case e.verbatim:
		return codec.Wire{Data: e.packed, Protobuf: e.protobuf}
	case e.dictionary != nil:
		*buffer, err = e.dictionary.decoder.Decode(*buffer, e.packed)
	default:
		*buffer, err = s2.Decode(*buffer, e.packed)
	}
	if err != nil {
		panic(fmt.Sprintf("store: %s does not unpack: %v", e.Key(), err))
	}
	return codec.Wire{Data: *buffer, Protobuf: e.protobuf}
}

// wireSize returns the length of the entry's object when unpacked.
func (e *Entry) wireSize() int {
	if e.verbatim {
		return len(e.packed)
	}
	size, _ := s2.DecodedLen(e.packed)
	return size
}

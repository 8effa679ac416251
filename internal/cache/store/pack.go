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
// longer to compress than to receive, so it is kept as it is. Its decoded forms
// then point into those bytes for their long texts.
const maxCompressed = 256 << 10

// packer makes entries.
type packer struct {
	mu sync.Mutex
	// dictionaries is nil for secrets, which are not compressed: keys do not
	// shrink, and must not outlive their entries in a dictionary.
	dictionaries *dictionaries
	shared       sharedTexts
}

func (p *packer) leavesVerbatim(w codec.Wire) bool {
	return len(w.Data) > maxCompressed || p.dictionaries == nil
}

// sharedTexts holds the label sets and owners that the next objects are likely
// to repeat. It starts small, for the many caches that stay so.
type sharedTexts struct {
	seed  maphash.Seed
	slots []string
	uses  int
}

func (t *sharedTexts) share(text []byte) string {
	const fewest, most = 32, 2048
	t.uses++
	if t.uses > len(t.slots) && len(t.slots) < most {
		t.seed, t.slots = maphash.MakeSeed(), make([]string, max(fewest, 4*len(t.slots)))
	}
	known := &t.slots[maphash.Bytes(t.seed, text)%uint64(len(t.slots))]
	if *known != string(text) {
		*known = string(text)
	}
	return *known
}

var scratch = sync.Pool{New: func() any { return new([]byte) }}

// pack makes an entry of an object that is known to decode. The entry keeps
// nothing of w.
func (s *Store) pack(meta codec.Meta, w codec.Wire) *Entry {
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	p := &s.packer
	p.mu.Lock()
	defer p.mu.Unlock()

	e := &Entry{Identity: meta.Identity, Generation: meta.Generation, Terminating: meta.Terminating, protobuf: w.Protobuf}
	*buffer = appendLabels((*buffer)[:0], meta.Labels)
	e.Labels = Labels(p.shared.share(*buffer))
	*buffer = appendOwner((*buffer)[:0], meta.Owner)
	e.Owner = Owner(p.shared.share(*buffer))

	if p.leavesVerbatim(w) {
		e.verbatim, e.packed = true, bytes.Clone(w.Data)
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

// unpack returns the entry's object, read-only, using buffer's storage.
func (e *Entry) unpack(buffer *[]byte) codec.Wire {
	var err error
	switch {
	case e.verbatim:
		return codec.Wire{Data: e.packed, Protobuf: e.protobuf, Lasting: true}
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

package codec

import (
	"hash/maphash"
	"math"
	"sync"
)

// objectSet holds objects, each up to a resourceVersion.
//
// It never forgets, since that could lose a field, and yet its size is bounded.
// The first maxExact keys are held as 64-bit hashes. Later ones go into a Bloom
// filter, which may wrongly include an object and so cost its update a read.
type objectSet struct {
	mu       sync.RWMutex
	exact    map[uint64]uint64 // to the last version that is in the set
	overflow *filter           // nil until exact is full
}

const (
	// maxExact allows for 25,000 objects, in about 1 MiB.
	maxExact = 50_000
	// everyVersion is the last version of an object that stays in a set.
	everyVersion = math.MaxUint64
)

type filter [64 << 10]uint64

// locate returns a hash's word in the filter, and its bits there.
func (f *filter) locate(h uint64) (*uint64, uint64) {
	return &f[h%uint64(len(f))], 1<<(h>>58) | 1<<(h>>52&63) | 1<<(h>>46&63) | 1<<(h>>40&63)
}

var setSeed = maphash.MakeSeed()

func (id Identity) hashOfUID() uint64 { return maphash.String(setSeed, string(id.UID)) }

func (id Identity) hashOfName() uint64 { return maphash.Comparable(setSeed, id.Key()) }

// add notes an object by its UID, and by its name too, for a caller that copies
// only the resourceVersion into a new value.
func (s *objectSet) add(id Identity, lastVersion uint64) {
	hashes := [...]uint64{id.hashOfUID(), id.hashOfName()}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.exact == nil {
		s.exact = map[uint64]uint64{}
	}
	for _, h := range hashes {
		if last, held := s.exact[h]; held || len(s.exact) < maxExact {
			s.exact[h] = max(last, lastVersion)
			continue
		}
		if s.overflow == nil {
			s.overflow = new(filter)
		}
		word, bits := s.overflow.locate(h)
		*word |= bits
	}
}

func (s *objectSet) has(id Identity, version uint64) bool {
	h := id.hashOfUID()
	if id.UID == "" {
		h = id.hashOfName()
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	if last, held := s.exact[h]; held || s.overflow == nil {
		return held && version <= last
	}
	word, bits := s.overflow.locate(h)
	return *word&bits == bits
}

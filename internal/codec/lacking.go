package codec

import (
	"hash/maphash"
	"sync"

	"github.com/kubeskiff/skiff/internal/codec/pb"
)

// lacking is the set of objects that had fields which one Go type lacks, when
// this process read them. An update of any other object can be sent as it is.
//
// It never forgets, since that could lose a field, and yet its size is bounded.
// The first maxExact keys are held as 64-bit hashes. Later ones go into a Bloom
// filter, which may wrongly include an object and so cost its update a read.
type lacking struct {
	mu       sync.RWMutex
	exact    map[uint64]struct{}
	overflow *filter // nil until exact is full
}

// maxExact allows for 25,000 objects, in about 1 MiB.
const maxExact = 50_000

type filter [64 << 10]uint64

// locate returns a hash's word in the filter, and its bits there.
func (f *filter) locate(h uint64) (*uint64, uint64) {
	return &f[h%uint64(len(f))], 1<<(h>>58) | 1<<(h>>52&63) | 1<<(h>>46&63) | 1<<(h>>40&63)
}

var lackingSeed = maphash.MakeSeed()

func hashOfUID(uid string) uint64 { return maphash.String(lackingSeed, uid) }

func hashOfName(namespace, name string) uint64 {
	return maphash.Comparable(lackingSeed, [2]string{namespace, name})
}

// add notes an object by its UID, and by its name too, for a caller that copies
// only the resourceVersion into a new value.
func (l *lacking) add(namespace, name, uid string) {
	hashes := [...]uint64{hashOfUID(uid), hashOfName(namespace, name)}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.exact == nil {
		l.exact = map[uint64]struct{}{}
	}
	for _, h := range hashes {
		if _, held := l.exact[h]; held || len(l.exact) < maxExact {
			l.exact[h] = struct{}{}
			continue
		}
		if l.overflow == nil {
			l.overflow = new(filter)
		}
		word, bits := l.overflow.locate(h)
		*word |= bits
	}
}

func (l *lacking) addObject(obj Object) {
	l.add(obj.GetNamespace(), obj.GetName(), string(obj.GetUID()))
}

func (l *lacking) addProtobuf(data []byte) {
	const nameField, namespaceField, uidField = 1, 3, 5
	metadata, _ := pb.Lookup(data, metadataField) // the caller has checked data
	text := func(number int) string {
		value, _ := pb.Lookup(metadata, number)
		return string(value)
	}
	l.add(text(namespaceField), text(nameField), text(uidField))
}

func (l *lacking) has(id Identity) bool {
	h := hashOfUID(string(id.UID))
	if id.UID == "" {
		h = hashOfName(id.Namespace, id.Name)
	}
	l.mu.RLock()
	defer l.mu.RUnlock()
	if _, held := l.exact[h]; held || l.overflow == nil {
		return held
	}
	word, bits := l.overflow.locate(h)
	return *word&bits == bits
}

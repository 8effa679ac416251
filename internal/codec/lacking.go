package codec

import (
	"hash/maphash"
	"sync/atomic"

	"github.com/kubeskiff/skiff/internal/codec/pb"
)

// lacking is the set of objects that had fields which one Go type lacks, when
// any client of this process read them. An update of any other object can be
// sent as it is.
//
// It is a Bloom filter, so it has a fixed size, needs no lock and never forgets.
// It may wrongly include an object, which costs that object's update a read:
// one in a thousand does with 10,000 objects in the set. A type that has lacked
// nothing has no filter.
type lacking struct {
	filter atomic.Pointer[filter]
	// run counts the objects in JSON that have lacked fields since one did not.
	run atomic.Uint32
}

type filter [8 << 10]uint64

var lackingSeed = maphash.MakeSeed()

// locate returns a key's word in the filter, and its bits there.
func (f *filter) locate(key [2]string) (*uint64, uint64) {
	h := maphash.Comparable(lackingSeed, key)
	return &f[h%uint64(len(f))], 1<<(h>>58) | 1<<(h>>52&63) | 1<<(h>>46&63) | 1<<(h>>40&63)
}

// add notes an object by its UID, and by its name too, for a caller that copies
// only the resourceVersion into a new value.
func (l *lacking) add(namespace, name, uid string) {
	if l.filter.Load() == nil {
		l.filter.CompareAndSwap(nil, new(filter))
	}
	for _, key := range [...][2]string{{uid}, {namespace, name}} {
		atomic.OrUint64(l.filter.Load().locate(key))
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
	filter := l.filter.Load()
	if filter == nil {
		return false
	}
	key := [2]string{string(id.UID)}
	if id.UID == "" {
		key = [2]string{id.Namespace, id.Name}
	}
	word, bits := filter.locate(key)
	return atomic.LoadUint64(word)&bits == bits
}

// presumed reports whether to take the next object in JSON for one more that
// lacks fields, without the second parse that would prove it. Nearly all do
// where a type is slim on purpose. Some are still checked, to end the run.
func (l *lacking) presumed() bool {
	const longRun, checkEvery = 256, 16
	return l.run.Load() >= longRun && l.run.Add(1)%checkEvery != 0
}

// count extends or ends the run.
func (l *lacking) count(lacked bool) {
	switch {
	case lacked:
		l.run.Add(1)
	case l.run.Load() != 0:
		l.run.Store(0)
	}
}

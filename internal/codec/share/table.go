package share

import (
	"hash/maphash"
	"reflect"
)

// Key identifies a part by its type and content. Parts are never compared, so
// it has 127 bits, from seeds that no server can know.
type Key struct{ low, high uint64 }

// hit is the spare bit of Key.high. A table sets it on a key that was found.
const hit = 1

var lowSeed, highSeed = maphash.MakeSeed(), maphash.MakeSeed()

// KeyOf hashes content. The salt tells apart what the same bytes may stand for.
// Comparable takes a long string in one piece, several times faster than String.
func KeyOf(salt uint64, content string) Key {
	return newKey(salt, maphash.Comparable(lowSeed, content), maphash.Comparable(highSeed, content))
}

// keyOfBytes gives keys of the same strength as KeyOf, though not the same keys.
func keyOfBytes(salt uint64, content []byte) Key {
	return newKey(salt, maphash.Bytes(lowSeed, content), maphash.Bytes(highSeed, content))
}

func newKey(salt, low, high uint64) Key { return Key{low, (high + salt<<1) &^ hit} }

// Salt returns a salt that stands for a type.
func Salt(t reflect.Type) uint64 { return maphash.Comparable(highSeed, t) }

// Part is a value that several objects may hold. Its form is up to whoever adds it.
type Part struct {
	Value any
	Len   int32
	// Unknown is set if the part's bytes had a field that its type lacks.
	Unknown bool
	charges Charges
}

const (
	ways     = 4 // a bucket's keys fill one cache line
	slotSize = 64
)

// Table remembers recent parts. It grows on demand as far as its limit, and
// then replaces parts that have not been found lately. The zero value is ready
// for one goroutine at a time to use.
type Table struct {
	// Limit is the number of parts that the table may grow to hold.
	Limit int

	keys  [][ways]Key
	parts [][ways]Part
	added int64 // bytes built since the last Prune
}

// Size returns the memory of the table itself, without its parts.
func (t *Table) Size() int64 { return int64(len(t.keys)) * ways * slotSize }

func (t *Table) bucket(key Key) int { return int(key.low & uint64(len(t.keys)-1)) }

func (t *Table) find(key Key) *Part {
	if len(t.keys) == 0 {
		return nil
	}
	bucket := t.bucket(key)
	for way := range ways {
		if known := &t.keys[bucket][way]; known.low == key.low && known.high&^hit == key.high {
			known.high |= hit
			return &t.parts[bucket][way]
		}
	}
	return nil
}

func (t *Table) add(key Key, part Part) {
	if len(t.keys) == 0 {
		t.grow()
	}
	way, free := t.victim(key)
	for !free && len(t.keys)*ways < t.Limit {
		t.grow()
		way, free = t.victim(key)
	}
	bucket := t.bucket(key)
	t.keys[bucket][way], t.parts[bucket][way] = key, part
}

// victim chooses the place for a key in its bucket: a free one, or else by
// second chance from a random start.
func (t *Table) victim(key Key) (way int, free bool) {
	keys := &t.keys[t.bucket(key)]
	for way := range ways {
		if keys[way] == (Key{}) {
			return way, true
		}
	}
	way = int(key.low>>32) % ways
	for keys[way].high&hit != 0 {
		keys[way].high &^= hit
		way = (way + 1) % ways
	}
	return way, false
}

func (t *Table) grow() {
	keys, parts, buckets := t.keys, t.parts, max(2*len(t.keys), 4)
	t.keys, t.parts = make([][ways]Key, buckets), make([][ways]Part, buckets)
	for bucket := range keys {
		for way, key := range keys[bucket] {
			if key != (Key{}) {
				t.add(key, parts[bucket][way])
			}
		}
	}
}

// Prune forgets the large parts that no held object uses, once the table has
// helped to build more than slack bytes since it last did so.
func (t *Table) Prune(slack int64) {
	if t.added <= slack {
		return
	}
	t.added = 0
	for bucket := range t.parts {
		for way := range ways {
			if part := &t.parts[bucket][way]; !part.charges.held() {
				t.keys[bucket][way], *part = Key{}, Part{}
			}
		}
	}
}

package store

import (
	"encoding/binary"
	"sync"
	"sync/atomic"
	"weak"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/internal/codec"
)

// Entry is one version of one object.
type Entry struct {
	codec.Identity
	Generation int64
	Owner      Owner
	Labels     Labels
	// Terminating is set if the object has a deletionTimestamp.
	Terminating bool

	retired  bool // the entry has left the store; guarded by the keeper's lock
	protobuf bool
	verbatim bool // packed is not compressed

	// These two are guarded by the store's lock.
	position int32 // in its namespace
	postings *posting

	packed     []byte
	dictionary *dictionary // nil if packed stands alone

	// The rest concerns the entry's view.
	kept atomic.Pointer[view] // nil unless the keeper holds on to it
	// object repeats the kept view's, so that a scan touches entries alone. They lie
	// close together in memory, and views do not.
	object   atomic.Value
	mu       sync.Mutex // guards recent, and is held while that is decoded
	recent   weak.Pointer[view]
	idle     atomic.Int32  // sweeps since the kept view was last read
	viewedAt atomic.Uint32 // in Unix seconds; only reads that found no kept view count
	copies   atomic.Uint32
}

// entryOverhead is the memory of an Entry, its strings and its place in a map.
const entryOverhead = 300

func (e *Entry) size() int64 {
	return int64(cap(e.packed) + entryOverhead)
}

// Labels is a set of labels as one string: each key and value in turn, behind
// its length. Equal sets share that string. A *Labels is a labels.Labels.
type Labels string

func appendLabels(b []byte, labels []codec.Label) []byte {
	for _, label := range labels {
		b = appendTexts(b, label.Key, label.Value)
	}
	return b
}

// Lookup returns a label's value, and whether there is such a label.
func (l *Labels) Lookup(key string) (value string, exists bool) {
	for rest := string(*l); rest != ""; {
		var candidate string
		candidate, rest = cutText(rest)
		value, rest = cutText(rest)
		if candidate == key {
			return value, true
		}
	}
	return "", false
}

// Has reports whether there is such a label.
func (l *Labels) Has(key string) bool {
	_, exists := l.Lookup(key)
	return exists
}

// Get returns a label's value, or "".
func (l *Labels) Get(key string) string {
	value, _ := l.Lookup(key)
	return value
}

// Map returns the labels as a new map, or nil if there are none.
func (l *Labels) Map() (labels map[string]string) {
	for rest := string(*l); rest != ""; {
		if labels == nil {
			labels = map[string]string{}
		}
		var key string
		key, rest = cutText(rest)
		labels[key], rest = cutText(rest)
	}
	return labels
}

// Owner is the reference to a controlling owner as one string, in the manner
// of Labels, or "" for none.
type Owner string

func appendOwner(b []byte, o *codec.Owner) []byte {
	if o == nil {
		return b
	}
	return appendTexts(b, o.APIVersion, o.Kind, o.Name, string(o.UID))
}

// Reference returns the owner, if there is one.
func (o Owner) Reference() (owner metav1.OwnerReference, ok bool) {
	if o == "" {
		return owner, false
	}
	rest := string(o)
	owner.APIVersion, rest = cutText(rest)
	owner.Kind, rest = cutText(rest)
	owner.Name, rest = cutText(rest)
	uid, _ := cutText(rest)
	owner.UID, owner.Controller = types.UID(uid), new(true)
	return owner, true
}

func appendTexts(b []byte, texts ...string) []byte {
	for _, text := range texts {
		b = append(binary.AppendUvarint(b, uint64(len(text))), text...)
	}
	return b
}

func cutText(s string) (text, rest string) {
	size, start := int(s[0]&0x7f), 1
	for ; s[start-1] >= 0x80; start++ {
		size |= int(s[start]&0x7f) << (7 * start)
	}
	return s[start : start+size], s[start+size:]
}

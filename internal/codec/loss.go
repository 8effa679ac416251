package codec

import (
	"bytes"
	"strconv"
	"sync"

	apitypes "k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/internal/codec/pb"
)

// Loss holds the ways in which a Go type would not write back an object that it has read.
type Loss uint8

const (
	// Lacks means that the type has no place for a field, or no exact form for a value.
	Lacks Loss = 1 << iota
	// Respells means that the same Go value is written in another way, outside the
	// metadata and the status: 90m as 1h30m0s, a false left out, an empty struct added.
	Respells
	// RespellsStatus is the same within the status.
	RespellsStatus
)

// losses remembers the objects that one Go type would not write back, whichever
// client of the process has read them. An update of any other can be sent as it is.
type losses struct {
	lacking, respelled, respelledStatus objectSet

	// The JSON of the last respelled objects is kept, which spares their updates a
	// read. Once recent is full, it takes the place of older.
	mu            sync.Mutex
	recent, older map[objectVersion][]byte
	recentSize    int
}

const maxRecentSize = 512 << 10

type objectVersion struct {
	uid                         apitypes.UID
	apiVersion, resourceVersion string
}

func identityOf(obj Object) Identity {
	return Identity{Name: obj.GetName(), Namespace: obj.GetNamespace(), UID: obj.GetUID(), Version: obj.GetResourceVersion()}
}

// number orders the versions of an object. Those that have no order come last.
func (id Identity) number() uint64 {
	n, err := strconv.ParseUint(id.Version, 10, 64)
	if err != nil {
		return everyVersion
	}
	return n
}

// note records the loss that was found in decoding obj from w.
func (l *losses) note(loss Loss, obj Object, w Wire) {
	if loss == 0 {
		return
	}
	id := identityOf(obj)
	if loss&Lacks != 0 {
		l.lacking.add(id, everyVersion)
		return
	}
	if loss&Respells != 0 {
		l.respelled.add(id, id.number())
	}
	if loss&RespellsStatus != 0 {
		l.respelledStatus.add(id, id.number())
	}
	if !w.Unstored && id.UID != "" && len(w.Data) <= maxRecentSize {
		apiVersion := obj.GetObjectKind().GroupVersionKind().GroupVersion().String()
		l.keep(objectVersion{id.UID, apiVersion, id.Version}, bytes.Clone(w.Data))
	}
}

func (l *losses) noteProtobuf(data []byte) {
	const nameField, namespaceField, uidField = 1, 3, 5
	metadata, _ := pb.Lookup(data, metadataField) // the caller has checked data
	text := func(number int) string {
		value, _ := pb.Lookup(metadata, number)
		return string(value)
	}
	l.lacking.add(Identity{Name: text(nameField), Namespace: text(namespaceField), UID: apitypes.UID(text(uidField))}, everyVersion)
}

func (l *losses) keep(key objectVersion, data []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.recent == nil || l.recentSize+len(data) > maxRecentSize {
		l.older, l.recent, l.recentSize = l.recent, map[objectVersion][]byte{}, 0
	}
	l.recentSize += len(data) - len(l.recent[key])
	l.recent[key] = data
}

// MayLose returns what a plain update of an object through the type may lose.
func (t *Type) MayLose(id Identity) (loss Loss) {
	version := id.number()
	if t.losses.lacking.has(id, version) {
		loss |= Lacks
	}
	if t.losses.respelled.has(id, version) {
		loss |= Respells
	}
	if t.losses.respelledStatus.has(id, version) {
		loss |= RespellsStatus
	}
	return loss
}

// Stored returns the JSON of a version of a respelled object, which is not to be
// changed, or nil if it has not been read lately.
func (t *Type) Stored(id Identity, apiVersion string) []byte {
	l, key := &t.losses, objectVersion{id.UID, apiVersion, id.Version}
	l.mu.Lock()
	defer l.mu.Unlock()
	if data := l.recent[key]; data != nil {
		return data
	}
	return l.older[key]
}

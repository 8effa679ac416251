package controller

import (
	"slices"
	"sync"
	"unique"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// history keeps, for Explain, why each object is queued and what its last pass did.
// The zero value is empty.
type history struct {
	mu      sync.Mutex
	causes  map[types.NamespacedName][]step // since the object's last pass began
	records map[types.NamespacedName]lastPasses
	table   actionTable
}

// lastPasses is an object's last pass, and the last that wrote, which may be the same or "".
type lastPasses struct{ last, lastWrite packedRecord }

// maxCauses limits what is kept for an object that waits while much happens.
const maxCauses = 8

// step is something that happened to an object. There are several for each queued
// object, so all but the key is shared. A list has its selector in place of a name.
type step struct {
	action unique.Handle[action]
	key    types.NamespacedName
}

type action struct {
	verb, subresource, result string
	resource                  schema.GroupResource
	write                     bool
}

func newStep(a action, key types.NamespacedName) step { return step{unique.Make(a), key} }

// because returns a cause that is no change of an object.
func because(reason string) step { return newStep(action{verb: reason}, types.NamespacedName{}) }

func verbOf(change Change) string {
	switch change.Type {
	case watch.Added:
		return "added"
	case watch.Deleted:
		return "deleted"
	}
	return "modified"
}

func (h *history) addCauses(key types.NamespacedName, causes ...step) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, cause := range causes {
		if known := h.causes[key]; len(known) < maxCauses && !slices.Contains(known, cause) {
			put(&h.causes, key, append(known, cause))
		}
	}
}

func (h *history) takeCauses(key types.NamespacedName) []step {
	h.mu.Lock()
	defer h.mu.Unlock()
	causes := h.causes[key]
	remove(&h.causes, key)
	return causes
}

func (h *history) add(key types.NamespacedName, r *record) {
	h.mu.Lock()
	defer h.mu.Unlock()
	passes := h.records[key]
	if len(r.causes) == 0 {
		r.causes = []step{because(sequel(passes.last))}
	}
	passes.last = h.table.pack(key, r)
	if r.wrote() {
		passes.lastWrite = passes.last
	}
	put(&h.records, key, passes)
}

// sequel says why a pass follows another, which may be "", when no change has caused it.
func sequel(previous packedRecord) string {
	if previous == "" {
		return "start"
	}
	switch previous.outcome() {
	case Failed, Panicked:
		return "retry"
	case Requeued:
		return "requeue"
	default:
		return "resync"
	}
}

// last returns an object's last pass and, unless that wrote, the last that did. Either may be nil.
func (h *history) last(key types.NamespacedName) (last, lastWrite *record) {
	h.mu.Lock()
	defer h.mu.Unlock()
	passes := h.records[key]
	if passes.last != "" {
		last = h.table.unpack(key, passes.last)
	}
	if passes.lastWrite != "" && passes.lastWrite != passes.last {
		lastWrite = h.table.unpack(key, passes.lastWrite)
	}
	return last, lastWrite
}

func (h *history) forget(key types.NamespacedName) {
	h.mu.Lock()
	defer h.mu.Unlock()
	remove(&h.records, key)
}

// reset forgets the passes of an earlier Run, whose objects may have gone since.
func (h *history) reset() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.records, h.table = nil, actionTable{}
}

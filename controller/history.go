package controller

import (
	"slices"
	"sync"
	"time"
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
	records map[types.NamespacedName]*record
}

// maxCauses limits what is kept for an object that waits while much happens.
const maxCauses = 8

// record describes a pass that has ended. It does not change once it is stored.
type record struct {
	id            passID
	started       time.Time
	took          time.Duration
	outcome       Outcome
	causes, steps []step
	lastWrite     *record // the last earlier pass that wrote, unless this one did
}

// step is something that happened to an object. There are several for each reconciled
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
	previous := h.records[key]
	if len(r.causes) == 0 {
		r.causes = []step{because(previous.sequel())}
	}
	if previous != nil && !r.wrote() {
		r.lastWrite = previous.lastWrite
		if previous.wrote() {
			r.lastWrite = previous
		}
	}
	put(&h.records, key, r)
}

// sequel says why a pass follows r, which may be nil, when no change has caused it.
func (r *record) sequel() string {
	switch {
	case r == nil:
		return "start"
	case r.outcome == Failed || r.outcome == Panicked:
		return "retry"
	case r.outcome == Requeued:
		return "requeue"
	}
	return "resync"
}

func (r *record) wrote() bool {
	return slices.ContainsFunc(r.steps, func(s step) bool { return s.action.Value().write })
}

func (h *history) last(key types.NamespacedName) *record {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.records[key]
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
	h.records = nil
}

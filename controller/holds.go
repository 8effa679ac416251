package controller

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// holds is the keys that wait for writes, without a worker.
type holds struct {
	mu     sync.Mutex
	writes map[hold]int                       // how many are pending
	parked map[types.NamespacedName]time.Time // since when each has been kept from its turn
}

// A hold stands for the writes that concern a key and that one source lacks.
type hold struct {
	source *source
	key    types.NamespacedName
}

func (h *holds) add(s *source, keys []types.NamespacedName) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.writes == nil {
		h.writes = map[hold]int{}
	}
	for _, key := range keys {
		h.writes[hold{s, key}]++
	}
}

// remove undoes an add, and wakes the parked keys that no longer wait for the source.
func (h *holds) remove(s *source, keys []types.NamespacedName, wake func(types.NamespacedName)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, key := range keys {
		held := hold{s, key}
		h.writes[held]--
		if h.writes[held] > 0 {
			continue
		}
		delete(h.writes, held)
		if _, parked := h.parked[key]; parked {
			wake(key)
		}
	}
}

func (h *holds) covers(s *source, key types.NamespacedName) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.writes[hold{s, key}] > 0
}

// park notes that a key has missed its turn, and reports whether that is news.
func (h *holds) park(key types.NamespacedName) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if _, parked := h.parked[key]; parked {
		return false
	}
	if h.parked == nil {
		h.parked = map[types.NamespacedName]time.Time{}
	}
	h.parked[key] = time.Now()
	return true
}

// unpark returns for how long a key was parked, if at all.
func (h *holds) unpark(key types.NamespacedName) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	since, parked := h.parked[key]
	if !parked {
		return 0
	}
	delete(h.parked, key)
	return time.Since(since)
}

func (h *holds) count() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.parked)
}

// wakeAll gives each parked key another turn, at which it may be parked again.
func (h *holds) wakeAll(wake func(types.NamespacedName)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for key := range h.parked {
		wake(key)
	}
}

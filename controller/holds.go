package controller

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// holds is the keys that wait for writes, without a worker.
type holds struct {
	mu     sync.Mutex
	writes map[types.NamespacedName]int       // how many pending ones concern each key
	parked map[types.NamespacedName]time.Time // since when each has been kept from its turn
}

func (h *holds) add(keys []types.NamespacedName) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.writes == nil {
		h.writes = map[types.NamespacedName]int{}
	}
	for _, key := range keys {
		h.writes[key]++
	}
}

// remove undoes an add, and wakes the parked keys that no longer wait.
func (h *holds) remove(keys []types.NamespacedName, wake func(types.NamespacedName)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, key := range keys {
		h.writes[key]--
		if h.writes[key] > 0 {
			continue
		}
		delete(h.writes, key)
		if _, parked := h.parked[key]; parked {
			wake(key)
		}
	}
}

func (h *holds) covers(key types.NamespacedName) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.writes[key] > 0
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

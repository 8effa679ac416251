package controller

import (
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/internal/cache/store"
)

// maxFirstWait is how long a decoded object is kept for a first pass that is slow to come.
const maxFirstWait = time.Minute

// firstViews keeps from the collector, until their first pass, those objects of a first list
// that are still decoded. A custom resource is decoded on its way into the cache, and a
// second decode would add a tenth to the cost of a restart. The zero value keeps none.
type firstViews struct {
	mu    sync.Mutex
	open  bool
	views map[types.NamespacedName]store.Pin
}

// begin lets hold keep objects until end is called, or for maxFirstWait.
func (f *firstViews) begin() (end func()) {
	timer := time.AfterFunc(maxFirstWait, func() { f.setOpen(false) })
	f.setOpen(true)
	return func() {
		timer.Stop()
		f.setOpen(false)
	}
}

func (f *firstViews) setOpen(open bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.open, f.views = open, nil
}

func (f *firstViews) hold(s *store.Store, key types.NamespacedName) {
	pin := s.Pin(key)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.open && pin != nil {
		put(&f.views, key, pin)
	}
}

func (f *firstViews) release(key types.NamespacedName) {
	f.mu.Lock()
	defer f.mu.Unlock()
	remove(&f.views, key)
}

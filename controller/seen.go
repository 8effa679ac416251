package controller

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
)

// seen is the objects that are owed a call of OnGone when they disappear. Workers
// compare it with the cache: acting on delete events instead could call OnGone
// after the reconcile of a successor. A nil *seen remembers nothing.
type seen struct {
	mu   sync.Mutex
	uids map[types.NamespacedName]types.UID
}

// note remembers an object, unless the one before it is still owed its call.
func (s *seen) note(key types.NamespacedName, uid types.UID) {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, owed := s.uids[key]; !owed {
		s.uids[key] = uid
	}
}

// gone reports whether a key had an object other than present, which may be nil.
func (s *seen) gone(key types.NamespacedName, present typed.Object) bool {
	if s == nil {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	uid, owed := s.uids[key]
	return owed && (present == nil || present.GetUID() != uid)
}

func (s *seen) forget(key types.NamespacedName) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.uids, key)
}

func (s *seen) keys() []types.NamespacedName {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.uids))
}

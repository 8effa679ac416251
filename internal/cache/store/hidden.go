package store

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
)

// ErrUnavailable is the error of a read in a namespace that is withheld.
var ErrUnavailable = errors.New("the informer cannot list the namespace")

// Hide is Put for a state that subscribers are to hear of, but that readers must
// not see. The store must have no visible entry of that name.
func (s *Store) Hide(e *Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.publishPut(e, s.hidden[e.Key()])
	s.hide(e)
}

func (s *Store) hide(e *Entry) {
	if s.hidden == nil {
		s.hidden = map[types.NamespacedName]*Entry{}
	}
	s.hidden[e.Key()] = e
}

// unhide forgets a hidden entry and returns it, or nil.
func (s *Store) unhide(key types.NamespacedName) *Entry {
	if len(s.hidden) == 0 {
		return nil
	}
	e := s.hidden[key]
	delete(s.hidden, key)
	return e
}

// announced returns the entries that subscribers know of.
func (s *Store) announced() []*Entry {
	return slices.AppendSeq(s.selectLocked("", nil), maps.Values(s.hidden))
}

// Withhold hides a namespace's objects, or with "" all, until the next Replace.
// Meanwhile a Get there fails, since the store cannot say what exists.
func (s *Store) Withhold(namespace string, cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.withheld == nil {
		s.withheld = map[string]error{}
	}
	// The cause is not wrapped, because it may itself be a NotFound.
	s.withheld[namespace] = fmt.Errorf("%w: %s", ErrUnavailable, cause.Error())
	for _, e := range s.selectLocked(namespace, nil) {
		s.unlink(e)
		s.hide(e)
	}
}

// Count returns how many objects the writer has put under a key, or without a
// name in a namespace, or without either in all. Hidden ones and faults count.
func (s *Store) Count(scope types.NamespacedName) (n int) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if scope.Name != "" {
		if _, faulty := s.faults[scope]; faulty || s.hidden[scope] != nil || s.visible(scope) {
			return 1
		}
		return 0
	}
	count := func(key types.NamespacedName) {
		if (scope.Namespace == "" || key.Namespace == scope.Namespace) && !s.visible(key) {
			n++
		}
	}
	for key := range s.faults {
		count(key)
	}
	for key := range s.hidden {
		count(key)
	}
	return n + s.lenLocked(scope.Namespace)
}

func (s *Store) visible(key types.NamespacedName) bool {
	return s.namespaces[key.Namespace].byName[key.Name] != nil
}

package controller

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/cache"
)

// Informer is an *informers.Informer of any type.
type Informer interface {
	Untyped() *informers.Informer[typed.Object]
}

// Source turns an informer's changes into keys to reconcile. [Map] makes one.
type Source struct {
	informer *informers.Informer[typed.Object]
	role     role
	keysOf   func(typed.Object) []types.NamespacedName // for the role mapped
}

// role is what a source's objects are to a controller.
type role int

const (
	mapped role = iota
	owned
	reconciled
)

// source is a Source that a controller has been given.
type source struct {
	Source
	cache   *cache.Cache
	filters []Filter
	behind  atomic.Bool // Run went on without it, and it has not caught up since

	mu     sync.Mutex   // makes calls of the user's functions take turns, and guards cursor
	cursor cache.Cursor // of the writes whose objects have been held
}

// isMissing reports whether reconciles go on without the source for now.
func (s *source) isMissing() bool { return s.role != reconciled && s.cache.Missing() }

// Map returns a source that reconciles the keys which keysOf gives for a changed
// object. For a modification it is called with the old object and with the new,
// each its own copy. It should be quick, like a lookup in a listers.Index.
func Map[T typed.Object](inf *informers.Informer[T], keysOf func(T) []types.NamespacedName) Source {
	return Source{informer: inf.Untyped(), role: mapped, keysOf: func(obj typed.Object) []types.NamespacedName { return keysOf(obj.(T)) }}
}

// Owns reconciles an object when one that it controls, or that [Declare] made for it,
// changes. A child that changes hands reconciles both owners. [Prune] looks for children
// in these informers. Call Owns before Run.
func (c *Controller) Owns(inf Informer, filters ...Filter) {
	c.Watch(Source{informer: inf.Untyped(), role: owned}, filters...)
}

// Watch reconciles the keys that a source gives. A modification counts only if
// every filter passes it. Call Watch before Run.
func (c *Controller) Watch(from Source, filters ...Filter) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running {
		panic("controller: Owns and Watch must be called before Run")
	}
	filters = slices.DeleteFunc(slices.Clone(filters), func(f Filter) bool { return f == nil })
	s := &source{Source: from, cache: cache.Of(from.informer), filters: filters}
	c.sources = append(c.sources, s)
	if s.role == owned {
		c.children = append(c.children, newChildCache(s, c.opts.Name))
	}
}

// check refuses a source whose changes could not reach the right objects.
func (s Source) check(c *Controller) error {
	primary := c.primary
	theirs, ours := s.informer.Resource(), primary.Resource()
	if s.role == owned && ours.Namespaced && !theirs.Namespaced && c.nameErr != nil {
		return fmt.Errorf("%s are namespaced, so they cannot own the cluster-scoped %s by reference; set Options.Name and use Declare, or use Watch and Map",
			ours.GroupResource(), theirs.GroupResource())
	}
	got, want := s.informer.Shard(), primary.Shard()
	switch {
	case got.Count <= 1:
		return nil
	case s.role == mapped && theirs.GroupResource() == ours.GroupResource() && got == want:
		return nil
	case want.By == informers.ByUID:
		want.By = informers.ByOwner
	case want.By == informers.ByOwner: // a child does not name its owner's owner
		want = informers.Shard{}
	}
	if got == want {
		return nil
	}
	advice := "leave it unsharded"
	if want.Count > 1 {
		advice += fmt.Sprintf(", or make it %v", want)
	}
	return fmt.Errorf("the informer on %s is %v, so it would miss objects that matter to the informer on %s, which is %v; %s",
		theirs.GroupResource(), got, ours.GroupResource(), primary.Shard(), advice)
}

package controller

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/informers"
)

// Informer is an *informers.Informer of any type.
type Informer interface {
	Untyped() *informers.Informer[typed.Object]
}

// Source turns an informer's changes into keys to reconcile. [Map] makes one.
type Source struct {
	informer *informers.Informer[typed.Object]
	keys     func(change Change, add func(types.NamespacedName))
	filters  []Filter
	role     role
}

// role is what a source's objects are to a controller.
type role int

const (
	mapped role = iota
	owned
	reconciled
)

// Map returns a source that reconciles the keys which keysOf gives for a changed
// object. For a modification it is called with the old object and with the new,
// each its own copy. It should be quick, like a lookup in a listers.Index.
func Map[T typed.Object](inf *informers.Informer[T], keysOf func(T) []types.NamespacedName) Source {
	return Source{informer: inf.Untyped(), role: mapped, keys: func(change Change, add func(types.NamespacedName)) {
		keys := keysOf(change.Object().(T))
		if change.Type == watch.Modified {
			keys = slices.Concat(keys, keysOf(change.Old().(T)))
		}
		added := make(map[types.NamespacedName]bool, len(keys))
		for _, key := range keys {
			if !added[key] { // or a quick worker would reconcile it twice
				added[key] = true
				add(key)
			}
		}
	}}
}

func (c *Controller) ownSource() Source {
	return Source{informer: c.primary, role: reconciled, keys: func(change Change, add func(types.NamespacedName)) {
		if change.Type == watch.Added {
			c.seen.note(change.Key, change.Meta().UID())
		}
		add(change.Key)
	}}
}

// Owns reconciles an object when one that it controls changes, which takes no
// decoding. A child that changes hands reconciles both owners. Call it before Run.
func (c *Controller) Owns(inf Informer, filters ...Filter) {
	kind := c.primary.Resource().GroupVersionKind().GroupKind()
	ownerOf := func(child informers.Meta) string {
		if ref, ok := child.Controller(); ok && schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind() == kind {
			return ref.Name
		}
		return ""
	}
	keys := func(change Change, add func(types.NamespacedName)) {
		owner := ownerOf(change.Meta())
		if owner != "" {
			add(types.NamespacedName{Namespace: change.Key.Namespace, Name: owner})
		}
		if change.Type != watch.Modified {
			return
		}
		if former := ownerOf(change.OldMeta()); former != "" && former != owner {
			add(types.NamespacedName{Namespace: change.Key.Namespace, Name: former})
		}
	}
	c.Watch(Source{informer: inf.Untyped(), role: owned, keys: keys}, filters...)
}

// Watch reconciles the keys that a source gives. A modification counts only if
// every filter passes it. Call Watch before Run.
func (c *Controller) Watch(source Source, filters ...Filter) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running {
		panic("controller: Owns and Watch must be called before Run")
	}
	source.filters = slices.DeleteFunc(slices.Clone(filters), func(f Filter) bool { return f == nil })
	c.sources = append(c.sources, source)
	if source.role != reconciled && source.informer.Status().Optional {
		c.optional = append(c.optional, &optional{informer: source.informer})
	} else {
		c.required = append(c.required, source.informer)
	}
}

// check refuses a source whose changes could not reach the right objects.
func (s Source) check(primary *informers.Informer[typed.Object]) error {
	theirs, ours := s.informer.Resource(), primary.Resource()
	if s.role == owned && ours.Namespaced && !theirs.Namespaced {
		return fmt.Errorf("%s are namespaced, so they cannot own the cluster-scoped %s; use Watch and Map",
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

// follow queues the keys for a source's changes until ctx ends.
func (c *Controller) follow(ctx context.Context, s Source) *informers.Registration {
	later := func(key types.NamespacedName) { c.queue.AddBackground(c.scoped(key)) }
	now := c.Enqueue
	return s.informer.AddHandler(ctx, informers.Handler[typed.Object]{OnEvent: func(change Change) {
		var err error
		switch {
		case !change.Initial:
			err = s.route(change, now)
		case s.role == reconciled: // each is reconciled after the other informers' initial lists
			err = s.route(change, later)
		}
		if err != nil {
			c.opts.Logger.Error("controller drops a change, because a filter or map function failed",
				"resource", s.informer.Resource().GroupResource().String(), "namespace", change.Key.Namespace, "name", change.Key.Name, "error", err)
		}
	}})
}

func (s Source) route(change Change, add func(types.NamespacedName)) (err error) {
	defer recoverInto(&err)
	if change.Type == watch.Modified && (s.role != owned || !changedHands(change)) {
		for _, passes := range s.filters {
			if !passes(change) {
				return nil
			}
		}
	}
	s.keys(change, add)
	return nil
}

func changedHands(change Change) bool {
	before, _ := change.OldMeta().Controller()
	after, _ := change.Meta().Controller()
	return before.UID != after.UID
}

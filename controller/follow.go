package controller

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/cache"
)

// follow queues the keys for what happens to a source, until ctx ends. The channel
// is closed once that has taken effect.
func (c *Controller) follow(ctx context.Context, s *source) <-chan struct{} {
	context.AfterFunc(ctx, s.cache.Observe(cache.Observer{
		Replies: s.role == mapped,
		Joined:  c.wantAll, // no event would tell of children that do not exist
		Removed: func() { c.holds.wakeAll(c.queue.Add) },
		Undecodable: func(obj *metav1.PartialObjectMetadata) {
			switch wake := c.waker(s, "undecodable", keyOf(obj), ""); s.role {
			case reconciled:
				wake(keyOf(obj))
			case owned:
				c.addOwner(obj.Namespace, metav1.GetControllerOfNoCopy(obj), wake)
				c.addDeclarer(obj, wake)
			}
		},
	}))
	return s.informer.AddHandler(ctx, informers.Handler[typed.Object]{OnEvent: func(change Change) {
		if s.role == reconciled && change.Type == watch.Added {
			c.seen.note(change.Key, change.Meta().UID())
		}
		if s.role == reconciled && c.nameErr == nil {
			c.noteDeletion(change)
		}
		switch {
		case !change.Initial:
			wake := c.waker(s, verbOf(change), change.Key, versionOf(change))
			s.mu.Lock()
			defer s.mu.Unlock()
			c.guard(s, change.Key, func() { c.route(s, change, wake) })
		case s.role == reconciled: // each is reconciled after the other informers' initial lists
			c.first.hold(s.cache.Store, change.Key)
			c.queue.AddBackground(change.Key)
		}
	}}).Done()
}

// versionOf returns the version that a change stores, or "" for a delete.
func versionOf(change Change) string {
	if change.Type == watch.Deleted {
		return ""
	}
	return change.Meta().ResourceVersion()
}

// waker returns a function that queues keys because of what happened to an object.
// The version is "" unless that may be the echo of a write.
func (c *Controller) waker(s *source, verb string, object types.NamespacedName, version string) func(types.NamespacedName) {
	return func(key types.NamespacedName) {
		cause := newStep(action{verb: verb, resource: s.cache.Endpoint.Resource.GroupResource()}, object)
		if s.role != owned || !c.echoes.absorb(c.scoped(key), echoKey{s.cache, object}, version, cause) {
			c.wake(key, cause)
		}
	}
}

// guard runs the user's filters or map function for an object of a source.
func (c *Controller) guard(s *source, key types.NamespacedName, run func()) {
	err := func() (err error) {
		defer recoverInto(&err)
		run()
		return nil
	}()
	if err != nil {
		c.opts.Logger.Error("controller drops a change, because a filter or map function failed",
			"informer", s.cache.Config.Name, "namespace", key.Namespace, "name", key.Name, "error", err)
	}
}

// route adds the keys that a change calls for.
func (c *Controller) route(s *source, change Change, add func(types.NamespacedName)) {
	modified := change.Type == watch.Modified
	rehomed := modified && s.role == owned && changedHands(change)
	if modified && !rehomed && !deletionStarted(change) && slices.ContainsFunc(s.filters, func(passes Filter) bool { return !passes(change) }) {
		return
	}
	switch s.role {
	case reconciled:
		add(change.Key)
	case owned:
		if owner, ok := change.Meta().Controller(); ok {
			c.addOwner(change.Key.Namespace, &owner, add)
		} else if c.hasLabelled(change.Meta()) {
			c.addDeclarer(change.View(), add)
		}
		if former, ok := change.OldMeta().Controller(); ok && rehomed {
			c.addOwner(change.Key.Namespace, &former, add)
		} else if !ok && c.hasLabelled(change.OldMeta()) && (rehomed || !c.hasLabelled(change.Meta()) || readMark(change.OldView()) != readMark(change.View())) {
			c.addDeclarer(change.OldView(), add)
		}
	case mapped:
		keys := s.keysOf(change.Object())
		if modified {
			keys = slices.Concat(keys, s.keysOf(change.Old()))
		}
		eachOnce(keys, add)
	}
}

// addOwner adds the key of a child's owner, which may be nil, if it is of the
// controller's kind.
func (c *Controller) addOwner(namespace string, owner *metav1.OwnerReference, add func(types.NamespacedName)) {
	if owner != nil && schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind).GroupKind() == c.primary.Resource().GroupVersionKind().GroupKind() {
		add(types.NamespacedName{Namespace: namespace, Name: owner.Name})
	}
}

// hasLabelled reports, without decoding it, whether an object may be a declared child.
func (c *Controller) hasLabelled(meta informers.Meta) bool {
	return c.nameErr == nil && meta.Labels()[ChildLabel] == c.opts.Name
}

// addDeclarer adds the key of the owner for which this controller declared a child, if it did.
func (c *Controller) addDeclarer(child metav1.Object, add func(types.NamespacedName)) {
	if m := readMark(child); m.Controller == c.opts.Name && m.Owner.Kind == c.primary.Resource().Kind {
		add(types.NamespacedName{Namespace: m.Owner.Namespace, Name: m.Owner.Name})
	}
}

// eachOnce leaves out repeats, which a quick worker would reconcile twice.
func eachOnce(keys []types.NamespacedName, add func(types.NamespacedName)) {
	added := make(map[types.NamespacedName]bool, len(keys))
	for _, key := range keys {
		if !added[key] {
			added[key] = true
			add(key)
		}
	}
}

func changedHands(change Change) bool {
	before, _ := change.OldMeta().Controller()
	after, _ := change.Meta().Controller()
	return before.UID != after.UID
}

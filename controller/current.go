package controller

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/cache"
	"github.com/kubeskiff/skiff/internal/cache/store"
	"github.com/kubeskiff/skiff/internal/transport/ledger"
)

// This file keeps a reconcile from reading a cache that lacks a write which
// concerns its object.

// catchUp returns once the informers have all that the server had, so that a new
// leader sees its predecessor's work. It goes on without a secondary informer that
// cannot reach its API, and reconciles that read that one fail until it can.
func (c *Controller) catchUp(ctx context.Context) error {
	ctx = ledger.WithAuthor(ctx, nil) // a reconcile may start a controller
	for _, s := range c.sources {
		s.cache.Sync()
	}
	for _, s := range c.sources {
		err := s.catchUp(ctx)
		s.behind.Store(err != nil)
		switch {
		case errors.Is(err, cache.ErrStalled):
			c.opts.Logger.WarnContext(ctx, "controller starts while an informer is behind", "informer", s.cache.Config.Name, "error", err)
		case err != nil:
			return err
		}
	}
	return nil
}

func (s *source) catchUp(ctx context.Context) error {
	if s.role == reconciled {
		return s.cache.WaitWrites(ctx, cache.Never)
	}
	switch err := s.cache.WaitFirstList(ctx); {
	case err != nil:
		return err
	case !s.cache.Missing():
		return s.cache.WaitWrites(ctx, cache.IfUnreachable)
	case s.cache.Config.Optional:
		return nil
	}
	return s.cache.ExplainWait("sync", cache.ErrStalled)
}

// awaitWrites returns once the informers show the client's writes. It does not wait
// for one that has stalled, and instead reports whether the pass must be held back.
func (c *Controller) awaitWrites(ctx context.Context, p *pass) (held bool, _ error) {
	key := p.key
	for _, s := range c.sources {
		if s.isMissing() {
			continue
		}
		switch err := s.cache.WaitWrites(ctx, cache.IfStalled); {
		case errors.Is(err, cache.ErrStalled):
			c.holdConcerned(s)
			if c.holds.covers(s, key) {
				c.park(ctx, key, err)
				if !c.holds.covers(s, key) { // the write came before the key was parked
					c.queue.Add(key)
				}
				return true, nil
			}
			if s.behind.Load() {
				p.raiseFence(s, err)
			}
		case err != nil:
			return false, err
		case s.behind.Load():
			s.behind.Store(false)
		}
	}
	return false, nil
}

// awaitsNamespace reports whether a partial informer lacks the children of key.
func (c *Controller) awaitsNamespace(ctx context.Context, key types.NamespacedName) bool {
	for _, s := range c.sources {
		if s.role == owned && s.cache.Withholds(key.Namespace) {
			c.park(ctx, key, fmt.Errorf("the informer on %s cannot list the namespace", s.cache.Config.Name))
			return true
		}
	}
	return false
}

func (c *Controller) park(ctx context.Context, key types.NamespacedName, cause error) {
	if c.holds.park(key) {
		c.opts.Logger.WarnContext(ctx, "reconcile is held back", "namespace", key.Namespace, "name", key.Name, "error", cause)
	}
}

// holdConcerned holds the objects that a stalled source's new writes concern.
func (c *Controller) holdConcerned(s *source) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.cache.Pending(&s.cursor) {
		keys := c.concernedBy(s, w)
		c.holds.add(s, keys)
		release := func() { c.holds.remove(s, keys, c.queue.Add) }
		if !w.WhenShown(release) {
			release()
		}
	}
}

// concernedBy returns the object whose reconcile made a write, the one written, its
// owner and those that it maps to, both as the reply had it and as it is cached.
func (c *Controller) concernedBy(s *source, w *cache.Write) (keys []types.NamespacedName) {
	add := func(key types.NamespacedName) { keys = append(keys, c.scoped(key)) }
	if w.Author != nil && w.Author.Controller == c {
		add(w.Author.Key)
	}
	if w.Key.Name == "" {
		return keys
	}
	if s.role == reconciled {
		add(w.Key)
	}
	c.addOwner(w.Key.Namespace, w.Owner, add)
	objects := []typed.Object{w.Object()}
	if entry, _ := s.cache.Store.Get(w.Key.Namespace, w.Key.Name); entry != nil {
		cached := s.cache.Store.Object(entry, store.Passing)
		c.addOwner(w.Key.Namespace, metav1.GetControllerOfNoCopy(cached), add)
		objects = append(objects, cached)
	}
	for _, obj := range objects {
		if s.keysOf != nil && obj != nil {
			c.guard(s, w.Key, func() { eachOnce(s.keysOf(obj), add) })
		}
	}
	return keys
}

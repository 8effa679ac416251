package cache

import (
	"context"
	"errors"
	"fmt"

	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/internal/transport/ledger"
)

// ErrStalled is the cause of a wait that was given up because the cache has
// stopped following the server.
var ErrStalled = errors.New("it is not following the server")

// StallError is ErrStalled with the first write that the cache lacks.
type StallError struct{ Write *Write }

func (e *StallError) Error() string { return ErrStalled.Error() }
func (e *StallError) Unwrap() error { return ErrStalled }

// An Impatience says whether a wait gives up on a feed that is behind.
type Impatience func(*feed) bool

var (
	// Never waits for as long as the context allows.
	Never Impatience = func(*feed) bool { return false }
	// ifRemoved gives up on a write whose optional resource has been removed since.
	ifRemoved Impatience = func(f *feed) bool { return f.goals[0].serial <= f.unserved }
	// IfStalled gives up on a feed that has lost touch, or has stopped advancing.
	IfStalled Impatience = (*feed).stalled
	// IfUnreachable is IfStalled, but waits on for a watch that lags behind a
	// server that answers.
	IfUnreachable Impatience = func(f *feed) bool { return f.stalled() && (f.trouble() != nil || f.goals[0].needsAnswer()) }
)

// WaitCurrent returns once the cache is complete, and shows every write that the
// client has finished. A reconcile is not kept waiting for a stalled cache.
func (c *Cache) WaitCurrent(ctx context.Context) error {
	if c.current.Load() && !c.Stopped() {
		return nil
	}
	if ledger.AuthorOf(ctx) != nil {
		return c.WaitWrites(ctx, IfStalled)
	}
	return c.WaitWrites(ctx, ifRemoved)
}

// WaitWrites is WaitCurrent with a choice of when to give up with ErrStalled.
func (c *Cache) WaitWrites(ctx context.Context, impatient Impatience) error {
	if c.current.Load() && !c.Stopped() {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	last := c.writes
	if err := c.waitSynced(ctx); err != nil {
		return err
	}
	for f := range c.owing {
		if f.isReadable() {
			f.want(last)
		}
	}
	var awaited, abandoned *goal
	err := c.waitUntil(ctx, func() bool {
		abandoned = nil
		for f := range c.owing {
			switch first := f.goals[0]; {
			case first.serial > last || !f.isReadable():
			case impatient(f):
				abandoned = first
			default:
				awaited = first
				f.want(last)
				return false
			}
		}
		return true
	})
	if err == nil && abandoned != nil {
		awaited, err = abandoned, &StallError{&abandoned.Write}
	}
	if err == nil || c.Stopped() {
		return err
	}
	if awaited.IsSync() {
		return c.explainWait("catch up", err, awaited.feed.trouble())
	}
	return c.explainWait("show this client's "+awaited.String(), err, awaited.feed.trouble())
}

// isReadable reports whether a reader may come to see the feed's objects without a
// new list, which would cover the writes so far.
func (f *feed) isReadable() bool { return !f.withheld || f.listing }

// waitSynced needs the lock. A reconcile does not wait for a first list that fails
// or hangs, which for an optional resource may last for ever.
func (c *Cache) waitSynced(ctx context.Context) error {
	inReconcile := ledger.AuthorOf(ctx) != nil
	err := c.waitUntil(ctx, func() bool { return c.unsynced == 0 || inReconcile && c.unanswered == 0 })
	if err == nil && c.unsynced > 0 {
		err = ErrStalled
	}
	if err == nil || c.Stopped() {
		return err
	}
	return c.explainWait("sync", err, c.lastError())
}

// Sync makes everything that the server has now a goal, as if the client had written it.
func (c *Cache) Sync() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.feeds {
		g := f.newGoal(syncVerb, f.scope())
		f.owe(g)
		f.want(g.serial)
		f.coverFirstList()
	}
}

// WaitFirstList returns once the cache has synced, or its first list is overdue or,
// for an optional one, has failed.
func (c *Cache) WaitFirstList(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.waitUntil(ctx, func() bool { return c.unsynced == 0 || c.overdue || c.Config.Optional && c.unanswered == 0 })
	if err == nil || c.Stopped() {
		return err
	}
	return c.explainWait("sync", err, c.lastError())
}

// Served waits for the server's first answer, and reports whether the cache may
// list its resource.
func (c *Cache) Served(ctx context.Context) (bool, error) {
	inReconcile := ledger.AuthorOf(ctx) != nil
	c.mu.Lock()
	defer c.mu.Unlock()
	err := c.waitUntil(ctx, func() bool {
		return c.unsynced == 0 || c.refusals > 0 || inReconcile && c.unanswered == 0
	})
	refusal := c.refusal()
	switch {
	case failure.Unserved(refusal) || failure.Forbidden(refusal):
		return false, nil
	case err != nil && c.Stopped():
		return false, err
	case err == nil && c.unsynced == 0 && refusal == nil:
		return true, nil
	case err == nil:
		err = ErrStalled
	}
	return false, c.explainWait("hear from the server", err, c.lastError())
}

// waitUntil needs the lock, and gives it up while it waits. It looks before it
// waits, so an ended context does not fail what needs no waiting.
func (c *Cache) waitUntil(ctx context.Context, done func() bool) error {
	for {
		finished := done()
		switch {
		case !finished && ctx.Err() != nil && !c.Stopped():
			return context.Cause(ctx)
		case c.Stopped():
			return c.StopError()
		case finished:
			return nil
		case c.changed == nil:
			c.changed = make(chan struct{})
		}
		changed := c.changed
		c.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
		case <-c.life.Done():
		}
		c.mu.Lock()
	}
}

// broadcast makes every wait look again.
func (c *Cache) broadcast() {
	if c.changed != nil {
		close(c.changed)
		c.changed = nil
	}
}

// ExplainWait puts in front of a cause what was being waited for, and behind it
// the cache's trouble.
func (c *Cache) ExplainWait(what string, cause error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.explainWait(what, cause, c.lastError())
}

func (c *Cache) explainWait(what string, cause, trouble error) error {
	err := fmt.Errorf("wait for the cache of %s to %s: %w", c.Config.Name, what, cause)
	if trouble != nil {
		return fmt.Errorf("%w; its last error: %w", err, trouble)
	}
	return err
}

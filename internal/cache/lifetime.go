package cache

import (
	"context"
	"fmt"
	"sync"
)

// Hold keeps the cache running until release is called, even if its context ends
// first. It can still fail.
func (c *Cache) Hold() (release func()) {
	c.addHolds(1)
	return sync.OnceFunc(func() { c.addHolds(-1) })
}

// AfterStop calls f, in a goroutine of its own, once the cache has stopped.
func (c *Cache) AfterStop(f func(error)) (cancel func() bool) {
	return context.AfterFunc(c.life, func() { f(c.StopError()) })
}

// AfterUnwanted is AfterStop for the moment when only a hold keeps the cache running.
func (c *Cache) AfterUnwanted(f func(error)) (cancel func() bool) {
	return context.AfterFunc(c.wanted, func() { f(c.StopError()) })
}

// StopError says why the cache has stopped.
func (c *Cache) StopError() error {
	return fmt.Errorf("the informer on %s has stopped: %w", c.Config.Name, c.cause())
}

// lifetime says how long a cache runs: until it fails, or is neither wanted nor held.
type lifetime struct {
	wanted, life context.Context
	dismiss, end context.CancelCauseFunc

	holdsMu sync.Mutex
	holds   int
}

func (l *lifetime) begin(ctx context.Context) {
	l.wanted, l.dismiss = context.WithCancelCause(ctx)
	l.life, l.end = context.WithCancelCause(context.WithoutCancel(ctx))
	context.AfterFunc(l.wanted, func() { l.addHolds(0) })
}

// Dismiss has the effect of ending the cache's context.
func (l *lifetime) Dismiss(cause error) { l.dismiss(cause) }

// Done is closed once the cache has stopped.
func (l *lifetime) Done() <-chan struct{} { return l.life.Done() }

// Stopped is true from the moment that the context of an unheld cache ends.
func (l *lifetime) Stopped() bool {
	if l.wanted.Err() != nil {
		l.addHolds(0)
	}
	return l.life.Err() != nil
}

// stop ends the cache, held or not.
func (l *lifetime) stop(cause error) {
	l.end(cause)
	l.dismiss(cause)
}

func (l *lifetime) cause() error {
	if l.life.Err() != nil {
		return context.Cause(l.life)
	}
	return context.Cause(l.wanted)
}

// addHolds ends a cache that is unwanted, and unheld before or after the change.
func (l *lifetime) addHolds(n int) {
	l.holdsMu.Lock()
	defer l.holdsMu.Unlock()
	if min(l.holds, l.holds+n) == 0 && l.wanted.Err() != nil {
		l.end(context.Cause(l.wanted))
	}
	l.holds += n
}

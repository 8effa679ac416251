package informers

import (
	"context"
	"sync"
)

// Hold keeps the informer running until release is called, even if its context
// ends first, so that work under way can go on reading it. A controller does this
// for its informers. Once the informer has stopped, or would have but for a hold,
// ending is called with the reason, in a goroutine of its own.
func (inf *Informer[T]) Hold(ending func(error)) (release func()) {
	c := inf.cache
	c.addHolds(1)
	detach := context.AfterFunc(c.wanted, func() { ending(c.stopError()) })
	return sync.OnceFunc(func() {
		detach()
		c.addHolds(-1)
	})
}

// lifetime says how long a cache runs: until it fails, or is neither wanted nor held.
type lifetime struct {
	wanted, life context.Context // the cause of wanted says why the cache stops
	dismiss, end context.CancelCauseFunc

	mu    sync.Mutex // guards holds
	holds int
}

func (l *lifetime) begin(ctx context.Context) {
	l.wanted, l.dismiss = context.WithCancelCause(ctx)
	l.life, l.end = context.WithCancelCause(context.WithoutCancel(ctx))
	context.AfterFunc(l.wanted, func() { l.addHolds(0) })
}

// stop ends the cache, held or not.
func (l *lifetime) stop(cause error) {
	l.dismiss(cause)
	l.end(cause)
}

// stopped is true from the moment that the context of an unheld cache ends.
func (l *lifetime) stopped() bool {
	if l.wanted.Err() != nil {
		l.addHolds(0)
	}
	return l.life.Err() != nil
}

// addHolds ends a cache that is unwanted, and unheld before or after the change.
func (l *lifetime) addHolds(n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if min(l.holds, l.holds+n) == 0 && l.wanted.Err() != nil {
		l.end(context.Cause(l.wanted))
	}
	l.holds += n
}

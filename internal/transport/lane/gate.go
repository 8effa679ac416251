package lane

import (
	"context"
	"sync"
	"sync/atomic"
)

// narrowWidth is below the seats that a small server gives one priority level.
const narrowWidth = 8

// A Gate is what a client's ordinary requests pass. A server queues all the
// requests of one user together, so a lane alone does not get ahead of them there:
// the client has to send fewer. The zero value is wide open, and costs one load.
type Gate struct {
	narrowed atomic.Pointer[narrowing]

	mu      sync.Mutex // guards holders, and stores to narrowed
	holders int
}

type narrowing struct {
	inside chan struct{} // holds one value for each request in flight
	over   chan struct{}
}

// Narrow lets only a few new requests be in flight, until widen is called.
func (g *Gate) Narrow() (widen func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.holders++
	if g.holders == 1 {
		g.narrowed.Store(&narrowing{make(chan struct{}, narrowWidth), make(chan struct{})})
	}
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.holders--
		if g.holders == 0 {
			close(g.narrowed.Swap(nil).over)
		}
	}
}

// Enter waits for a request's turn, or until ctx ends. Call leave once the server
// has answered.
func (g *Gate) Enter(ctx context.Context) (leave func()) {
	if n := g.narrowed.Load(); n != nil {
		select {
		case n.inside <- struct{}{}:
			return func() { <-n.inside }
		case <-n.over:
		case <-ctx.Done():
		}
	}
	return func() {}
}

// Package lane keeps a client's other traffic from holding up the few requests
// that cannot wait, which are those of leader election.
package lane

import (
	"context"
	"net/http"
	"sync"
)

// A Lane is a connection of its own to a client's server. A request on it is
// exempt from the client's rate limit and from its Gate.
type Lane struct {
	// Replacement says that an earlier lane has not answered in time.
	Replacement bool

	life context.Context
	end  context.CancelFunc

	mu        sync.Mutex // guards what follows
	settings  any
	transport *http.Transport
}

// New returns a lane that connects at its first request. It must be closed.
func New() *Lane {
	l := &Lane{}
	l.life, l.end = context.WithCancel(context.Background())
	return l
}

// Close closes the lane's connections.
func (l *Lane) Close() { l.end() }

type contextKey struct{}

// Carry returns a context whose requests take the lane.
func (l *Lane) Carry(ctx context.Context) context.Context {
	return context.WithValue(ctx, contextKey{}, l)
}

// Of returns the lane of a request's context, or nil.
func Of(ctx context.Context) *Lane {
	l, _ := ctx.Value(contextKey{}).(*Lane)
	return l
}

// Transport returns the lane's connections. It calls open at first and whenever
// settings, which must be comparable, has changed. What open makes must close its
// connections when life ends.
func (l *Lane) Transport(settings any, open func(life context.Context) *http.Transport) *http.Transport {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.transport == nil || l.settings != settings {
		l.settings, l.transport = settings, open(l.life)
	}
	return l.transport
}

package listwatch

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/kubeskiff/skiff/internal/transport/failure"
)

const (
	maxOpenings = 32
	// maxTurn keeps requests that hang from holding up the others.
	maxTurn = time.Second
)

// Gate paces the requests of mirrors that start, or lose their connections, all at
// once. Unpaced, each would dial a connection of its own. The zero value is ready
// to use, and a nil Gate is always open.
type Gate struct {
	once  sync.Once
	turns chan struct{}
}

// Enter waits for a turn, which ends when leave is called with the request's
// outcome. One that got no answer lasts its whole time, which spaces out the dials
// in an outage.
func (g *Gate) Enter(ctx context.Context) (leave func(error), _ error) {
	if g == nil {
		return func(error) {}, nil
	}
	g.once.Do(func() { g.turns = make(chan struct{}, maxOpenings) })
	select {
	case g.turns <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	timer := time.AfterFunc(maxTurn, func() { <-g.turns })
	return func(err error) {
		answered := err == nil || failure.Code(err) != 0 || errors.Is(err, context.Canceled)
		if answered && timer.Stop() {
			<-g.turns
		}
	}, nil
}

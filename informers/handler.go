package informers

import (
	"context"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/clientset/typed"
)

// Handler is a subscriber in the form of callbacks, any of which may be nil.
// They are called one at a time, and each object is the callback's own copy.
type Handler[T typed.Object] struct {
	OnAdd    func(obj T)
	OnUpdate func(old, obj T)
	OnDelete func(obj T)
	// OnEvent gets every event, before the others and with nothing decoded.
	OnEvent func(Event[T])
}

// AddHandler runs a loop over [Informer.Events] in a goroutine of its own, until
// ctx ends or the informer stops.
func (inf *Informer[T]) AddHandler(ctx context.Context, h Handler[T]) *Registration {
	s := subscribe(ctx, inf.cache())
	running, ended := context.WithCancelCause(context.Background())
	go inf.deliver(s, func(event Event[T], err error) bool {
		if err == nil && h.OnEvent != nil {
			h.OnEvent(event)
		}
		switch {
		case err != nil:
			ended(err)
		case event.Type == watch.Added && h.OnAdd != nil:
			h.OnAdd(event.Object())
		case event.Type == watch.Modified && h.OnUpdate != nil:
			h.OnUpdate(event.Old(), event.Object())
		case event.Type == watch.Deleted && h.OnDelete != nil:
			h.OnDelete(event.Object())
		}
		return true
	})
	return &Registration{s, running}
}

// Registration is a handler that has been added.
type Registration struct {
	subscriber *subscriber
	running    context.Context
}

// WaitSynced returns once the handler has returned from the add of every
// object that was there at the start, or with the reason why it never will.
func (r *Registration) WaitSynced(ctx context.Context) error {
	select {
	case <-r.subscriber.caughtUp:
	case <-r.running.Done():
	case <-ctx.Done():
	}
	switch {
	case isClosed(r.subscriber.caughtUp):
		return nil
	case ctx.Err() != nil:
		return r.subscriber.cache.ExplainWait("reach a handler", context.Cause(ctx))
	}
	return context.Cause(r.running)
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

// Resync shows the handler every object again, as an update to the same
// version, after the changes that already wait. It asks nothing of the server.
func (r *Registration) Resync() { r.subscriber.queue.Resync() }

// Done is closed when the handler has ended and none of its callbacks is running.
func (r *Registration) Done() <-chan struct{} { return r.running.Done() }

// Backlog counts the changes that the handler has yet to be called for.
func (r *Registration) Backlog() int { return r.subscriber.queue.Backlog() }

package typed

import (
	"context"
	"errors"
	"iter"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/listwatch"
	"github.com/kubeskiff/skiff/internal/verbs"
	"github.com/kubeskiff/skiff/rest"
)

// Watcher is the part of a client that follows changes.
type Watcher[T Object] Endpoint

// Watch starts a watch, which is open on the server when Watch returns. Without
// a ResourceVersion it begins with an ADDED event for each object that exists.
// It reconnects by itself, until ctx ends, it is closed or TimeoutSeconds pass.
func (c Watcher[T]) Watch(ctx context.Context, opts rest.ListOptions) (*Watch[T], error) {
	s, err := openStream(ctx, c.e, opts)
	if err != nil {
		return nil, err
	}
	return &Watch[T]{s}, nil
}

// WaitFor returns the named object as soon as done accepts it, or fails when
// done does. It waits for an object that does not exist. If ctx ends first, the
// error says what was last seen.
func (c Watcher[T]) WaitFor(ctx context.Context, name string, done func(T) (bool, error)) (T, error) {
	return as[T](listwatch.WaitFor(ctx, c.e, name, func(obj codec.Object) (bool, error) { return done(obj.(T)) }))
}

// WaitGone returns once the object with this name and UID no longer exists,
// even if another has taken its name. An empty UID stands for any.
func (c Watcher[T]) WaitGone(ctx context.Context, name string, uid types.UID) error {
	return listwatch.WaitGone(ctx, c.e, name, uid)
}

// Collection returns what the client lists and watches. It is how package
// informers takes any client.
func (c Watcher[T]) Collection() Collection[T] {
	return Collection[T]{Client: c.e.Client, Resource: Resource(c.e.Resource), Namespace: c.e.Namespace}
}

// Collection is the objects of one resource, in one namespace or all.
type Collection[T Object] struct {
	Client    *rest.Client
	Resource  Resource
	Namespace string
	// Prototype gives the objects' Go type when T is an interface.
	Prototype T
}

// Collection returns c, so that it can be passed wherever a client can.
func (c Collection[T]) Collection() Collection[T] { return c }

// Event is a change to an object.
type Event[T Object] struct {
	// Type is Added, Modified or Deleted, or Bookmark if those were asked for.
	Type watch.EventType
	// Object is the new state, or the last one before a delete.
	Object T
}

// Watch is a stream of changes. Close it, or end its context, when done.
type Watch[T Object] struct{ stream *stream }

// Events yields each change in order. A later loop goes on where the one
// before it stopped.
//
// An object that does not decode is yielded as an error, and the sequence goes
// on. Any other error ends it: the context's cause, a lasting refusal, or, if
// the server no longer has the changes to resume from, an error that satisfies
// apierrors.IsResourceExpired. After Close or TimeoutSeconds it just ends.
func (w *Watch[T]) Events() iter.Seq2[Event[T], error] {
	return func(yield func(Event[T], error) bool) {
		for {
			eventType, obj, ok, err := w.stream.next()
			typed, _ := obj.(T)
			if !ok || !yield(Event[T]{eventType, typed}, err) {
				return
			}
		}
	}
}

// Close ends the watch. It may be called from any goroutine, more than once.
func (w *Watch[T]) Close() { w.stream.stop(errWatchClosed) }

var errWatchClosed = errors.New("the watch is closed")

// stream is the part of a Watch that does not depend on its type.
type stream struct {
	endpoint  *verbs.Endpoint
	ctx       context.Context
	stop      context.CancelCauseFunc
	bookmarks bool

	mu    sync.Mutex // guards the rest; held while waiting for an event
	watch *listwatch.Watch
	ended bool
}

func openStream(ctx context.Context, e *verbs.Endpoint, opts rest.ListOptions) (*stream, error) {
	ctx, stop := context.WithCancelCause(ctx)
	w, err := listwatch.Open(ctx, e, opts)
	if err != nil {
		stop(nil)
		return nil, err
	}
	s := &stream{endpoint: e, ctx: ctx, stop: stop, watch: w, bookmarks: opts.AllowWatchBookmarks}
	context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		w.Close()
	})
	return s, nil
}

func (s *stream) next() (_ watch.EventType, _ codec.Object, ok bool, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for !s.ended {
		event, err := s.watch.Next()
		if s.ctx.Err() != nil { // events already received do not outlast Close
			err = s.endpoint.Explain("watch", "", context.Cause(s.ctx))
		}
		switch {
		case err != nil:
			s.ended = true
			s.stop(err)
			return "", nil, !errors.Is(err, errWatchClosed) && !errors.Is(err, listwatch.ErrTimeUp), err
		case event.Type == watch.Bookmark && !s.bookmarks:
			continue
		}
		obj, err := listwatch.DecodeEvent(s.endpoint, event)
		return event.Type, obj, true, s.endpoint.Explain("watch", "", err)
	}
	return "", nil, false, nil
}

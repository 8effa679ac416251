package listwatch

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/internal/verbs"
	"github.com/kubeskiff/skiff/rest"
)

// WaitFor returns the named object once done accepts it. It waits for an
// object that does not exist yet, or no longer does.
func WaitFor(ctx context.Context, e *verbs.Endpoint, name string, done func(codec.Object) (bool, error)) (codec.Object, error) {
	obj, err := await(ctx, e, name, func(obj codec.Object) (bool, error) {
		if obj == nil {
			return false, nil
		}
		return done(obj)
	})
	return obj, e.Explain("wait for", name, err)
}

// Follow is [WaitFor], but shows done a nil for an object that does not exist.
func Follow(ctx context.Context, e *verbs.Endpoint, name string, done func(codec.Object) (bool, error)) error {
	_, err := await(ctx, e, name, done)
	return err
}

// WaitGone returns once no object has the name, or, given a UID, once the one
// that has it is another.
func WaitGone(ctx context.Context, e *verbs.Endpoint, name string, uid types.UID) error {
	_, err := await(ctx, e, name, func(obj codec.Object) (bool, error) {
		return obj == nil || uid != "" && obj.GetUID() != uid, nil
	})
	if uid != "" && errors.Is(err, rest.ErrNotServed) && resourceRemoved(ctx, e) {
		return nil // the object was served once, and has gone with its CRD
	}
	return e.Explain("wait for the end of", name, err)
}

// await shows done each state of the named object, nil meaning absent.
func await(ctx context.Context, e *verbs.Endpoint, name string, done func(codec.Object) (bool, error)) (codec.Object, error) {
	if _, err := e.ObjectPath(name); err != nil {
		return nil, err
	}
	w := &waiter{endpoint: e, name: name, done: done}
	ctx, w.stop = context.WithCancelCause(ctx)
	defer w.stop(nil)

	mirror := Mirror{Endpoint: e, Options: rest.ListOptions{FieldSelector: verbs.WithName("", name)}, Sink: w}
	err := mirror.Run(ctx)
	switch {
	case w.finished && w.err != nil:
		return nil, w.err
	case w.finished:
		return w.object, nil
	case w.trouble != nil:
		return nil, fmt.Errorf("%w; %s; since then: %w", err, w.lastSeen(), w.trouble)
	}
	return nil, fmt.Errorf("%w; %s", err, w.lastSeen())
}

// waiter is a Sink for one object.
type waiter struct {
	endpoint *verbs.Endpoint
	name     string
	done     func(codec.Object) (bool, error)
	stop     context.CancelCauseFunc

	listed   codec.Object // in the snapshot under way
	object   codec.Object
	synced   bool
	trouble  error
	refusals failure.Refusals
	finished bool
	err      error
}

func (w *waiter) Begin()          { w.listed = nil }
func (w *waiter) Flush()          {}
func (w *waiter) FellBack(error)  {}
func (w *waiter) Commit(_ string) { w.see(w.listed) }

func (w *waiter) Add(event Event) {
	if event.Name == w.name {
		w.listed = w.decode(event)
	}
}

func (w *waiter) Apply(event Event) {
	switch {
	case event.Name != w.name:
	case event.Type == watch.Deleted:
		w.see(nil)
	default:
		w.see(w.decode(event))
	}
}

func (w *waiter) Report(err error) {
	w.trouble = err
	if w.refusals.Final(err) || failure.Permanent(err) && !w.synced {
		w.finish(err)
	}
}

func (w *waiter) decode(event Event) codec.Object {
	obj, err := DecodeEvent(w.endpoint, event)
	if err != nil {
		w.finish(err)
	}
	return obj
}

func (w *waiter) see(obj codec.Object) {
	if w.finished {
		return
	}
	w.object, w.synced = obj, true
	if ok, err := w.done(obj); ok || err != nil {
		w.finish(err)
	}
}

func (w *waiter) finish(err error) {
	if !w.finished {
		w.finished, w.err = true, err
		w.stop(nil)
	}
}

// lastSeen describes the object by its status and its deletion, which are what
// callers wait on and, unlike the rest of it, hold no secrets.
func (w *waiter) lastSeen() string {
	const maxStatus = 1000
	switch {
	case !w.synced:
		return "the object was never read"
	case w.object == nil:
		return "when last seen, the object did not exist"
	}
	seen := "last seen at resourceVersion " + w.object.GetResourceVersion()
	if w.object.GetDeletionTimestamp() != nil {
		seen += ", being deleted"
	}
	if finalizers := w.object.GetFinalizers(); len(finalizers) > 0 {
		seen += fmt.Sprintf(", with finalizers %q", finalizers)
	}
	var parts struct {
		Status jsontext.Value `json:"status"`
	}
	if data, err := codec.MarshalJSON(w.object); err == nil && codec.UnmarshalJSON(data, &parts) == nil && len(parts.Status) > 0 {
		seen += fmt.Sprintf(", with status %.*s", maxStatus, []byte(parts.Status))
	}
	return seen
}

package listwatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/transport/sealed"
	"github.com/kubeskiff/skiff/internal/verbs"
	"github.com/kubeskiff/skiff/rest"
)

// maxSilence is how long a watch may deliver nothing before it is suspect. Most
// get a bookmark every minute, and HTTP/1.1 has no other sign of life.
const maxSilence = 2 * time.Minute

var errSilent = errors.New("the watch fell silent")

// Event is one watch event. Its Object is valid until the next is read.
type Event struct {
	Type   watch.EventType
	Object codec.Wire
	codec.Meta
	// Decoded is the object, where decoding was the cheapest way to check it.
	Decoded codec.Object
	// Err is set when the object is known to be faulty. The Identity then holds
	// whatever could be read.
	Err error
}

func newEvent(e *verbs.Endpoint, eventType watch.EventType, w codec.Wire) Event {
	event := Event{Type: eventType, Object: w}
	if !w.Protobuf && !e.Type.Unstructured() {
		event.Decoded, event.Err = e.Decode(w)
	}
	if event.Decoded != nil {
		event.Meta = codec.MetaOf(event.Decoded)
	} else {
		meta, err := w.Meta()
		event.Meta, event.Err = meta, cmp.Or(event.Err, err)
	}
	if event.Err == nil && event.Name == "" && eventType != watch.Bookmark {
		event.Err = verbs.ErrNameless
	}
	return event
}

// DecodeEvent returns the caller's own copy of an event's object.
func DecodeEvent(e *verbs.Endpoint, event Event) (obj codec.Object, err error) {
	if obj, err = event.Decoded, event.Err; obj == nil && err == nil {
		obj, err = e.Decode(event.Object)
	}
	if err != nil {
		return nil, verbs.Undecodable(event.Identity, err)
	}
	return obj, nil
}

// connection is one watch request.
type connection struct {
	endpoint *verbs.Endpoint
	ctx      context.Context
	cancel   context.CancelCauseFunc
	body     io.ReadCloser
	read     codec.EventReader
	// patience is how long one read may block. Time that the consumer takes
	// between reads does not count.
	patience time.Duration
	watchdog *time.Timer
	flush    func() // if set, is called before each read, and on closing

	// keep, if set, is asked whether to go on with a connection that has fallen silent.
	keep  atomic.Pointer[func() bool]
	reads atomic.Uint64 // that have ended
}

func connect(ctx context.Context, e *verbs.Endpoint, opts rest.ListOptions, gate *Gate, attempts verbs.Attempts) (*connection, error) {
	leave, err := gate.Enter(ctx)
	if err != nil {
		return nil, err
	}
	c := &connection{endpoint: e, patience: maxSilence}
	c.ctx, c.cancel = context.WithCancelCause(ctx)
	c.watchdog = time.AfterFunc(maxSilence, c.fellSilent)
	defer c.watchdog.Stop()
	resp, err := e.OpenWatch(c.ctx, opts, attempts)
	leave(err)
	if err != nil {
		c.cancel(nil)
		return nil, err
	}
	c.body = resp.Body
	if c.read, err = codec.NewEventReader(resp.Header.Get("Content-Type"), c, sealed.Of(e.Client).MaxObjectBytes); err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// fellSilent runs beside a read that has blocked for too long.
func (c *connection) fellSilent() {
	read, keep := c.reads.Load(), c.keep.Load()
	switch kept := keep != nil && (*keep)(); {
	case c.reads.Load() != read: // it has spoken meanwhile
	case kept:
		c.watchdog.Reset(maxSilence)
	default:
		c.cancel(errSilent)
	}
}

// Read reads the body under the watchdog.
func (c *connection) Read(p []byte) (int, error) {
	if c.flush != nil {
		c.flush()
	}
	c.watchdog.Reset(c.patience)
	n, err := c.body.Read(p)
	c.reads.Add(1)
	c.watchdog.Stop()
	if err != nil && c.ctx.Err() != nil {
		err = context.Cause(c.ctx)
	}
	return n, err
}

// next returns the next event. An ERROR event is returned as its error, and a
// watch that the server ended in good order as io.EOF.
func (c *connection) next() (Event, error) {
	eventType, w, err := c.read()
	switch {
	case err != nil:
		return Event{}, err
	case eventType != watch.Error:
		return newEvent(c.endpoint, eventType, w), nil
	}
	if err := w.StatusError(); err != nil {
		return Event{}, err
	}
	return Event{}, fmt.Errorf("%w: an ERROR event holds no error", codec.ErrCorrupt)
}

func (c *connection) close() {
	if c.flush != nil {
		c.flush()
	}
	c.cancel(nil)
	_ = c.body.Close()
}

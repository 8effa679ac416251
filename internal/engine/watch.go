package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/rest"
)

// A connection that lasts for healthyAge was healthy, even if it carried nothing.
const healthyAge = 10 * time.Second

// Watch is the resume loop behind Watch, WaitFor and informers: a stream of
// events that outlives its connections.
type Watch struct {
	endpoint *Endpoint
	ctx      context.Context
	opts     rest.ListOptions
	deadline time.Time // from TimeoutSeconds, if that is set

	conn     *connection // nil between connections
	opened   time.Time
	version  string // to resume from
	moved    bool   // this connection has advanced the version
	pacer    pacer
	refusals Refusals

	// A watch without a version begins with the objects that exist, in no order
	// of version and with no mark at their end. While they may still be coming,
	// initial holds those seen, and missed those that a break cut off.
	initial map[types.UID]bool
	missed  []Event

	// report, if set, hears of each break and each recovery. Its owner then
	// decides when to give up, by ending ctx.
	report func(error)
}

// Watch opens a watch. It is open on the server when Watch returns.
func (e *Endpoint) Watch(ctx context.Context, opts rest.ListOptions) (*Watch, error) {
	conn, err := e.connect(ctx, opts, maxSilence)
	if err != nil {
		return nil, e.Explain("watch", "", err)
	}
	w := e.resume(ctx, opts, conn, opts.ResourceVersion)
	unversioned := opts.ResourceVersion == "" || opts.ResourceVersion == "0"
	if asked := opts.SendInitialEvents; asked != nil && *asked || asked == nil && unversioned {
		w.initial, w.version = map[types.UID]bool{}, ""
	}
	if opts.TimeoutSeconds != nil && *opts.TimeoutSeconds > 0 {
		w.deadline = time.Now().Add(time.Duration(*opts.TimeoutSeconds) * time.Second)
	}
	return w, nil
}

func (e *Endpoint) resume(ctx context.Context, opts rest.ListOptions, conn *connection, version string) *Watch {
	return &Watch{endpoint: e, ctx: ctx, opts: opts, conn: conn, opened: time.Now(), version: version, pacer: newPacer()}
}

// Next returns the next event, bookmarks included. Any error ends the watch.
func (w *Watch) Next() (Event, error) {
	for {
		if len(w.missed) > 0 {
			event := w.missed[0]
			w.missed = w.missed[1:]
			return event, nil
		}
		var cause error
		if w.conn != nil {
			event, err := w.conn.next()
			if err == nil {
				w.advance(event)
				return event, nil
			}
			w.conn.close()
			w.conn, cause = nil, err
		}
		if err := w.reconnect(cause); err != nil {
			return Event{}, w.endpoint.Explain("watch", "", err)
		}
	}
}

// Close frees the connection. It must not run beside Next: end ctx to stop that.
func (w *Watch) Close() {
	if w.conn != nil {
		w.conn.close()
		w.conn = nil
	}
}

func (w *Watch) advance(event Event) {
	if event.Type != watch.Added {
		w.initial = nil
	}
	if w.initial != nil {
		w.initial[event.UID] = true
		if order, ok := Compare(event.Version, w.version); ok && order < 0 {
			return
		}
	}
	if event.Version != "" && event.Version != w.version {
		w.version, w.moved = event.Version, true
	}
}

// ErrTimeUp is the orderly end of a watch whose TimeoutSeconds have passed.
var ErrTimeUp = errors.New("the watch has run its time")

// reconnect opens the next connection, after the last one ended with cause or,
// if that is nil, when there was none.
func (w *Watch) reconnect(cause error) error {
	orderly := errors.Is(cause, io.EOF)
	prompt := cause == nil
	if w.moved || time.Since(w.opened) > healthyAge {
		w.pacer.reset()
		prompt = prompt || orderly || errors.Is(cause, errSilent)
	}
	for {
		switch {
		case w.ctx.Err() != nil:
			return context.Cause(w.ctx)
		case !w.deadline.IsZero() && time.Until(w.deadline) < time.Second/2 && orderly:
			return ErrTimeUp
		case !w.deadline.IsZero() && time.Until(w.deadline) <= 0,
			lostHistory(cause), unreadable(cause), errors.Is(cause, rest.ErrClosed),
			w.report == nil && w.refusals.Final(cause):
			return cause
		}
		if !prompt {
			if w.report != nil && !orderly {
				w.report(w.endpoint.Explain("watch", "", cause))
			}
			if err := w.pacer.wait(w.ctx, cause); err != nil {
				return err
			}
		}
		// A cache must notice a restore even behind a load balancer that hides the restart.
		suspect := cause != nil && (!orderly || w.report != nil)
		if cause = w.open(suspect); cause == nil {
			return nil
		}
		orderly, prompt = false, false
	}
}

func (w *Watch) open(suspect bool) error {
	opts := w.opts
	if w.version != "" {
		opts.ResourceVersion, opts.ResourceVersionMatch, opts.SendInitialEvents = w.version, "", nil
		opts.Limit, opts.Continue = 0, ""
	}
	if !w.deadline.IsZero() {
		opts.TimeoutSeconds = new(max(int64(time.Until(w.deadline).Round(time.Second)/time.Second), 1))
	}
	conn, err := w.endpoint.connect(w.ctx, opts, maxSilence)
	if err != nil {
		return err
	}
	if suspect && w.version != "" {
		if err := errors.Join(w.checkServerVersion(), w.findMissed()); err != nil {
			conn.close()
			return err
		}
	}
	if w.version != "" {
		w.initial = nil
	}
	w.conn, w.opened, w.moved = conn, time.Now(), false
	if w.report != nil {
		w.report(nil)
	}
	return nil
}

// checkServerVersion notices a server that has gone back in time, as after a
// restore. A watch from a version that it has not reached would be silent.
func (w *Watch) checkServerVersion() error {
	opts := rest.ListOptions{FieldSelector: w.opts.FieldSelector, Limit: 1}
	list, err := w.endpoint.page(w.ctx, opts, func(codec.Wire) error { return nil })
	if Refused(err) || unreadable(err) {
		return nil // being allowed to watch does not mean being allowed to list
	}
	if order, ok := Compare(list.ResourceVersion, w.version); ok && order < 0 {
		return apierrors.NewResourceExpired(fmt.Sprintf("the server has gone back from resourceVersion %s to %s", w.version, list.ResourceVersion))
	}
	return err
}

// findMissed lists the initial objects that a break cut off. Those that have
// changed since the watch's version come from the new connection.
func (w *Watch) findMissed() error {
	if w.initial == nil {
		return nil
	}
	var missed []Event
	opts := rest.ListOptions{
		LabelSelector: w.opts.LabelSelector, FieldSelector: w.opts.FieldSelector, ShardSelector: w.opts.ShardSelector, Limit: pageSize,
	}
	_, err := w.endpoint.collect(w.ctx, opts, func() { missed = nil }, func(item codec.Wire) error {
		event := w.endpoint.newEvent(watch.Added, item)
		if order, _ := Compare(event.Version, w.version); order <= 0 && !w.initial[event.UID] {
			event.Object.Data = append([]byte(nil), item.Data...)
			missed = append(missed, event)
		}
		return nil
	})
	if err == nil {
		w.missed, w.initial = missed, nil
	}
	return err
}

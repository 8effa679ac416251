package listwatch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/internal/verbs"
	"github.com/kubeskiff/skiff/rest"
)

const (
	// A connection that lasts for healthyAge was healthy, even if it carried nothing.
	healthyAge = 10 * time.Second
	// After maxRebuffed of answers that are all errors, the version is given up.
	maxRebuffed = 30 * time.Second
	// This many connections in a row that end at once, with nothing, are a failure.
	maxFruitless = 3
)

var (
	// ErrTimeUp is the orderly end of a watch whose TimeoutSeconds have passed.
	ErrTimeUp = errors.New("the watch has run its time")

	errFruitless = errors.New("the server ends each watch as soon as it opens")
)

// Watch is the resume loop behind Watch, WaitFor and informers: a stream of
// events that outlives its connections.
type Watch struct {
	endpoint *verbs.Endpoint
	ctx      context.Context
	opts     rest.ListOptions
	deadline time.Time // from TimeoutSeconds, if that is set

	conn    *connection // nil between connections
	opened  time.Time
	version string // to resume from
	moved   bool   // this connection has advanced the version
	prelude prelude

	// What has gone wrong since the last healthy connection.
	pacer     pacer
	refusals  failure.Refusals
	rebuffed  time.Time
	fruitless int

	// report, if set, hears of each break and each recovery. Its owner then
	// decides when a refusal is final, by ending ctx.
	report func(error)
	// flush, if set, is called when the events that have arrived run out.
	flush func()
}

// Open starts a watch, which is open on the server when it returns.
func Open(ctx context.Context, e *verbs.Endpoint, opts rest.ListOptions) (_ *Watch, err error) {
	w := resume(ctx, e, opts, nil, opts.ResourceVersion)
	unversioned := opts.ResourceVersion == "" || opts.ResourceVersion == "0"
	switch asked := opts.SendInitialEvents; {
	case asked == nil && unversioned, asked != nil && *asked:
		w.version, w.prelude = "", newPrelude()
	case unversioned: // no event may come to tell where it started
		w.version, err = w.serverVersion()
	}
	if err == nil {
		w.conn, err = connect(ctx, e, opts, maxSilence, verbs.WithRetries)
	}
	if err != nil {
		return nil, e.Explain("watch", "", err)
	}
	if opts.TimeoutSeconds != nil && *opts.TimeoutSeconds > 0 {
		w.deadline = time.Now().Add(time.Duration(*opts.TimeoutSeconds) * time.Second)
	}
	return w, nil
}

func resume(ctx context.Context, e *verbs.Endpoint, opts rest.ListOptions, conn *connection, version string) *Watch {
	return &Watch{endpoint: e, ctx: ctx, opts: opts, conn: conn, opened: time.Now(), version: version, pacer: newPacer()}
}

// Next returns the next event, bookmarks included. Any error ends the watch.
func (w *Watch) Next() (Event, error) {
	for {
		if event, ok := w.prelude.nextMissed(); ok {
			return event, nil
		}
		var cause error
		if w.conn != nil {
			asked := time.Now()
			w.conn.flush = w.flush
			event, err := w.conn.next()
			if err == nil {
				w.advance(&event)
				return event, nil
			}
			if errors.Is(err, io.EOF) {
				w.prelude.streamEnded(time.Since(asked))
			}
			w.Close()
			cause = err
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

func (w *Watch) advance(event *Event) {
	if w.prelude.note(event) {
		if order, ok := Compare(event.Version, w.version); ok && order < 0 {
			return
		}
	}
	if event.Version != "" && event.Version != w.version {
		w.version, w.moved = event.Version, true
	}
	if w.fruitless >= maxFruitless && w.moved {
		w.fruitless = 0
		w.tell(nil)
	}
}

func (w *Watch) tell(err error) {
	if w.report != nil {
		w.report(w.endpoint.Explain("watch", "", err))
	}
}

// reconnect opens the next connection, after the last one ended with cause or,
// if that is nil, when there was none.
func (w *Watch) reconnect(cause error) error {
	orderly, prompt := errors.Is(cause, io.EOF), cause == nil
	if w.moved || time.Since(w.opened) > healthyAge {
		w.pacer, w.refusals, w.rebuffed, w.fruitless = newPacer(), failure.Refusals{}, time.Time{}, 0
		prompt = prompt || orderly || errors.Is(cause, errSilent)
	} else if orderly || failure.Code(cause) != 0 {
		w.fruitless++
	}
	for {
		if err := w.final(cause, orderly); err != nil {
			return err
		}
		if !prompt {
			if !orderly {
				w.tell(cause)
			} else if w.fruitless >= maxFruitless {
				w.tell(errFruitless)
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

// final returns the error to end with, or nil if another attempt is worthwhile.
func (w *Watch) final(cause error, orderly bool) error {
	if !rebuffed(cause) {
		w.rebuffed = time.Time{}
	} else if w.rebuffed.IsZero() {
		w.rebuffed = time.Now()
	}
	timed := !w.deadline.IsZero()
	switch {
	case w.ctx.Err() != nil:
		return context.Cause(w.ctx)
	case timed && orderly && time.Until(w.deadline) < time.Second/2:
		return ErrTimeUp
	case timed && time.Until(w.deadline) <= 0,
		lostHistory(cause), failure.Unreadable(cause), errors.Is(cause, rest.ErrClosed),
		rebuffed(cause) && time.Since(w.rebuffed) > maxRebuffed,
		w.report == nil && w.refusals.Final(cause):
		return cause
	}
	return nil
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
	conn, err := connect(w.ctx, w.endpoint, opts, maxSilence, verbs.Once)
	if err != nil {
		return err
	}
	if suspect && w.version != "" {
		err = w.checkServerVersion()
	}
	if err == nil && w.version != "" {
		err = w.findMissed()
	}
	if err != nil {
		conn.close()
		return err
	}
	w.conn, w.opened, w.moved = conn, time.Now(), false
	if w.fruitless < maxFruitless {
		w.tell(nil)
	}
	return nil
}

// checkServerVersion notices a server that has gone back in time, as after a
// restore. A watch from a version that it has not reached would be silent.
func (w *Watch) checkServerVersion() error {
	version, err := w.serverVersion()
	if order, ok := Compare(version, w.version); ok && order < 0 {
		return apierrors.NewResourceExpired(fmt.Sprintf("the server has gone back from resourceVersion %s to %s", w.version, version))
	}
	return err
}

// serverVersion returns the latest version, or "" to a client that may watch
// but not list.
func (w *Watch) serverVersion() (string, error) {
	opts := rest.ListOptions{FieldSelector: w.opts.FieldSelector, Limit: 1} // a role may depend on the selector
	list, err := w.endpoint.Page(w.ctx, opts, func(codec.Wire) error { return nil })
	if failure.Refused(err) || failure.Unreadable(err) {
		return "", nil
	}
	return list.ResourceVersion, err
}

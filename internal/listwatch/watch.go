package listwatch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/internal/verbs"
	"github.com/kubeskiff/skiff/rest"
)

const (
	// A connection that lasts for healthyAge was healthy, even if it carried nothing.
	healthyAge = 10 * time.Second
	// After maxErrorReplies of answers that are all errors, the version is given up.
	maxErrorReplies = 30 * time.Second
	// This many connections in a row that end at once, with nothing, are a failure.
	maxEmpty = 3
)

var (
	// ErrTimeUp is the orderly end of a watch whose TimeoutSeconds have passed.
	ErrTimeUp = errors.New("the watch has run its time")

	errEmpty = errors.New("the server ends each watch as soon as it opens")
)

// Watch is the resume loop behind Watch, WaitFor and informers: a stream of
// events that outlives its connections.
type Watch struct {
	endpoint *verbs.Endpoint
	ctx      context.Context
	opts     rest.ListOptions
	deadline time.Time // from TimeoutSeconds, if that is set

	conn      *connection // nil between connections
	connected bool        // there has been a connection
	opened    time.Time
	gate      *Gate
	version   string // to resume from
	moved     bool   // this connection has advanced the version
	prelude   prelude
	silence   silence

	// What has gone wrong since the last healthy connection.
	pacer        pacer
	refusals     failure.Refusals
	failingSince time.Time
	empty        int // connections that ended at once

	// report, if set, hears of each break and each recovery. Its owner takes a new
	// list when the watch ends.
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
		w.version, err = LatestVersion(w.ctx, w.endpoint, w.opts.FieldSelector)
	}
	if err == nil {
		w.conn, err = connect(ctx, e, w.lasting(opts), nil, verbs.WithRetries)
		w.connected = true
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
	return &Watch{endpoint: e, ctx: ctx, opts: opts, conn: conn, connected: conn != nil, opened: time.Now(), version: version, pacer: newPacer()}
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
			w.attend()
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
	if w.empty >= maxEmpty && w.moved {
		w.empty = 0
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
		w.pacer, w.refusals, w.failingSince, w.empty = newPacer(), failure.Refusals{}, time.Time{}, 0
		prompt = prompt || orderly || errors.Is(cause, errSilent)
	} else if orderly || failure.Code(cause) != 0 {
		w.empty++
	}
	for {
		if err := w.final(cause, orderly); err != nil {
			return err
		}
		if !prompt {
			if !orderly {
				w.tell(cause)
			} else if w.empty >= maxEmpty {
				w.tell(errEmpty)
			}
			if err := w.pacer.wait(w.ctx, cause); err != nil {
				return err
			}
		}
		// A cache must notice a restore even behind a load balancer that hides the restart.
		suspect := cause != nil && (!orderly || w.report != nil)
		cause = w.open(suspect)
		if cause == nil {
			return nil
		}
		orderly, prompt = false, false
	}
}

// final returns the error to end with, or nil if another attempt is worthwhile.
func (w *Watch) final(cause error, orderly bool) error {
	if !isErrorReply(cause) {
		w.failingSince = time.Time{}
	} else if w.failingSince.IsZero() {
		w.failingSince = time.Now()
	}
	timed := !w.deadline.IsZero()
	switch {
	case w.ctx.Err() != nil:
		return context.Cause(w.ctx)
	case timed && orderly && time.Until(w.deadline) < time.Second/2:
		return ErrTimeUp
	case timed && time.Until(w.deadline) <= 0,
		lostHistory(cause), failure.Unreadable(cause), errors.Is(cause, rest.ErrClosed),
		isErrorReply(cause) && time.Since(w.failingSince) > maxErrorReplies,
		w.refusals.Final(cause),
		w.report != nil && w.cannotWatch(cause):
		return cause
	}
	return nil
}

// cannotWatch reports whether a refusal is sure to last, so that lists must do.
func (w *Watch) cannotWatch(cause error) bool {
	return apierrors.IsMethodNotSupported(cause) || apierrors.IsNotFound(cause) || !w.connected && failure.Refused(cause)
}

// from returns the options that resume from a version, if there is one.
func (w *Watch) from(version string) rest.ListOptions {
	opts := w.opts
	if version != "" {
		opts.ResourceVersion, opts.ResourceVersionMatch, opts.SendInitialEvents = version, "", nil
		opts.Limit, opts.Continue = 0, ""
	}
	return opts
}

// lasting keeps the server from ending a watch whose owner could not list anew. By
// default it would within the hour, when a quiet watch's version may be too old.
func (w *Watch) lasting(opts rest.ListOptions) rest.ListOptions {
	const year = 365 * 24 * 60 * 60
	if w.report == nil && (opts.TimeoutSeconds == nil || *opts.TimeoutSeconds == 0) {
		opts.TimeoutSeconds = new(int64(year))
	}
	return opts
}

func (w *Watch) open(suspect bool) error {
	opts := w.lasting(w.from(w.version))
	if !w.deadline.IsZero() {
		opts.TimeoutSeconds = new(max(int64(time.Until(w.deadline).Round(time.Second)/time.Second), 1))
	}
	conn, err := connect(w.ctx, w.endpoint, opts, w.gate, verbs.Once)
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
	w.conn, w.connected, w.opened, w.moved = conn, true, time.Now(), false
	if w.empty < maxEmpty {
		w.tell(nil)
	}
	return nil
}

// checkServerVersion notices a server that has gone back in time, as after a
// restore. A watch from a version that it has not reached would be silent.
func (w *Watch) checkServerVersion() error {
	version, err := LatestVersion(w.ctx, w.endpoint, w.opts.FieldSelector)
	if order, ok := Compare(version, w.version); ok && order < 0 {
		return apierrors.NewResourceExpired(fmt.Sprintf("the server has gone back from resourceVersion %s to %s", w.version, version))
	}
	return err
}

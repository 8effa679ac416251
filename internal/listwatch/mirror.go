package listwatch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/internal/verbs"
	"github.com/kubeskiff/skiff/rest"
)

// maxStall is how long a streaming list may go without an object before it is
// given up. A server that ignores the request for one never says so.
const maxStall = 10 * time.Second

// Sink keeps a copy of a collection. Mirror calls it from one goroutine.
type Sink interface {
	// Begin starts a snapshot, and drops one that was begun but not committed.
	Begin()
	// Add adds an object to the snapshot.
	Add(Event)
	// Commit makes the snapshot, taken at the given version, the whole truth.
	Commit(version string)
	// Apply applies a change or a bookmark that follows the snapshot.
	Apply(Event)
	// Flush comes after a run of commits and changes, before any wait for more.
	Flush()
	// Report tells of a failure that will be retried, or with nil, of its end.
	Report(error)
	// FellBack tells why a snapshot is taken in pages rather than streamed, or
	// with nil, that it was streamed.
	FellBack(error)
}

// Mirror keeps sink equal to the objects that opts selects, until ctx ends or
// the client is closed. It returns the cause.
func Mirror(ctx context.Context, e *verbs.Endpoint, opts rest.ListOptions, sink Sink) error {
	if _, err := e.CollectionPath(); err != nil {
		return e.Explain("list", "", err)
	}
	m := &mirror{endpoint: e, ctx: ctx, opts: opts, sink: sink, pacer: newPacer()}
	for next := state(m.stream); next != nil; {
		next = next()
	}
	return m.err
}

// A state does one step of a mirror's work and returns the next:
//
//	stream ──▶ follow ──▶ pause ──▶ stream
//	   └─▶ pages ─┘
type state func() state

type mirror struct {
	endpoint *verbs.Endpoint
	ctx      context.Context
	opts     rest.ListOptions
	sink     Sink
	pacer    pacer

	cannotStream bool
	conn         *connection // handed from stream to follow
	version      string      // of the last snapshot
	err          error       // why the last state failed
}

// stream takes a snapshot from the start of a watch. No version is asked for,
// so the read is consistent and a lagging replica cannot move the sink back.
func (m *mirror) stream() state {
	if m.cannotStream {
		return m.pages
	}
	opts := m.opts
	opts.SendInitialEvents, opts.ResourceVersionMatch = new(true), metav1.ResourceVersionMatchNotOlderThan
	m.sink.Begin()
	conn, err := connect(m.ctx, m.endpoint, opts, maxStall, verbs.Once)
	if err == nil {
		if err = m.readInitialEvents(conn); err == nil {
			conn.patience, m.conn = maxSilence, conn
			m.sink.FellBack(nil)
			return m.follow
		}
		conn.close()
	}

	switch code := failure.Code(err); {
	case m.ctx.Err() != nil, code == http.StatusTooManyRequests, conn == nil && unavailable(code), conn == nil && code == 0 && !failure.Unreadable(err):
		m.err = m.endpoint.Explain("list", "", err) // pages would fare no better
		return m.pause
	case code == http.StatusUnauthorized, code == http.StatusForbidden, code == http.StatusNotFound:
		return m.pages // which tells whether listing is refused too
	default:
		m.cannotStream = failure.Refused(err) || errors.Is(err, errNotStreaming)
		m.sink.FellBack(m.endpoint.Explain("stream a list of", "", err))
		return m.pages
	}
}

var errNotStreaming = errors.New("the server did not mark the end of the list")

func (m *mirror) readInitialEvents(conn *connection) error {
	progress := time.Now()
	for {
		event, err := conn.next()
		switch {
		case errors.Is(err, errSilent) || errors.Is(err, io.EOF):
			return fmt.Errorf("%w: %w", errNotStreaming, err)
		case err != nil:
			return err
		case event.Type == watch.Added:
			m.sink.Add(event)
			progress = time.Now()
		case event.Type == watch.Bookmark && endsInitialEvents(event):
			m.version = event.Version
			return nil
		case event.Type != watch.Bookmark || time.Since(progress) > maxStall:
			return errNotStreaming
		}
	}
}

func endsInitialEvents(bookmark Event) bool {
	meta, _ := bookmark.Object.ObjectMeta()
	return meta.Annotations[metav1.InitialEventsAnnotationKey] == "true"
}

// pages takes a snapshot with a consistent list.
func (m *mirror) pages() state {
	opts := m.opts
	opts.Limit = verbs.PageSize
	m.sink.Begin()
	list, err := m.endpoint.Collect(m.ctx, opts, m.sink.Begin, func(item codec.Wire) error {
		m.sink.Add(newEvent(m.endpoint, watch.Added, item))
		return nil
	})
	if err != nil {
		m.err = m.endpoint.Explain("list", "", err)
		return m.pause
	}
	m.version = list.ResourceVersion
	return m.follow
}

// follow commits the snapshot, and applies changes for as long as the watch
// can be resumed.
func (m *mirror) follow() state {
	m.sink.Commit(m.version)
	m.sink.Flush()
	m.sink.Report(nil)

	w := resume(m.ctx, m.endpoint, m.opts, m.conn, m.version)
	defer w.Close()
	m.conn, w.report, w.flush = nil, m.sink.Report, m.sink.Flush
	started := time.Now()
	for {
		event, err := w.Next()
		if err != nil {
			if time.Since(started) > healthyAge || w.version != m.version && !failure.Unreadable(err) {
				m.pacer = newPacer()
			}
			m.err = err
			return m.pause
		}
		m.sink.Apply(event)
	}
}

// pause reports the failure and backs off before the next snapshot.
func (m *mirror) pause() state {
	if errors.Is(m.err, rest.ErrClosed) {
		return nil
	}
	if m.ctx.Err() == nil {
		m.sink.Report(m.err)
	}
	if m.err = m.pacer.wait(m.ctx, m.err); m.err != nil {
		return nil
	}
	return m.stream
}

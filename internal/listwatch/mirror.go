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
	"github.com/kubeskiff/skiff/internal/transport/sealed"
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

// Mirror keeps a sink equal to the objects that its options select. It is a state
// machine:
//
//	stream ──▶ follow ──▶ pause ──▶ stream
//	   └─▶ pages ─┘
type Mirror struct {
	Endpoint *verbs.Endpoint
	Options  rest.ListOptions
	Sink     Sink
	Gate     *Gate // may be nil

	ctx          context.Context
	pacer        pacer
	cannotStream bool
	conn         *connection // handed from stream to follow
	version      string      // of the last snapshot
	err          error       // why the last state failed
}

// A state does one step of a mirror's work, and returns the next.
type state func() state

// Run mirrors until ctx ends or the client is closed, and returns the cause. It
// may be called again, and then begins with a new snapshot.
func (m *Mirror) Run(ctx context.Context) error {
	if _, err := m.Endpoint.CollectionPath(); err != nil {
		return m.Endpoint.Explain("list", "", err)
	}
	m.ctx, m.pacer = ctx, newPacer()
	for next := state(m.stream); next != nil; {
		next = next()
	}
	return m.err
}

// stream takes a snapshot from the start of a watch. No version is asked for,
// so the read is consistent and a lagging replica cannot move the sink back.
func (m *Mirror) stream() state {
	if m.cannotStream {
		return m.pages
	}
	opts := m.Options
	opts.SendInitialEvents, opts.ResourceVersionMatch = new(true), metav1.ResourceVersionMatchNotOlderThan
	m.Sink.Begin()
	conn, err := connect(m.ctx, m.Endpoint, opts, m.Gate, verbs.Once)
	if err == nil {
		conn.patience = maxStall
		if err = m.readInitialEvents(conn); err == nil {
			conn.patience, m.conn = maxSilence, conn
			m.Sink.FellBack(nil)
			return m.follow
		}
		conn.close()
	}

	switch code := failure.Code(err); {
	case m.ctx.Err() != nil, code == http.StatusTooManyRequests, conn == nil && unavailable(code), conn == nil && code == 0 && !failure.Unreadable(err):
		m.err = m.Endpoint.Explain("list", "", err) // pages would fare no better
		return m.pause
	case code == http.StatusUnauthorized, code == http.StatusForbidden, code == http.StatusNotFound:
		return m.pages // which tells whether listing is refused too
	default:
		m.cannotStream = failure.Refused(err) || errors.Is(err, errNotStreaming)
		m.Sink.FellBack(m.Endpoint.Explain("stream a list of", "", err))
		return m.pages
	}
}

var errNotStreaming = errors.New("the server did not mark the end of the list")

func (m *Mirror) readInitialEvents(conn *connection) error {
	lists := &sealed.Of(m.Endpoint.Client).StreamingLists
	lists.Add(1)
	defer lists.Add(-1)
	progress := time.Now()
	for {
		event, err := conn.next()
		switch {
		case errors.Is(err, errSilent) || errors.Is(err, io.EOF):
			return fmt.Errorf("%w: %w", errNotStreaming, err)
		case err != nil:
			return err
		case event.Type == watch.Added:
			m.Sink.Add(event)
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
func (m *Mirror) pages() state {
	opts := m.Options
	opts.Limit = verbs.PageSize
	m.Sink.Begin()
	leave, err := m.Gate.Enter(m.ctx)
	if err != nil {
		m.err = err
		return m.pause
	}
	list, err := m.Endpoint.Collect(m.ctx, opts, m.Sink.Begin, func(item codec.Wire) error {
		m.Sink.Add(newEvent(m.Endpoint, watch.Added, item))
		return nil
	})
	leave(err)
	if err != nil {
		m.err = m.Endpoint.Explain("list", "", err)
		return m.pause
	}
	m.version = list.ResourceVersion
	return m.follow
}

// follow commits the snapshot, and applies changes for as long as the watch
// can be resumed.
func (m *Mirror) follow() state {
	m.Sink.Commit(m.version)
	m.Sink.Flush()
	m.Sink.Report(nil)

	w := resume(m.ctx, m.Endpoint, m.Options, m.conn, m.version)
	defer w.Close()
	m.conn, w.gate, w.report, w.flush = nil, m.Gate, m.Sink.Report, m.Sink.Flush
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
		m.Sink.Apply(event)
	}
}

// pause reports the failure and backs off before the next snapshot.
func (m *Mirror) pause() state {
	if errors.Is(m.err, rest.ErrClosed) {
		return nil
	}
	if m.ctx.Err() == nil {
		m.Sink.Report(m.err)
	}
	m.err = m.pacer.wait(m.ctx, m.err)
	if m.err != nil {
		return nil
	}
	return m.stream
}

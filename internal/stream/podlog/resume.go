package podlog

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/internal/transport/backoff"
	"github.com/kubeskiff/skiff/rest"
)

// A resumer follows one run of a container across any number of replies.
type resumer struct {
	*log
	lines    *bufio.Reader
	position position
	allowed  int64 // what is left of LimitBytes

	stamp   time.Time // of the line being read; zero if it has none
	midLine bool
	ready   []byte // in lines' buffer
	ended   error  // why the reply did, once ready is delivered

	final bool // the reply was opened after the container had finished
	pause backoff.Backoff
}

// stamped returns the options that a resumer sends. It needs timestamps, and
// counts bytes by itself since the server would count those too.
func stamped(o rest.LogOptions) rest.LogOptions {
	o.Timestamps, o.LimitBytes = true, nil
	return o
}

func newResumer(l *log) *resumer {
	r := &resumer{log: l, lines: bufio.NewReaderSize(l.body, 32<<10), allowed: math.MaxInt64}
	r.pause = backoff.Backoff{First: 100 * time.Millisecond, Max: 5 * time.Second}
	if limit := l.options.LimitBytes; limit != nil {
		r.allowed = *limit
	}
	return r
}

// Read waits for one line, and adds those that have already arrived.
func (r *resumer) Read(p []byte) (n int, err error) {
	for r.err == nil && n < len(p) {
		switch {
		case r.allowed <= 0:
			r.err = r.finish(nil)
		case len(r.ready) > 0:
			copied := copy(p[n:], r.ready[:min(int64(len(r.ready)), r.allowed)])
			r.ready, r.allowed, n = r.ready[copied:], r.allowed-int64(copied), n+copied
		case n > 0 && !r.lineBuffered():
			return n, nil
		case r.ended != nil:
			if done, err := r.reopen(); done {
				r.err = r.finish(err)
			}
		default:
			r.readPiece()
		}
	}
	return n, r.err
}

func (r *resumer) lineBuffered() bool {
	buffered, _ := r.lines.Peek(r.lines.Buffered())
	return bytes.IndexByte(buffered, '\n') >= 0
}

// readPiece reads a line, or as much of it as the buffer or the reply holds.
func (r *resumer) readPiece() {
	piece, err := r.lines.ReadSlice('\n')
	full := errors.Is(err, bufio.ErrBufferFull)
	if !full {
		r.ended = err
	}
	hide := 0
	if !r.midLine {
		text, _, found := bytes.Cut(piece, []byte(" "))
		if !found && r.ended != nil {
			return // at most part of a timestamp
		}
		if r.stamp.UnmarshalText(text) != nil || !found {
			r.stamp = time.Time{}
		} else if !r.options.Timestamps {
			hide = len(text) + 1
		}
	}
	r.midLine = full
	if r.stamp.IsZero() {
		r.ready = piece // the node's own words, such as an error
	} else if r.ready = r.position.advance(r.stamp, piece[hide:]); len(r.ready) > 0 {
		r.pause.Reset()
	}
}

// reopen replaces a reply that has ended, unless the log is done.
func (r *resumer) reopen() (done bool, err error) {
	r.body.Close()
	clean := r.ended == io.EOF //nolint:errorlint // only a bare EOF is a clean end
	if clean && r.final {
		return true, nil
	}
	if !clean && r.ctx.Err() == nil {
		r.source.Warn("reopening an interrupted log", r.ended)
	}
	for {
		if err := r.pause.Wait(r.ctx); err != nil {
			return true, err
		}
		fate, err := r.fate(r.ctx)
		switch {
		case err != nil:
		case clean && (fate == gone || fate == hidden):
			return true, nil
		case fate == gone:
			return true, errors.Join(r.ended, errors.New("the pod is gone"))
		default:
			// Even a clean end may have come early, so a finished log is read once more.
			r.final = fate == finished || fate == restarted
			err = r.open(r.resumeOptions(fate))
		}
		switch {
		case err == nil:
			r.lines.Reset(r.body)
			r.position.rewind()
			r.ended, r.midLine = nil, false
			return false, nil
		case !isPermanent(err) && r.ctx.Err() == nil:
			r.source.Warn("cannot reopen the log yet", err)
		case clean && r.final && r.ctx.Err() == nil:
			return true, nil // the node has already discarded it
		default:
			return true, err
		}
	}
}

func (r *resumer) resumeOptions(fate fate) rest.LogOptions {
	o := stamped(r.options)
	o.Previous = o.Previous || fate == restarted
	since := func(t time.Time) { o.SinceTime, o.SinceSeconds = &metav1.Time{Time: t}, nil }
	switch {
	case r.position.delivered > 0:
		since(r.position.stamp.Add(-time.Second)) // lines are not quite in order
		o.TailLines = nil
	case o.TailLines != nil && *o.TailLines == 0:
		since(r.opened)
		o.TailLines = nil
	case o.SinceSeconds != nil:
		since(r.opened.Add(-time.Duration(*o.SinceSeconds) * time.Second))
	}
	return o
}

func isPermanent(err error) bool {
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		code := status.ErrStatus.Code
		return code < http.StatusInternalServerError && code != http.StatusTooManyRequests
	}
	return errors.Is(err, rest.ErrClosed)
}

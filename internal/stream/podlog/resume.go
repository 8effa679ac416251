package podlog

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/internal/transport/backoff"
	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/rest"
)

// bufferSize is the longest piece of a line that is handled at once.
const bufferSize = 32 << 10

// A resumer follows one run of a container across any number of replies.
//
// Text without a timestamp counts as part of the line before it. At the start of a
// reply it is the rest of a line that began before sinceTime. At the end it is the
// node's complaint about that reply, which may also be joined to an unfinished
// line. So such text is held until more of the log follows it, and what a reply
// ends with is delivered only if no later reply replaces it.
type resumer struct {
	*log
	lines    *bufio.Reader
	position position
	allowed  int64 // what is left of LimitBytes

	reply progress
	ready []byte // to deliver; usually in lines' buffer
	tail  []byte // what the last reply with any of the log in it ended with
	last  error  // the result of the Read that follows ready, once the log is done

	final  bool // the reply was opened after the container had finished
	wasCut bool // the reply before it broke off
	pause  backoff.Backoff
}

// progress is how far one reply has been read.
type progress struct {
	stamp     time.Time // of its latest line that has one
	unstamped bool      // the line being read has none
	midLine   bool
	held      []byte
	ended     error
}

func (p *progress) endedCleanly() bool {
	return p.ended == io.EOF //nolint:errorlint // only a bare EOF is a clean end
}

// stamped returns the options that a resumer sends. It needs timestamps, and
// counts bytes by itself since the server would count those too.
func stamped(o rest.LogOptions) rest.LogOptions {
	o.Timestamps = true
	if o.LimitBytes != nil && *o.LimitBytes > 0 { // any other is for the server to refuse
		o.LimitBytes = nil
	}
	return o
}

func openResumer(l *log) (*resumer, error) {
	var start position
	var err error
	if tail := l.options.TailLines; tail != nil && *tail == 0 {
		start, err = currentEnd(l)
	}
	if err == nil {
		err = l.open(stamped(l.options))
	}
	if err != nil {
		return nil, err
	}
	r := newResumer(l)
	r.position = start
	return r, nil
}

// currentEnd returns the position after a log's last line. An empty tail has no
// line to resume from, and the second of its opening may have earlier ones.
func currentEnd(l *log) (position, error) {
	o := stamped(l.options)
	o.Follow, o.TailLines = false, new(int64(1))
	if err := l.open(o); err != nil {
		return position{}, err
	}
	defer l.body.Close()
	r := newResumer(l)
	for r.reply.ended == nil {
		r.readPiece()
		r.ready = nil
	}
	if !r.reply.endedCleanly() {
		return position{}, nil // resumeOptions then goes by the second
	}
	return r.position, nil
}

func newResumer(l *log) *resumer {
	r := &resumer{log: l, lines: bufio.NewReaderSize(l.body, bufferSize), allowed: math.MaxInt64}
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
		case r.last != nil:
			r.err = r.last
		case n > 0 && !r.lineBuffered():
			return n, nil
		case r.reply.ended != nil:
			if done, err := r.reopen(); done {
				r.ready, r.last = r.tail, r.finish(err)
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
	reply := &r.reply
	piece, err := r.lines.ReadSlice('\n')
	startsLine := !reply.midLine
	reply.midLine = errors.Is(err, bufio.ErrBufferFull)
	if !reply.midLine {
		reply.ended = err
	}
	if startsLine {
		piece = r.startLine(piece)
	}

	mayComplain := reply.endedCleanly() || reply.unstamped && !reply.stamp.IsZero()
	if mayComplain && len(reply.held) < bufferSize {
		reply.held = append(reply.held, piece...)
		return
	}
	r.release()
	r.deliver(piece)
}

// startLine reads the timestamp of a line's first piece, and returns what the
// caller is to see of that piece.
func (r *resumer) startLine(piece []byte) []byte {
	text, rest, found := bytes.Cut(piece, []byte(" "))
	var stamp time.Time
	r.reply.unstamped = !found || stamp.UnmarshalText(text) != nil
	switch {
	case !found && r.reply.ended != nil && bytes.HasPrefix(piece, []byte("2")):
		return nil // part of a timestamp
	case r.reply.unstamped:
		return piece
	}
	r.release()
	r.reply.stamp = stamp
	if r.options.Timestamps {
		return piece
	}
	return rest
}

// release delivers the text that was held, which has turned out to be the container's.
func (r *resumer) release() {
	r.deliver(r.reply.held)
	r.reply.held = nil
}

func (r *resumer) deliver(piece []byte) {
	if len(piece) == 0 {
		return
	}
	switch fresh := r.position.advance(r.reply.stamp, piece); {
	case len(fresh) == 0:
		return
	case len(r.ready) == 0:
		r.ready = fresh
	default:
		r.ready = slices.Concat(r.ready, fresh)
	}
	r.pause.Reset()
}

// reopen replaces a reply that has ended, unless the log is done.
func (r *resumer) reopen() (done bool, err error) {
	r.body.Close()
	reply, clean := r.reply, r.reply.endedCleanly()
	onlyComplained := reply.stamp.IsZero() && !r.position.stamp.IsZero()
	if !onlyComplained {
		r.tail = r.position.peek(reply.stamp, reply.held)
	}
	complaint := fmt.Errorf("the node said %.200q", reply.held)
	switch {
	case clean && r.final && r.wasCut && onlyComplained && len(reply.held) > 0:
		return true, complaint
	case clean && r.final:
		return true, nil
	case r.ctx.Err() != nil:
	case !clean:
		r.source.Warn("reopening an interrupted log", reply.ended)
	case reply.unstamped && len(reply.held) > 0:
		r.source.Warn("reopening an interrupted log", complaint)
	}
	for {
		if err := r.pause.Wait(r.ctx); err != nil {
			return true, err
		}
		state, err := r.state(r.ctx)
		switch {
		case err != nil:
		case clean && (state == gone || state == hidden):
			return true, nil
		case state == gone:
			return true, errors.Join(reply.ended, errors.New("the pod is gone"))
		default:
			// Even a clean end may have come early, so a finished log is read once more.
			r.final = state == finished || state == restarted
			err = r.open(r.resumeOptions(state))
		}
		switch {
		case err == nil:
			r.lines.Reset(r.body)
			r.position.rewind()
			r.reply, r.wasCut = progress{}, !clean
			return false, nil
		case !failure.Permanent(err) && r.ctx.Err() == nil:
			r.source.Warn("cannot reopen the log yet", err)
		case clean && r.final && isDiscarded(err):
			return true, nil
		default:
			return true, err
		}
	}
}

func (r *resumer) resumeOptions(state runState) rest.LogOptions {
	o := stamped(r.options)
	o.Previous = o.Previous || state == restarted
	since := func(t time.Time) { o.SinceTime, o.SinceSeconds = &metav1.Time{Time: t}, nil }
	switch {
	case !r.position.stamp.IsZero():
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

// isDiscarded recognises the API server's answers for a log that is no longer kept.
func isDiscarded(err error) bool {
	return failure.NotFound(err) || apierrors.IsBadRequest(err) && !apierrors.IsUnexpectedServerError(err)
}

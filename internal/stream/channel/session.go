package channel

import (
	"errors"
	"fmt"
	"io"
	"time"
)

// ID is a channel's number.
type ID byte

const (
	// headroom is the space before a payload in which a protocol puts its
	// header, so that both go out in one write.
	headroom = 8
	// BufferSize suits Receive. It is also the size of the largest frame sent,
	// which fills a whole number of TLS records.
	BufferSize = 64 << 10
)

// ErrNoHalfClose means that the protocol cannot close one channel alone.
var ErrNoHalfClose = fmt.Errorf("over WebSocket this server cannot be told that the input has ended, as it can over SPDY: %w", errors.ErrUnsupported)

// An Event is what arrived on one channel.
type Event struct {
	Channel ID
	Data    []byte
	// Closed says that no more will come, and Reset that this is not the
	// sender's natural end. Only SPDY reports them.
	Closed, Reset bool
}

// A protocol frames channels. One goroutine receives; any may send.
type protocol interface {
	// receive returns io.EOF only if the connection ended between frames.
	receive(buf []byte) (Event, error)
	// send may overwrite the first headroom bytes of frame, and sends the rest.
	send(id ID, frame []byte) error
	closeSend(id ID) error
	ping()
}

// Session is an open connection to a pod. One goroutine may receive while others
// send. Every session must be closed.
type Session struct {
	wire     *wire
	protocol protocol
	// HalfClose says whether CloseSend works.
	HalfClose bool
	// Streams says whether each channel is a stream of its own, whose end is an
	// event. If not, all channels end with the session.
	Streams bool
}

// Receive waits for the next event, whose data is in buf. An event may come with
// an error, if the connection broke within a frame. The error is io.EOF if the
// server ended the session between frames, and the cause if Close ended it.
func (s *Session) Receive(buf []byte) (Event, error) {
	event, err := s.protocol.receive(buf)
	if err != nil {
		if cause := s.wire.closeCause(); cause != nil {
			err = cause
		}
	}
	return event, err
}

// Send sends a short message on a channel.
func (s *Session) Send(id ID, message []byte) error {
	return s.protocol.send(id, append(make([]byte, headroom, headroom+len(message)), message...))
}

// SendFrom sends all of r on a channel. It tells r's error from the session's.
func (s *Session) SendFrom(id ID, r io.Reader) (readErr, sendErr error) {
	frame := make([]byte, BufferSize)
	for {
		n, err := r.Read(frame[headroom:])
		if n > 0 {
			s.wire.sent.Add(int64(n))
			if err := s.protocol.send(id, frame[:headroom+n]); err != nil {
				return nil, err
			}
		}
		if err == io.EOF {
			return nil, nil
		} else if err != nil {
			return err, nil
		}
	}
}

// CloseSend tells the server that a channel's data is complete, or returns
// ErrNoHalfClose.
func (s *Session) CloseSend(id ID) error {
	if !s.HalfClose {
		return ErrNoHalfClose
	}
	return s.protocol.closeSend(id)
}

// Close ends the session at once. Receive reports the first cause given.
func (s *Session) Close(cause error) { s.wire.close(cause) }

// CloseWhenQuiet closes the session once Receive has waited for d in vain.
func (s *Session) CloseWhenQuiet(d time.Duration, cause error) { go s.wire.closeWhenQuiet(d, cause) }

// Done is closed when the session is.
func (s *Session) Done() <-chan struct{} { return s.wire.done }

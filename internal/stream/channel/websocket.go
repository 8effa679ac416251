package channel

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"

	"github.com/coder/websocket"
)

// closeSignal is the channel on which version 5 names a channel to close.
const closeSignal = 255

// A socket is a WebSocket as a stream of bytes: each Write is one message, and
// Read runs on from one message to the next. Its calls end when the wire closes.
type socket struct {
	conn    *websocket.Conn
	batch   *batchedWire
	message io.Reader // being read, or nil
}

// nextMessage returns io.EOF if the server closed the WebSocket in good order.
func (s *socket) nextMessage() (err error) {
	_, s.message, err = s.conn.Reader(context.Background())
	if websocket.CloseStatus(err) == websocket.StatusNormalClosure {
		return io.EOF
	}
	return cutShort(err)
}

// readMessage fills p from the current message, as far as that goes.
func (s *socket) readMessage(p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = s.message.Read(p[n:])
		n += more
	}
	if err == io.EOF { // a wrapped EOF is a lost connection
		s.message, err = nil, nil
	}
	return n, cutShort(err)
}

// cutShort keeps a lost connection from passing for io.EOF.
func cutShort(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

func (s *socket) Read(p []byte) (n int, err error) {
	for n == 0 && err == nil && len(p) > 0 {
		if s.message == nil {
			if err := s.nextMessage(); err != nil {
				return 0, err
			}
		}
		n, err = s.readMessage(p)
	}
	return n, err
}

func (s *socket) Write(p []byte) (int, error) {
	s.batch.writers.Add(1)
	err := s.conn.Write(context.Background(), websocket.MessageBinary, p)
	s.batch.writers.Add(-1)
	if err == nil {
		err = s.batch.flush()
	}
	if err != nil {
		return 0, err
	}
	return len(p), nil
}

// maxUnsent is far above one message of each sender and hours of pings.
const maxUnsent = 1 << 20

// batchedWire takes what the library writes without ever making it wait. The
// library gives a ping or a pong five seconds and then drops the connection, while
// a process may leave its input unread for much longer. Senders wait in flush
// instead, which also joins the 4 KiB pieces in which a message is written.
type batchedWire struct {
	*wire
	writers   atomic.Int32 // who will flush when their message is complete
	scheduled atomic.Bool  // a goroutine is about to flush

	flushing sync.Mutex // taken before mu; guards spare and err
	spare    []byte
	err      error

	mu     sync.Mutex // guards unsent
	unsent []byte
}

func (b *batchedWire) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.unsent) > maxUnsent {
		return 0, errors.New("the server keeps pinging, but reads nothing")
	}
	b.unsent = append(b.unsent, p...)
	if b.writers.Load() == 0 && b.scheduled.CompareAndSwap(false, true) {
		go b.flush() // the reader reports a broken connection
	}
	return len(p), nil
}

func (b *batchedWire) flush() error {
	b.flushing.Lock()
	defer b.flushing.Unlock()
	b.mu.Lock()
	b.spare, b.unsent = b.unsent, b.spare[:0]
	b.scheduled.Store(false)
	b.mu.Unlock()
	if len(b.spare) > 0 && b.err == nil {
		_, b.err = b.wire.Write(b.spare)
	}
	return b.err
}

// messageProtocol puts the channel in the first byte of each message.
type messageProtocol struct {
	socket  *socket
	channel [1]byte // of the message being read
	pinging atomic.Bool
}

func (p *messageProtocol) receive(buf []byte) (Event, error) {
	for p.socket.message == nil {
		if err := p.socket.nextMessage(); err != nil {
			return Event{}, err
		}
		if _, err := p.socket.readMessage(p.channel[:]); err != nil {
			return Event{}, err
		}
	}
	n, err := p.socket.readMessage(buf)
	return Event{Channel: ID(p.channel[0]), Data: buf[:n]}, err
}

func (p *messageProtocol) send(id ID, frame []byte) error {
	frame[headroom-1] = byte(id)
	_, err := p.socket.Write(frame[headroom-1:])
	return err
}

func (p *messageProtocol) closeSend(id ID) error {
	_, err := p.socket.Write([]byte{closeSignal, byte(id)})
	return err
}

// ping keeps one ping in flight, because the library waits for each answer.
func (p *messageProtocol) ping() {
	if !p.pinging.CompareAndSwap(false, true) {
		return
	}
	go func() {
		defer p.pinging.Store(false)
		if p.socket.conn.Ping(context.Background()) == nil {
			p.socket.batch.pongs.Add(1)
		}
	}()
}

package channel

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"

	"github.com/moby/spdystream/spdy"
)

// A frame starts with two big-endian words. The first is a stream id or, with
// controlBit, a version and a type. The second is a byte of flags and a length.
const (
	controlBit = 1 << 31
	flagFin    = uint32(spdy.DataFlagFin) << 24
	lengthMask = 1<<24 - 1
	pingWord   = controlBit | spdy.Version<<16 | uint32(spdy.TypePing)
)

// spdyProtocol is the client's half of SPDY/3.1 as Kubernetes speaks it: all
// streams open at the start, and there is no flow control.
//
// The library's framer compresses headers. Its connection is not used: that
// allocates and queues each frame, and makes a reset or a lost connection look
// like a clean end.
type spdyProtocol struct {
	wire *wire
	conn io.ReadWriter // the wire, or a tunnel through it

	writing sync.Mutex // keeps frames whole

	unconfirmed map[ID]bool // streams that the server has yet to accept
	current     Event       // the frame being read, without its data
	remaining   int         // of that frame's data
	pending     bool        // current has not been reported in full
	words       [8]byte
}

// A client's streams have odd ids.
func streamID(id ID) uint32 { return 2*uint32(id) + 1 }

// open opens a stream for each channel that has headers. It waits until the
// server accepts them, since data sent before that would be dropped.
func (p *spdyProtocol) open(streams []http.Header) error {
	var frames bytes.Buffer
	framer, err := spdy.NewFramer(&frames, nil)
	if err != nil {
		return err
	}
	p.unconfirmed = map[ID]bool{}
	for i, header := range streams {
		if header == nil {
			continue
		}
		p.unconfirmed[ID(i)] = true
		if err := framer.WriteFrame(&spdy.SynStreamFrame{StreamId: spdy.StreamId(streamID(ID(i))), Headers: header}); err != nil {
			return err
		}
	}
	if err := p.write(frames.Bytes()); err != nil {
		return err
	}
	for len(p.unconfirmed) > 0 && !p.pending {
		if err := p.readHeader(); err != nil {
			return unexpected(err)
		}
	}
	if p.pending && p.current.Reset && p.unconfirmed[p.current.Channel] {
		return errors.New("the server refused a stream")
	}
	return nil
}

func (p *spdyProtocol) receive(buf []byte) (Event, error) {
	for !p.pending {
		if err := p.readHeader(); err != nil {
			return Event{}, err
		}
	}
	n, err := io.ReadFull(p.conn, buf[:min(len(buf), p.remaining)])
	p.remaining -= n
	p.pending = p.remaining > 0
	event := p.current
	event.Data, event.Closed = buf[:n], event.Closed && !p.pending
	return event, unexpected(err)
}

// readHeader reads the header of a data frame, or the whole of a control frame.
func (p *spdyProtocol) readHeader() error {
	if _, err := io.ReadFull(p.conn, p.words[:]); err != nil {
		return err
	}
	first, second := binary.BigEndian.Uint32(p.words[:]), binary.BigEndian.Uint32(p.words[4:])
	length, fin := int(second&lengthMask), second&flagFin != 0
	if first&controlBit == 0 {
		p.remaining = length
		return p.announce(first, Event{Closed: fin})
	}

	// Every control frame starts with an id. What follows is of no use here.
	if first>>16 != pingWord>>16 || length < 4 {
		return fmt.Errorf("the server sent %x, which is not a SPDY frame", p.words)
	}
	if _, err := io.ReadFull(p.conn, p.words[:4]); err != nil {
		return unexpected(err)
	}
	id := binary.BigEndian.Uint32(p.words[:])
	if _, err := io.CopyN(io.Discard, p.conn, int64(length-4)); err != nil {
		return unexpected(err)
	}
	switch spdy.ControlFrameType(first) {
	case spdy.TypeSynReply:
		delete(p.unconfirmed, ID(id/2))
		if fin {
			return p.announce(id, Event{Closed: true})
		}
	case spdy.TypeRstStream:
		return p.announce(id, Event{Closed: true, Reset: true})
	case spdy.TypeGoAway:
		return io.EOF
	case spdy.TypePing:
		p.handlePing(id)
	}
	return nil
}

func (p *spdyProtocol) announce(stream uint32, event Event) error {
	event.Channel = ID(stream / 2)
	if streamID(event.Channel) != stream {
		return fmt.Errorf("the server used SPDY stream %d, which was never opened", stream)
	}
	p.current, p.pending = event, true
	return nil
}

// handlePing counts the echo of an odd ping, and echoes an even one. Waiting to
// write would stop the reader, and with it perhaps the writer; a connection that
// is being written to shows life enough.
func (p *spdyProtocol) handlePing(id uint32) {
	if id%2 == 1 {
		p.wire.pongs.Add(1)
	} else if p.writing.TryLock() {
		go func() {
			defer p.writing.Unlock()
			_, _ = p.conn.Write(pingFrame(id)) // the reader reports a broken connection
		}()
	}
}

func (p *spdyProtocol) send(id ID, frame []byte) error {
	binary.BigEndian.PutUint32(frame, streamID(id))
	binary.BigEndian.PutUint32(frame[4:], uint32(len(frame)-headroom))
	return p.write(frame)
}

func (p *spdyProtocol) closeSend(id ID) error { return p.write(words(streamID(id), flagFin)) }

func (p *spdyProtocol) ping() {
	_ = p.write(pingFrame(1)) // the reader reports a broken connection
}

func (p *spdyProtocol) write(frames []byte) error {
	p.writing.Lock()
	defer p.writing.Unlock()
	_, err := p.conn.Write(frames)
	return err
}

func pingFrame(id uint32) []byte { return words(pingWord, 4, id) }

func words(values ...uint32) (frame []byte) {
	for _, v := range values {
		frame = binary.BigEndian.AppendUint32(frame, v)
	}
	return frame
}

// unexpected is for an error in a place where the connection may not end.
func unexpected(err error) error {
	if err == io.EOF { //nolint:errorlint // only a bare EOF would pass for a clean end
		return io.ErrUnexpectedEOF
	}
	return err
}

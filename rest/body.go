package rest

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/klauspost/compress/gzip"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/transport/sealed"
)

// maxErrorBytes has room for a refusal that quotes the largest object.
const maxErrorBytes = 4 << 20

// receive readies a successful reply for the caller, and turns any other into an error.
func (c *call) receive(req *http.Request, resp *http.Response) error {
	succeeded := resp.StatusCode/100 == 2
	resp.Body = &body{call: c, raw: resp.Body, final: succeeded}
	if strings.EqualFold(resp.Header.Get("Content-Encoding"), "gzip") {
		resp.Body = &gzipBody{Closer: resp.Body, source: bufio.NewReader(resp.Body), pool: &c.client.inflaters}
		resp.Header.Del("Content-Encoding")
		resp.Header.Del("Content-Length")
		resp.ContentLength, resp.Uncompressed = -1, true
	}
	if succeeded {
		return nil
	}
	defer resp.Body.Close()
	data, err := codec.ReadLimited(new(bytes.Buffer), resp.Body, min(maxErrorBytes, sealed.Of(c.client).MaxObjectBytes))
	if err != nil {
		return fmt.Errorf("%w: %w", replyError(req, resp, nil), err)
	}
	return replyError(req, resp, data)
}

// body is a reply as it arrives. Close may be called during a Read, and ends it.
type body struct {
	call    *call
	raw     io.ReadCloser
	final   bool        // closing it finishes the call
	drained atomic.Bool // a Read has reached its end
}

func (b *body) Read(p []byte) (int, error) {
	b.call.startWait()
	n, err := b.raw.Read(p)
	b.call.endWait()
	if err == io.EOF {
		b.drained.Store(true)
	}
	// A stream that the client cut must not pass for one that the server ended.
	if err == nil || err == io.EOF && (!b.call.stream || b.call.ended() == nil) {
		return n, err
	}
	return n, fmt.Errorf("the reply was cut off: %w", cmp.Or(b.call.ended(), err))
}

func (b *body) Close() error {
	switch {
	case !b.final:
	case b.drained.Load():
		// Until the call is finished, Close waits for net/http to retire the stream.
		// If that came after the client's Close, the connection's idle timer would
		// start again and hold its memory.
		defer b.call.finish()
	default:
		b.call.finish() // this ends a Read that is blocked, with any transport
	}
	return b.raw.Close()
}

// gzipBody decompresses a reply. A stream is a series of gzip members, and
// each is delivered without waiting for the header of the next.
type gzipBody struct {
	io.Closer
	source *bufio.Reader
	pool   *sync.Pool
	// member goes back to the pool between members, so that a quiet watch holds
	// no window. Close cannot put it there, since it may run beside a Read.
	member *gzip.Reader
	err    error
}

func (b *gzipBody) Read(p []byte) (n int, err error) {
	for n == 0 && len(p) > 0 && b.err == nil {
		n, b.err = b.inflate(p)
		if b.err != nil && b.err != io.EOF { //nolint:errorlint // only a bare EOF is a clean end
			b.err = fmt.Errorf("decompress: %w", b.err)
		}
	}
	return n, b.err
}

func (b *gzipBody) inflate(p []byte) (int, error) {
	if b.member == nil {
		if err := b.startMember(); err != nil {
			return 0, err
		}
	}
	n, err := b.member.Read(p)
	if err == io.EOF { //nolint:errorlint // a Read ends with a bare EOF
		b.pool.Put(b.member)
		b.member, err = nil, nil
	}
	return n, err
}

// startMember waits for the next member, and reads its header.
func (b *gzipBody) startMember() error {
	if _, err := b.source.Peek(1); err != nil {
		return err
	}
	member, ok := b.pool.Get().(*gzip.Reader)
	if !ok {
		member = new(gzip.Reader)
	}
	if err := member.Reset(b.source); err != nil {
		return err
	}
	member.Multistream(false)
	b.member = member
	return nil
}

// upgraded is a connection that has switched protocols.
type upgraded struct {
	io.ReadWriteCloser
	life   context.Context
	disown func() bool
}

func (u *upgraded) Read(p []byte) (int, error) {
	n, err := u.ReadWriteCloser.Read(p)
	if err != nil && u.life.Err() != nil {
		err = ErrClosed
	}
	return n, err
}

func (u *upgraded) Close() error {
	u.disown()
	return u.ReadWriteCloser.Close()
}

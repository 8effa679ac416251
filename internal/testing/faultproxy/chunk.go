package faultproxy

import (
	"bytes"
	"errors"
	"io"
	"net"
	"time"
)

// A chunk is the result of one Read, and the time to pass it on.
type chunk struct {
	data []byte
	err  error
	due  time.Time
}

// readAhead reads r to its first error. Reading ahead of delivery makes a delay
// a latency, rather than a cost that each chunk adds. The caller drains the channel.
func readAhead(r io.Reader, delay func() time.Duration) <-chan chunk {
	chunks := make(chan chunk, 256)
	go func() {
		defer close(chunks)
		buf := make([]byte, 32<<10)
		for {
			n, err := r.Read(buf)
			chunks <- chunk{data: bytes.Clone(buf[:n]), err: err, due: time.Now().Add(delay())}
			if err != nil {
				return
			}
		}
	}()
	return chunks
}

// writeTo passes on the chunk's bytes, and a clean end as a half-close.
func (c chunk) writeTo(dst *net.TCPConn) error {
	if _, err := dst.Write(c.data); err != nil {
		return err
	}
	if errors.Is(c.err, io.EOF) {
		return dst.CloseWrite()
	}
	return c.err
}

package verbs

import (
	"io"
	"time"
)

const (
	// aheadAfter is well within any server's timeout for a request.
	aheadAfter = 500 * time.Millisecond
	aheadChunk = 256 << 10
	// maxAhead has room for a full page of the largest objects.
	maxAhead = 1 << 30
)

// readAhead keeps a slow caller of All from running into the server's timeout.
// A page is read straight from the network at first. If that takes long, a
// goroutine moves the rest of it into memory, and the reader takes it from there.
type readAhead struct {
	source io.Reader
	timer  *time.Timer
	closed chan struct{}

	// turn is taken for each read, so that the goroutine starts between two. Under
	// testing/synctest, waiting for a mutex would stop the clock.
	turn   chan struct{}
	chunks chan []byte // nil until it has started, and closed when it ends
	err    error       // why it ended

	unread []byte // of the last chunk
}

func newReadAhead(source io.Reader) *readAhead {
	r := &readAhead{source: source, closed: make(chan struct{}), turn: make(chan struct{}, 1)}
	r.timer = time.AfterFunc(aheadAfter, r.drain)
	return r
}

func (r *readAhead) drain() {
	r.turn <- struct{}{}
	r.chunks = make(chan []byte, maxAhead/aheadChunk)
	<-r.turn

	defer close(r.chunks)
	for r.err == nil {
		chunk := make([]byte, 0, aheadChunk)
		for len(chunk) < cap(chunk) && r.err == nil {
			var n int
			n, r.err = r.source.Read(chunk[len(chunk):cap(chunk)])
			chunk = chunk[:len(chunk)+n]
		}
		select {
		case r.chunks <- chunk:
		case <-r.closed:
			return
		}
	}
}

func (r *readAhead) Read(p []byte) (int, error) {
	r.turn <- struct{}{}
	defer func() { <-r.turn }()
	if r.chunks == nil {
		return r.source.Read(p)
	}
	for len(r.unread) == 0 {
		chunk, ok := <-r.chunks
		if !ok {
			return 0, r.err
		}
		r.unread = chunk
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

// stop ends the goroutine, once the caller has also closed the source.
func (r *readAhead) stop() {
	r.timer.Stop()
	close(r.closed)
}

package rest

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/http/httptrace"
	"sync/atomic"
	"time"
)

const (
	// maxDialWait keeps a dial that hangs from holding up the others.
	maxDialWait = time.Second
	// handOutTime lets the other requests hear of a new connection before one dials.
	handOutTime = 5 * time.Millisecond
)

// dialQueue is a transport whose dials take turns. net/http dials for each request
// that finds no connection, although the first HTTP/2 connection serves them all,
// so a program would start with a needless TLS handshake for each of its informers.
type dialQueue struct {
	*http.Transport
	turn chan struct{} // is full from a dial until its request has a connection
	// unshared ends once the server turns out to need a connection for each request.
	unshared     context.Context
	noteUnshared context.CancelFunc
}

func queueDials(t *http.Transport) *dialQueue {
	q := &dialQueue{Transport: t, turn: make(chan struct{}, 1)}
	q.unshared, q.noteUnshared = context.WithCancel(context.Background())
	dial := t.DialContext
	t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		if s, ok := ctx.Value(q).(*search); ok && !q.wait(s) {
			return nil, errNoLongerNeeded
		}
		return dial(ctx, network, address)
	}
	return q
}

// errNoLongerNeeded reaches no caller, as the dial's request has gone on without it.
var errNoLongerNeeded = errors.New("the connection is no longer needed")

func (q *dialQueue) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.URL.Scheme != "https" || !q.ForceAttemptHTTP2 || q.unshared.Err() != nil {
		return q.Transport.RoundTrip(req)
	}
	s := new(search)
	defer s.end()
	ctx := httptrace.WithClientTrace(context.WithValue(req.Context(), q, s), &httptrace.ClientTrace{
		GetConn: func(string) { s.begin() },
		GotConn: func(got httptrace.GotConnInfo) {
			if conn, ok := got.Conn.(*tls.Conn); ok && !got.Reused && conn.ConnectionState().NegotiatedProtocol != "h2" {
				q.noteUnshared()
			}
			s.end()
		},
	})
	return q.Transport.RoundTrip(req.WithContext(ctx))
}

// wait reports, when a dial's time has come, whether its request still needs it.
func (q *dialQueue) wait(s *search) (needed bool) {
	ended := s.ended.Load()
	if ended == nil {
		return false
	}
	select {
	case q.turn <- struct{}{}:
		go func() {
			<-*ended
			time.AfterFunc(handOutTime, func() { <-q.turn })
		}()
	case <-*ended:
	case <-q.unshared.Done():
	case <-time.After(maxDialWait):
	}
	return s.ended.Load() == ended
}

// search is a request's search for a connection. It begins again if the one that
// was found is full.
type search struct {
	ended atomic.Pointer[chan struct{}] // nil unless it is under way
}

func (s *search) begin() {
	s.end()
	s.ended.Store(new(make(chan struct{})))
}

func (s *search) end() {
	if ended := s.ended.Swap(nil); ended != nil {
		close(*ended)
	}
}

package channel

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/coder/websocket"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeskiff/skiff/internal/transport/sealed"
	"github.com/kubeskiff/skiff/rest"
)

// The names of protocols. Those before version 4 have no exit codes.
const (
	V4          = "v4.channel.k8s.io"
	V5          = "v5.channel.k8s.io"
	PortForward = "portforward.k8s.io"
	// Tunnel, followed by the name of a SPDY protocol, is that inside a WebSocket.
	Tunnel = spdyUpgrade + "+"

	spdyUpgrade = "SPDY/3.1"
	spdyHeader  = "X-Stream-Protocol-Version"
)

// Request describes a session in the terms of each protocol.
type Request struct {
	Path     string
	Query    url.Values
	Resource string // a label for metrics
	// SPDY is the protocol to ask for over SPDY, and Streams has the headers of
	// each channel's stream, or nil for a channel that is not in use.
	SPDY    string
	Streams []http.Header
	// WebSocket lists the protocols to offer over WebSocket, best first.
	WebSocket []string
}

// Open starts a session in the client's StreamProtocol. The context covers only
// the opening.
func Open(ctx context.Context, client *rest.Client, r Request) (*Session, error) {
	s, err := connect(ctx, client, r)
	if err != nil {
		return nil, err
	}
	go s.wire.keepAlive(s.protocol.ping)
	if p, ok := s.protocol.(*spdyProtocol); ok {
		stop := context.AfterFunc(ctx, func() { s.Close(context.Cause(ctx)) })
		err := p.open(r.Streams)
		if !stop() || err != nil {
			s.Close(errors.Join(err, context.Cause(ctx)))
			return nil, fmt.Errorf("open SPDY streams: %w", s.wire.closeCause())
		}
	}
	return s, nil
}

// connect prefers SPDY, which an API server passes through to the node. One that
// translates a WebSocket invents a status of success when it loses the node.
//
// Nothing runs before a SPDY session's streams are open, so a second try is safe.
func connect(ctx context.Context, client *rest.Client, r Request) (*Session, error) {
	switch rest.StreamProtocol(sealed.Of(client).StreamProtocol) {
	case rest.StreamSPDY:
		return connectSPDY(ctx, client, r)
	case rest.StreamWebSocket:
		return connectWebSocket(ctx, client, r)
	}
	s, first := connectSPDY(ctx, client, r)
	if first == nil || ctx.Err() != nil || !mayBeAboutSPDY(first) {
		return s, first
	}
	s, err := connectWebSocket(ctx, client, r)
	if err != nil && err.Error() != first.Error() {
		err = fmt.Errorf("%w (and over SPDY: %w)", err, first)
	}
	return s, err
}

// mayBeAboutSPDY reports whether a WebSocket could fare better. A proxy refuses
// in its own words, or drops the Upgrade header, which makes a bad request; and
// older servers authorize the two methods apart.
func mayBeAboutSPDY(err error) bool {
	if _, answered := errors.AsType[*apierrors.StatusError](err); answered {
		return apierrors.IsUnexpectedServerError(err) && !apierrors.IsUnauthorized(err) && !apierrors.IsTooManyRequests(err) ||
			apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) || apierrors.IsMethodNotSupported(err)
	}
	return !errors.Is(err, context.DeadlineExceeded) && !errors.Is(err, rest.ErrClosed)
}

func (r Request) upgrade(ctx context.Context, client *rest.Client, method string, header http.Header) (*http.Response, error) {
	return client.Upgrade(ctx, rest.Request{
		Method: method, Path: r.Path, Query: r.Query, Header: header, Verb: "connect", Resource: r.Resource,
	})
}

func connectSPDY(ctx context.Context, client *rest.Client, r Request) (*Session, error) {
	resp, err := r.upgrade(ctx, client, http.MethodPost, http.Header{
		"Connection": {"Upgrade"}, "Upgrade": {spdyUpgrade}, spdyHeader: {r.SPDY},
	})
	if err != nil {
		return nil, err
	}
	if upgrade, name := resp.Header.Get("Upgrade"), resp.Header.Get(spdyHeader); !strings.EqualFold(upgrade, spdyUpgrade) || name != r.SPDY {
		resp.Body.Close()
		return nil, fmt.Errorf("the server switched to %q over %q, not %s over %s", name, upgrade, r.SPDY, spdyUpgrade)
	}
	w := newWire(resp.Body.(io.ReadWriteCloser))
	return spdySession(w, w), nil
}

func spdySession(w *wire, conn io.ReadWriter) *Session {
	return &Session{wire: w, protocol: &spdyProtocol{wire: w, conn: conn}, HalfClose: true, Streams: true}
}

func connectWebSocket(ctx context.Context, client *rest.Client, r Request) (*Session, error) {
	h := &handshake{client: client, request: r}
	conn, _, err := websocket.Dial(ctx, "ws://skiff", &websocket.DialOptions{ // the handshake has the real address
		HTTPClient:   &http.Client{Transport: h},
		Subprotocols: r.WebSocket,
	})
	if h.err != nil {
		return nil, h.err
	} else if err != nil {
		return nil, err
	}
	conn.SetReadLimit(-1) // messages are streamed, never held
	w, s := h.batch.wire, &socket{conn: conn, batch: h.batch}
	go func() {
		<-w.done
		_ = conn.CloseNow() // releases a ping that is waiting
	}()
	switch name := conn.Subprotocol(); {
	case name == "":
		err := fmt.Errorf("the server speaks none of the WebSocket protocols %q", r.WebSocket)
		w.close(err)
		return nil, err
	case strings.HasPrefix(name, Tunnel):
		return spdySession(w, s), nil
	default:
		return &Session{wire: w, protocol: &messageProtocol{socket: s}, HalfClose: name == V5}, nil
	}
}

// A handshake sends the WebSocket library's request through a rest.Client, and
// keeps the error that the library would flatten.
type handshake struct {
	client  *rest.Client
	request Request
	batch   *batchedWire
	err     error
}

func (h *handshake) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := h.request.upgrade(req.Context(), h.client, req.Method, req.Header)
	if err != nil {
		h.err = err
		return nil, err
	}
	h.batch = &batchedWire{wire: newWire(resp.Body.(io.ReadWriteCloser))}
	resp.Body = h.batch
	return resp, nil
}

package rest

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
)

// maxResends bounds the immediate repeats of a write that HTTP/2 turned away.
const maxResends = 3

// sendOnce keeps net/http from repeating a write that may have run. Its HTTP/2
// client repeats any request whose stream is reset with PROTOCOL_ERROR, without
// limit, although a proxy may send that after it has passed the request on.
//
// A body without GetBody cannot be repeated. That also stops the repeats that
// are safe, so sendOnce makes those itself.
type sendOnce struct{ next http.RoundTripper }

func (t sendOnce) RoundTrip(req *http.Request) (*http.Response, error) {
	switch {
	case isRead(req.Method):
		return t.next.RoundTrip(req)
	case req.Body == nil || req.Body == http.NoBody:
		return t.withoutBody(req)
	case req.GetBody == nil:
		return t.next.RoundTrip(req)
	}
	body := req.Body
	for resends := 0; ; resends++ {
		once := *req
		once.Body, once.GetBody = body, nil
		resp, err := t.next.RoundTrip(&once)
		if err == nil || resends == maxResends || !isUnprocessed(err) {
			return resp, err
		}
		body, err = req.GetBody()
		if err != nil {
			return nil, err
		}
	}
}

var errReset = errors.New("the request was cut off after it had been sent")

// withoutBody cancels a request when net/http looks for a connection to repeat it
// on. Giving it an empty body instead would change what a proxied server sees.
func (t sendOnce) withoutBody(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(req.Context()) // it ends with the call
	var unanswered atomic.Bool
	resp, err := t.next.RoundTrip(req.WithContext(httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		WroteHeaders:         func() { unanswered.Store(true) },
		GotFirstResponseByte: func() { unanswered.Store(false) },
		GetConn: func(string) {
			if unanswered.Load() {
				cancel(errReset)
			}
		},
	})))
	if err != nil && errors.Is(context.Cause(ctx), errReset) {
		return nil, errReset
	}
	return resp, err
}

// isUnprocessed recognises a request that net/http would have repeated safely,
// had it had the body. It goes by the text, as the errors are not exported.
func isUnprocessed(err error) bool {
	text := err.Error()
	return strings.Contains(text, "cannot rewind body after connection loss") ||
		strings.Contains(text, "cannot retry err") && (strings.Contains(text, "GOAWAY") || strings.Contains(text, "REFUSED_STREAM"))
}

package rest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptrace"
	"slices"
	"sync/atomic"
	"time"

	"github.com/kubeskiff/skiff/internal/transport/lane"
	"github.com/kubeskiff/skiff/internal/transport/ledger"
	"github.com/kubeskiff/skiff/rest/internal/credential"
)

// maxSilence is the default limit on a wait for the server. It is above the 60
// seconds after which an API server gives up by itself, with a better error.
const maxSilence = 90 * time.Second

// call is the life of one request, from its first attempt until its reply is
// closed. It has one context, which the caller, a time limit and Close can end.
type call struct {
	client *Client
	ctx    context.Context
	cancel context.CancelCauseFunc
	detach func() bool // from the client's life

	timer   *time.Timer // nil without a time limit
	silence bool        // the timer runs only during waits for the server

	lane *lane.Lane // nil for all but leader election

	stream, askGzip bool
	attempt         Attempt
	// delivered says whether the last attempt may have reached the server.
	delivered bool
	// transient says whether that attempt failed in a way that may pass.
	transient bool
	// connecting is set while that attempt, a write, lacks a connection.
	connecting atomic.Bool
}

func (c *Client) begin(ctx context.Context, verb, resource string) *call {
	call := &call{client: c, lane: lane.Of(ctx), attempt: Attempt{Verb: verb, Resource: resource}}
	call.ctx, call.cancel = context.WithCancelCause(ctx)
	call.detach = context.AfterFunc(c.life, func() { call.cancel(ErrClosed) })
	return call
}

// finish may be called more than once, and during a Read of the body.
func (c *call) finish() {
	if c.timer != nil {
		c.timer.Stop()
	}
	c.detach()
	c.cancel(nil)
}

// limitTime applies [Config.Timeout].
func (c *call) limitTime(timeout time.Duration) {
	switch {
	case timeout > 0:
		c.timer = time.AfterFunc(timeout, func() { c.cancel(timeoutError{timeout, "not done within Config.Timeout of"}) })
	case timeout == 0:
		c.timer = time.AfterFunc(maxSilence, func() { c.cancel(timeoutError{maxSilence, "the server sent nothing for"}) })
		c.timer.Stop()
		c.silence = true
	}
}

func (c *call) liftLimit() {
	if c.timer != nil {
		c.timer.Stop()
	}
	c.silence = false
}

// startWait and endWait surround each wait for the server, so that a login, a
// pause between retries or a slow reader does not count as its silence.
func (c *call) startWait() {
	if c.silence {
		c.timer.Reset(maxSilence)
	}
}

func (c *call) endWait() {
	if c.silence {
		c.timer.Stop()
	}
}

// ended returns why the call cannot go on, or nil if it can.
func (c *call) ended() error {
	if c.client.life.Err() != nil {
		return ErrClosed
	}
	err := c.ctx.Err()
	if err == nil {
		return nil
	}
	cause := context.Cause(c.ctx)
	if _, ours := errors.AsType[timeoutError](cause); ours || errors.Is(cause, err) {
		return cause
	}
	return fmt.Errorf("%w: %w", err, cause)
}

// authenticate sends req with the current credentials. If they are refused,
// which means that the request had no effect, it renews them and, if that
// changed them, sends it once more.
func (c *call) authenticate(req *http.Request) (*http.Response, error) {
	c.delivered, c.transient = false, false
	used, err := c.credentials()
	if err == nil {
		err = ledger.Sending(c.ctx, !isRead(req.Method))
	}
	if err != nil {
		closeBody(req)
		return nil, err
	}
	resp, err := c.send(req, used)
	switch {
	case err == nil && c.refusesCredentials(req, resp), isCertificateRefused(err):
		c.client.credentials.Reject(used)
	case err != nil && c.ended() == nil:
		// A failed handshake can look like any other broken connection.
		c.client.credentials.Reload()
		if !isUntrusted(err) {
			return nil, err
		}
	default:
		return resp, err
	}
	if req.GetBody == nil && req.Body != nil && req.Body != http.NoBody {
		return resp, err
	}

	renewed, renewErr := c.credentials()
	if renewErr == nil && renewed.Equal(used) {
		return resp, err
	}
	if err == nil {
		resp.Body.Close()
	}
	if renewErr != nil {
		c.delivered = false
		return nil, fmt.Errorf("renew the credentials that the server refused: %w", renewErr)
	}
	c.report(req, resp, err)
	req = req.WithContext(req.Context())
	req.Body = nil // send takes a new one from GetBody
	return c.send(req, renewed)
}

// refusesCredentials tells the API server's 401 from that of a pod behind its
// proxy, which has seen the request and knows nothing of the credentials.
func (c *call) refusesCredentials(req *http.Request, resp *http.Response) bool {
	const maxStatusBytes = 4 << 10
	switch {
	case resp.StatusCode != http.StatusUnauthorized:
		return false
	case !c.client.addressed(req).IsProxy():
		return true
	case passedAuthentication(resp) || resp.ContentLength <= 0 || resp.ContentLength > maxStatusBytes:
		return false
	}
	data, _ := io.ReadAll(resp.Body) // the next Read repeats an error
	resp.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(data), resp.Body), resp.Body}
	_, isStatus := decodeStatus(resp, data)
	return isStatus
}

func (c *call) credentials() (*credential.Set, error) {
	if err := c.ended(); err != nil {
		return nil, err
	}
	set, err := c.client.credentials.Current(c.ctx)
	if why := c.ended(); why != nil && err != nil && !errors.Is(err, why) {
		return nil, fmt.Errorf("%w: %w", err, why)
	}
	return set, err
}

// send hands the transport a copy of req that has all its headers and its body.
func (c *call) send(template *http.Request, set *credential.Set) (resp *http.Response, err error) {
	ctx := template.Context()
	if !isRead(template.Method) {
		// A write that fails before it has a connection was certainly not sent.
		ctx = c.traceConnecting(ctx)
	}
	req := template.WithContext(ctx)
	req.Header = c.header(template.Header, set)
	if c.lane != nil && c.lane.Replacement && c.client.foreign {
		req.Close = true // a caller's transport has no lanes, but then gives up the connection
	}
	if req.Body == nil && req.GetBody != nil {
		req.Body, err = req.GetBody()
		if err != nil {
			return nil, err
		}
	}

	start := c.client.now(ctx)
	c.startWait()
	resp, err = c.client.transport.RoundTrip(req)
	c.endWait()
	if !start.IsZero() {
		c.attempt.Duration = time.Since(start)
	}
	if err != nil {
		c.delivered = errors.Is(err, errReset) || !neverSent(err) && !c.connecting.Load()
		why := c.ended()
		c.transient = why == nil && isTransient(err)
		return nil, connectionError(c.client.base.Host, cmp.Or(why, err))
	}
	c.delivered, c.transient = true, false
	// A caller's transport may leave these out.
	if resp.Body == nil {
		resp.Body = http.NoBody
	}
	resp.Request = cmp.Or(resp.Request, req)
	c.client.warn(ctx, resp)
	return resp, nil
}

func (c *call) traceConnecting(ctx context.Context) context.Context {
	c.connecting.Store(false)
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{
		GetConn: func(string) { c.connecting.Store(true) },
		GotConn: func(httptrace.GotConnInfo) { c.connecting.Store(false) },
	})
}

// header makes a new map for each attempt, since a wrapped transport may add
// to it. The values are shared, and clipped so that appending copies them.
func (c *call) header(own http.Header, set *credential.Set) http.Header {
	header := make(http.Header, len(c.client.header)+len(own)+2)
	for name, values := range c.client.header {
		header[name] = slices.Clip(values)
	}
	if set.Authorization != nil {
		header["Authorization"] = set.Authorization
	}
	if c.askGzip {
		header["Accept-Encoding"] = []string{"gzip"}
	}
	for name, values := range own {
		header[http.CanonicalHeaderKey(name)] = slices.Clip(values)
	}
	return header
}

package rest

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/transport/sealed"
)

// Request is one call to the server. The client does not change it.
type Request struct {
	// Method is GET when empty.
	Method string
	// Path starts at the server's root and is already escaped: "/api/v1/pods".
	Path  string
	Query url.Values
	// Header adds to the client's own headers, or replaces them.
	Header http.Header
	Body   []byte
	// Stream marks a watch or a log. Timeouts then cover only its opening.
	// Of streams, only watches ask for compression, which pays on their first list.
	Stream bool
	// NoRetry leaves retries to the caller, whatever [Config.MaxRetries] says.
	NoRetry bool
	// Verb and Resource, such as "list" and "deployments.apps", are optional
	// labels for [Config.Observe].
	Verb, Resource string
}

// Do sends a request, and repeats it when that is safe. A reply outside 2xx is
// an error that satisfies apierrors. Otherwise the caller closes the reply's
// body, which is decompressed and has no size limit.
func (c *Client) Do(ctx context.Context, r Request) (*http.Response, error) {
	if strings.ContainsAny(r.Path, "?#") {
		return nil, errors.New("the request's Path has a ? or # in it; escape it, or put parameters in Query")
	}
	call := c.begin(ctx, r.Verb, r.Resource)
	call.limitTime(c.timeout)

	req := (&http.Request{
		Method: cmp.Or(r.Method, http.MethodGet),
		URL:    c.URL(r.Path, r.Query),
		Header: r.Header,
		Proto:  "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
	}).WithContext(call.ctx)
	if data := r.Body; len(data) > 0 {
		req.ContentLength = int64(len(data))
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
	}
	call.stream = r.Stream
	call.askGzip = c.compress && req.Method == http.MethodGet && (!r.Stream || r.Query.Has("watch"))

	maxRetries := c.maxRetries
	if r.NoRetry {
		maxRetries = 0
	}
	resp, err := call.retry(req, maxRetries)
	if !isRead(req.Method) && (err == nil || errors.Is(err, ErrOutcomeUnknown)) {
		c.record(req)
	}
	if err != nil {
		call.finish()
		return nil, err
	}
	if r.Stream {
		call.liftLimit()
	}
	return resp, nil
}

// Read is [Client.Do] for a reply that fits in memory. One that is longer than
// [Config.MaxObjectBytes] is [ErrTooLarge].
func (c *Client) Read(ctx context.Context, r Request) ([]byte, error) {
	resp, err := c.Do(ctx, r)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	return codec.ReadLimited(new(bytes.Buffer), resp.Body, sealed.Of(c).MaxObjectBytes)
}

// RoundTrip makes the client an [http.RoundTripper] for addresses from
// [Client.URL], and refuses all others. It supplies credentials, TLS and the
// proxy, and speaks HTTP/1.1 if req has an Upgrade header. It has no timeout
// and leaves the status to the caller. It sends req again only if the server
// refused credentials that have since been renewed.
func (c *Client) RoundTrip(req *http.Request) (*http.Response, error) {
	if !c.serves(req.URL) {
		closeBody(req)
		return nil, fmt.Errorf("%s://%s is not this client's server, so it gets no credentials", req.URL.Scheme, req.URL.Host)
	}
	call := c.begin(req.Context(), "", "")
	resp, err := call.authenticate(req.WithContext(call.ctx))
	call.report(req, resp, err)
	if !isRead(req.Method) {
		c.record(req)
	}
	if err != nil {
		call.finish()
		return nil, err
	}
	if conn, ok := resp.Body.(io.ReadWriteCloser); ok && resp.StatusCode == http.StatusSwitchingProtocols {
		// The connection outlives the request's context, but not the client.
		call.finish()
		resp.Body = &upgraded{conn, c.life, context.AfterFunc(c.life, func() { conn.Close() })}
	} else {
		resp.Body = &body{call: call, raw: resp.Body, final: true}
	}
	return resp, nil
}

// record tells the client's informers of a request that may have changed something.
func (c *Client) record(req *http.Request) {
	sealed.Of(c).Ledger.RecordRequest(req.Context(), req.Method, strings.TrimPrefix(req.URL.Path, c.base.Path))
}

func closeBody(req *http.Request) {
	if req.Body != nil {
		req.Body.Close()
	}
}

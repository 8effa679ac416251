package rest

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
)

// Request is one call to the server.
type Request struct {
	// Method is GET when empty.
	Method string
	// Path starts at the server's root and is already escaped: "/api/v1/pods".
	Path   string
	Query  url.Values
	Header http.Header
	Body   []byte
	// Stream marks a watch or log: Timeout covers only its opening.
	Stream bool
	// Verb and Resource label the request in metrics.
	Verb, Resource string
}

// Do sends a request. A reply outside 2xx is an error that satisfies
// apierrors. The caller closes the reply's body.
func (c *Client) Do(ctx context.Context, r Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(c.life, func() { cancel(ErrClosed) })
	release := func() { stop(); cancel(nil) }
	req, err := http.NewRequestWithContext(ctx, r.Method, c.URL(r.Path, r.Query).String(), bytes.NewReader(r.Body))
	if err != nil {
		release()
		return nil, err
	}
	maps.Copy(req.Header, r.Header)
	resp, err := c.RoundTrip(req)
	if err != nil {
		release()
		return nil, err
	}
	resp.Body = body{resp.Body, release}
	if resp.StatusCode/100 != 2 {
		defer resp.Body.Close()
		data, _ := io.ReadAll(io.LimitReader(resp.Body, 1<<20))
		return nil, replyError(resp, data)
	}
	return resp, nil
}

type body struct {
	io.ReadCloser
	release func()
}

func (b body) Close() error {
	defer b.release()
	return b.ReadCloser.Close()
}

// Read sends a request and returns the whole reply, up to MaxObjectBytes.
func (c *Client) Read(ctx context.Context, r Request) ([]byte, error) {
	resp, err := c.Do(ctx, r)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, int64(c.MaxObjectBytes())+1))
	if len(data) > c.MaxObjectBytes() {
		return nil, ErrTooLarge
	}
	return data, err
}

// RoundTrip sends req once, with the client's credentials.
func (c *Client) RoundTrip(req *http.Request) (*http.Response, error) {
	if c.life.Err() != nil {
		return nil, ErrClosed
	}
	if req.URL.Host != c.base.Host {
		return nil, fmt.Errorf("%s is not the API server", req.URL.Host)
	}
	req = req.Clone(req.Context())
	token, err := dataOrFile([]byte(c.config.BearerToken), c.config.BearerTokenFile)
	if err != nil {
		return nil, err
	}
	if len(token) > 0 {
		req.Header.Set("Authorization", "Bearer "+string(bytes.TrimSpace(token)))
	}
	req.Header.Set("User-Agent", cmp.Or(c.config.UserAgent, "skiff"))
	if req.Header.Get("Upgrade") != "" {
		return c.upgrader.RoundTrip(req)
	}
	return c.direct.RoundTrip(req)
}

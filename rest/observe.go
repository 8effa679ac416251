package rest

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"sync"
	"time"

	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// Attempt describes one try of a request, for [Config.Observe].
type Attempt struct {
	Method string
	// Path has the names of objects in it. Verb and Resource make better
	// labels for metrics; they are empty if the request does not give them.
	Path           string
	Verb, Resource string
	// Number counts the attempts of one call, from 1.
	Number int
	// Throttled is how long the attempt waited for [Config.QPS].
	Throttled time.Duration
	// Duration is the time from sending until the reply's headers.
	Duration time.Duration
	// StatusCode is zero if there was no reply. Err then says why.
	StatusCode int
	Err        error
}

// now returns the zero time if nobody is interested in attempts.
func (c *Client) now(ctx context.Context) time.Time {
	if c.onAttempt == nil && !c.Logger().Enabled(ctx, slog.LevelDebug) {
		return time.Time{}
	}
	return time.Now()
}

// report tells the hook and the log of the attempt that just ended. Neither
// gets a header, a query or a body.
func (c *call) report(req *http.Request, resp *http.Response, err error) {
	c.attempt.Number++
	a := c.attempt
	c.attempt.Throttled, c.attempt.Duration = 0, 0
	a.Method, a.Path = cmp.Or(req.Method, http.MethodGet), req.URL.Path
	if resp != nil {
		a.StatusCode = resp.StatusCode
	} else {
		a.Err = err
	}
	if c.client.onAttempt != nil {
		c.client.onAttempt(c.ctx, a)
	}

	logger := c.client.Logger()
	if !logger.Enabled(c.ctx, slog.LevelDebug) {
		return
	}
	attrs := []slog.Attr{
		slog.String("method", a.Method), slog.String("path", a.Path),
		slog.Int("attempt", a.Number), slog.Duration("duration", a.Duration),
	}
	if a.Verb != "" {
		attrs = append(attrs, slog.String("verb", a.Verb))
	}
	if a.Throttled > 0 {
		attrs = append(attrs, slog.Duration("throttled", a.Throttled))
	}
	if resp != nil {
		attrs = append(attrs, slog.Int("status", a.StatusCode))
	} else {
		attrs = append(attrs, slog.Any("error", err))
	}
	logger.LogAttrs(c.ctx, slog.LevelDebug, "request", attrs...)
}

// warn passes on the server's warnings.
func (c *Client) warn(ctx context.Context, resp *http.Response) {
	values := resp.Header["Warning"]
	if len(values) == 0 {
		return
	}
	// A malformed header is no reason to fail the request.
	warnings, _ := utilnet.ParseWarningHeaders(values)
	for _, warning := range warnings {
		// Codes other than 299 come from caches.
		if warning.Code == 299 && warning.Text != "" {
			c.onWarning(ctx, scrubToken(warning.Text, resp.Request.Header.Get("Authorization")))
		}
	}
}

// maxWarnings bounds the memory of logOnce, as a warning may name an object.
const maxWarnings = 1024

// logOnce returns the default warning handler.
func logOnce(logger func() *slog.Logger) func(context.Context, string) {
	var mu sync.Mutex
	seen := map[string]bool{}
	return func(ctx context.Context, text string) {
		mu.Lock()
		known := seen[text]
		if !known && len(seen) == maxWarnings {
			clear(seen)
		}
		seen[text] = true
		mu.Unlock()
		if !known {
			logger().WarnContext(ctx, "the API server sent a warning", "warning", text)
		}
	}
}

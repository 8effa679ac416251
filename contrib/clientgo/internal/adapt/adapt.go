// Package adapt translates the settings of a client-go config that act above its
// transport, and so are needed whichever library makes the connections.
package adapt

import (
	"context"
	"fmt"
	"net/http"

	clientgo "k8s.io/client-go/rest"
	"k8s.io/client-go/transport"

	"github.com/kubeskiff/skiff/rest"
)

// RoundTripper is a function that is an [http.RoundTripper].
type RoundTripper func(*http.Request) (*http.Response, error)

// RoundTrip calls f.
func (f RoundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// WarningCode is the code of every warning that an API server sends.
const WarningCode = 299

// WarningHandler returns config's handler in Skiff's form, or nil if it has none.
func WarningHandler(config *clientgo.Config) func(context.Context, string) {
	const agent = "-"
	if h := config.WarningHandlerWithContext; h != nil {
		return func(ctx context.Context, text string) {
			h.HandleWarningHeaderWithContext(ctx, WarningCode, agent, text)
		}
	}
	if h := config.WarningHandler; h != nil {
		return func(_ context.Context, text string) { h.HandleWarningHeader(WarningCode, agent, text) }
	}
	return nil
}

// RateLimit gives into the limit that config states. As in client-go, a
// RateLimiter overrides QPS, and streams do not count.
func RateLimit(config *clientgo.Config, into *rest.Config) {
	limiter := config.RateLimiter
	if limiter == nil {
		into.QPS, into.Burst = max(config.QPS, 0), max(config.Burst, 0)
		return
	}
	into.WrapTransport = transport.Wrappers(into.WrapTransport, func(next http.RoundTripper) http.RoundTripper {
		return RoundTripper(func(req *http.Request) (*http.Response, error) {
			if req.URL.Query().Has("watch") || req.Header.Get("Upgrade") != "" {
				return next.RoundTrip(req)
			}
			if err := limiter.Wait(req.Context()); err != nil {
				if req.Body != nil {
					req.Body.Close()
				}
				return nil, fmt.Errorf("wait for the config's RateLimiter: %w", err)
			}
			return next.RoundTrip(req)
		})
	})
}

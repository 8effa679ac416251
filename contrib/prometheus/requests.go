package prometheus

import (
	"context"
	"net/url"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/kubeskiff/skiff/rest"
)

type requestMetrics struct {
	total, retries      *prometheus.CounterVec
	duration, throttled *prometheus.HistogramVec
}

func newRequestMetrics(m *Metrics) requestMetrics {
	buckets := []float64{0.005, 0.025, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60}
	return requestMetrics{
		total:     m.counter("rest_client_requests_total", "Requests sent, retries included.", "code", "method", "host"),
		retries:   m.counter("rest_client_request_retries_total", "Requests that were retries.", "code", "verb", "host"),
		duration:  m.histogram("rest_client_request_duration_seconds", "Time until a reply's headers.", buckets, "verb", "host"),
		throttled: m.histogram("rest_client_rate_limiter_duration_seconds", "Time held back by the client's own rate limit.", buckets, "verb", "host"),
	}
}

// Instrument measures the requests of the clients that are made from cfg
// afterwards. An Observe function that cfg has already is still called.
func (m *Metrics) Instrument(cfg *rest.Config) {
	host, next := hostOf(cfg.Host), cfg.Observe
	cfg.Observe = func(ctx context.Context, a rest.Attempt) {
		code := "<error>"
		if a.StatusCode != 0 {
			code = strconv.Itoa(a.StatusCode)
		}
		m.requests.total.WithLabelValues(code, a.Method, host).Inc()
		if a.Number > 1 {
			m.requests.retries.WithLabelValues(code, a.Method, host).Inc()
		}
		m.requests.duration.WithLabelValues(a.Method, host).Observe(a.Duration.Seconds())
		m.requests.throttled.WithLabelValues(a.Method, host).Observe(a.Throttled.Seconds())
		if next != nil {
			next(ctx, a)
		}
	}
}

// hostOf returns a server's host and port, without any password or path.
func hostOf(server string) string {
	if !strings.Contains(server, "://") {
		server = "//" + server
	}
	u, err := url.Parse(server)
	if err != nil {
		return "" // no client can be made from it
	}
	return u.Host
}

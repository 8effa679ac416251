package rest_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestThrottledWriteWaitsAsToldAndResendsTheSameBody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var bodies []string
		var times []time.Time
		client := scripted(t, rest.Config{}, func(req *http.Request) (*http.Response, error) {
			body, _ := io.ReadAll(req.Body)
			bodies, times = append(bodies, string(body)), append(times, time.Now())
			switch len(bodies) {
			case 1:
				return reply(429, "slow down", "Retry-After", "2")
			case 2:
				return reply(429, "slow down", "Retry-After", time.Now().Add(9*time.Second).UTC().Format(http.TimeFormat))
			}
			return reply(201, "created")
		})
		require.Equal(t, "created", read(t, client, create))
		require.Equal(t, []string{string(create.Body), string(create.Body), string(create.Body)}, bodies)
		require.WithinRange(t, times[1], times[0].Add(2*time.Second), times[0].Add(3*time.Second))
		require.WithinRange(t, times[2], times[1].Add(8*time.Second), times[1].Add(12*time.Second))
	})
}

func TestOnlySafeFailuresAreRepeated(t *testing.T) {
	const (
		budget   = `{"kind":"Status","code":429,"reason":"TooManyRequests","details":{"causes":[{"reason":"DisruptionBudget"}]}}`
		tooNew   = `{"kind":"Status","code":504,"reason":"Timeout","details":{"causes":[{"reason":"ResourceVersionTooLarge"}]}}`
		attempts = 11
	)
	evict := rest.Request{Method: http.MethodPost, Path: "/api/v1/namespaces/a/pods/b/eviction"}
	for name, c := range map[string]struct {
		request    rest.Request
		maxRetries int
		code       int
		body       string
		retryAfter string
		err        error
		sent       int
		unknown    bool
	}{
		"throttled read":               {request: get, code: 429, retryAfter: "1", sent: attempts},
		"throttled without a time":     {request: create, code: 429, sent: attempts},
		"throttled for an hour":        {request: get, code: 429, retryAfter: "3600", sent: 1},
		"fewer retries":                {request: get, maxRetries: 2, code: 429, sent: 3},
		"no retries":                   {request: get, maxRetries: -1, code: 429, sent: 1},
		"eviction denied":              {request: evict, code: 429, body: budget, retryAfter: "10", sent: 1},
		"eviction throttled":           {request: evict, code: 429, body: "Too many requests", retryAfter: "1", sent: attempts},
		"read told to come back":       {request: get, code: 500, retryAfter: "1", sent: attempts},
		"read failed":                  {request: get, code: 500, sent: 1},
		"read ahead of the server":     {request: get, code: 504, body: tooNew, retryAfter: "1", sent: 1},
		"forbidden":                    {request: get, code: 403, retryAfter: "1", sent: 1},
		"write during shutdown":        {request: create, code: 503, retryAfter: "1", sent: attempts},
		"write told to come back":      {request: create, code: 500, retryAfter: "1", sent: 1, unknown: true},
		"write timed out":              {request: create, code: 504, sent: 1, unknown: true},
		"write through a broken proxy": {request: create, code: 503, sent: 1, unknown: true},
		"write in conflict":            {request: create, code: 409, sent: 1},
		"read cut off":                 {request: get, err: io.EOF, sent: 4},
		"write cut off":                {request: create, err: io.EOF, sent: 1, unknown: true},
		"delete cut off":               {request: rest.Request{Method: http.MethodDelete}, err: io.EOF, sent: 1, unknown: true},
		"write never connected":        {request: create, err: &net.OpError{Op: "dial", Err: errors.New("refused")}, sent: 4},
		"no such host":                 {request: get, err: &net.DNSError{IsNotFound: true}, sent: 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				sent := 0
				client := scripted(t, rest.Config{MaxRetries: c.maxRetries}, func(*http.Request) (*http.Response, error) {
					if sent++; c.err != nil {
						return nil, c.err
					}
					return reply(c.code, c.body, "Retry-After", c.retryAfter)
				})
				err := failure(t, client, c.request)
				require.Equal(t, c.sent, sent)
				require.Equal(t, c.unknown, errors.Is(err, rest.ErrOutcomeUnknown), err)
				if c.err != nil {
					require.ErrorIs(t, err, c.err)
				} else {
					require.EqualValues(t, c.code, statusOf(t, err).Code)
				}
			})
		})
	}
}

func TestClientsDoNotRetryInStep(t *testing.T) {
	for _, retryAfter := range []string{"", "1"} {
		synctest.Test(t, func(t *testing.T) {
			client := scripted(t, rest.Config{MaxRetries: 1}, func(*http.Request) (*http.Response, error) {
				return reply(429, "", "Retry-After", retryAfter)
			})
			pauses := map[time.Duration]bool{}
			for range 20 {
				start := time.Now()
				require.True(t, apierrors.IsTooManyRequests(failure(t, client, get)))
				pauses[time.Since(start)] = true
			}
			require.Greater(t, len(pauses), 10)
		})
	}
}

func TestCancellingEndsTheWaitForARetry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := scripted(t, rest.Config{}, func(*http.Request) (*http.Response, error) { return reply(429, "", "Retry-After", "60") })
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(time.Second, cancel)
		start := time.Now()
		_, err := client.Do(ctx, create)
		require.Equal(t, time.Second, time.Since(start))
		require.ErrorIs(t, err, context.Canceled)
		require.True(t, apierrors.IsTooManyRequests(err))
		require.NotErrorIs(t, err, rest.ErrOutcomeUnknown)
	})
}

func TestWriteOnADroppedConnectionIsSentOnce(t *testing.T) {
	for _, protocol := range []string{"h2", "http/1.1"} {
		var stored atomic.Int32
		config := serve(t, issue(t, "ca", nil), func(_ http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				stored.Add(1)
				panic(http.ErrAbortHandler)
			}
		})
		config.NextProtos = []string{protocol}
		client := clustertest.ClientFor(t, config)
		read(t, client, get) // net/http is more willing to retry on a reused connection
		require.ErrorIs(t, failure(t, client, create), rest.ErrOutcomeUnknown, protocol)
		require.EqualValues(t, 1, stored.Load(), protocol)
	}
}

func TestWriteIsRepeatedAfterABrokenHandshake(t *testing.T) {
	config := serve(t, issue(t, "ca", nil), whoami)
	var dials atomic.Int32
	config.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err == nil && dials.Add(1) == 1 {
			conn.Close()
		}
		return conn, err
	}
	read(t, clustertest.ClientFor(t, config), create)
	require.EqualValues(t, 2, dials.Load())
}

func TestThereIsNoRateLimitUnlessAskedFor(t *testing.T) {
	for qps, want := range map[float32]time.Duration{0: 0, 10: 19 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			var throttled time.Duration
			config := rest.Config{QPS: qps, Observe: func(_ context.Context, a rest.Attempt) { throttled += a.Throttled }}
			client := scripted(t, config, func(*http.Request) (*http.Response, error) { return reply(200, "") })
			start := time.Now()
			for range 200 {
				read(t, client, get)
				read(t, client, stream)
			}
			require.InDelta(t, want, time.Since(start), float64(time.Millisecond))
			require.Equal(t, time.Since(start), throttled)
		})
	}
}

func TestRedirectsStayOnTheServer(t *testing.T) {
	var reached []string
	client := scripted(t, rest.Config{BearerToken: secret}, func(req *http.Request) (*http.Response, error) {
		if to := req.URL.Query().Get("to"); to != "" {
			return reply(307, "", "Location", to)
		}
		if req.URL.Path == "/loop" {
			return reply(302, "", "Location", "/loop")
		}
		reached = append(reached, req.URL.String()+" "+req.Header.Get("Authorization"))
		return reply(200, "")
	})
	via := func(r rest.Request, to string) rest.Request {
		r.Query = map[string][]string{"to": {to}}
		return r
	}
	read(t, client, via(get, "/moved"))
	for _, r := range []rest.Request{
		via(get, "https://other.test/login?code="+secret), via(get, "//other.test/"), via(get, "http://cluster.test/"),
		via(get, "https://cluster.test:8443/"), via(create, "/moved"), {Path: "/loop"},
	} {
		err := failure(t, client, r)
		require.ErrorContains(t, err, "redirects are followed only")
		require.NotContains(t, err.Error(), secret)
	}
	require.Equal(t, []string{"https://cluster.test/moved Bearer " + secret}, reached)
}

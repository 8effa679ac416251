package rest_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/rest"
)

// drip answers with count bytes, one after each pause.
func drip(code, count int, pause time.Duration) script {
	return func(req *http.Request) (*http.Response, error) {
		return replyWith(req, code, func(w io.Writer) {
			for range count {
				select {
				case <-time.After(pause):
					fmt.Fprint(w, "x")
				case <-req.Context().Done():
					synctest.Wait() // let the pipe fail first
					return
				}
			}
		})
	}
}

func TestTimeLimits(t *testing.T) {
	const s = time.Second
	for name, c := range map[string]struct {
		timeout time.Duration
		request rest.Request
		server  script
		took    time.Duration
		message string // of the error, if one is due
	}{
		"Timeout ends a call":                     {3 * s, get, hang, 3 * s, "Config.Timeout of 3s"},
		"Timeout covers the reply":                {3 * s, get, drip(200, 10, 2*s), 3 * s, "Config.Timeout of 3s"},
		"Timeout covers the opening of a stream":  {3 * s, stream, hang, 3 * s, "Config.Timeout of 3s"},
		"Timeout covers the refusal of a stream":  {3 * s, stream, drip(403, 10, 2*s), 3 * s, "Config.Timeout of 3s"},
		"Timeout spares an open stream":           {3 * s, stream, drip(200, 20, s), 20 * s, ""},
		"a write that times out may have run":     {3 * s, create, hang, 3 * s, "outcome is unknown"},
		"by default, silence ends a call":         {0, get, hang, 90 * s, "sent nothing for 1m30s"},
		"by default, silence ends a reply":        {0, get, drip(200, 1, time.Hour), 90 * s, "sent nothing for 1m30s"},
		"by default, a long list goes on":         {0, get, drip(200, 60, time.Minute), time.Hour, ""},
		"by default, a stream may be silent":      {0, stream, drip(200, 1, time.Hour), time.Hour, ""},
		"a negative Timeout puts up with silence": {-1, get, drip(200, 1, time.Hour), time.Hour, ""},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				_, err := scripted(t, rest.Config{Timeout: c.timeout}, c.server).Read(t.Context(), c.request)
				require.Equal(t, c.took, time.Since(start))
				if c.message == "" {
					require.NoError(t, err)
				} else {
					require.ErrorContains(t, err, c.message)
					require.ErrorIs(t, err, context.DeadlineExceeded)
				}
			})
		})
	}
}

func TestASlowReaderIsNotTakenForASilentServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		resp, err := scripted(t, rest.Config{}, drip(200, 2, time.Second)).Do(t.Context(), get)
		require.NoError(t, err)
		defer resp.Body.Close()
		for range 2 {
			time.Sleep(time.Hour)
			_, err = resp.Body.Read(make([]byte, 1))
			require.NoError(t, err)
		}
	})
}

func TestAStreamCutByTheClientSaysWhy(t *testing.T) {
	reason := errors.New("shutting down")
	for _, byClose := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			// This server ends the stream cleanly when its client goes away.
			client := scripted(t, rest.Config{}, func(req *http.Request) (*http.Response, error) {
				r, w := io.Pipe()
				context.AfterFunc(req.Context(), func() { w.Close() })
				return &http.Response{StatusCode: http.StatusOK, Body: r}, nil
			})
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			time.AfterFunc(time.Minute, func() {
				if byClose {
					client.Close()
				} else {
					cancel(reason)
				}
			})
			_, err := client.Read(ctx, stream)
			if byClose {
				require.ErrorIs(t, err, rest.ErrClosed)
				require.ErrorIs(t, failure(t, client, get), rest.ErrClosed)
			} else {
				require.ErrorIs(t, err, context.Canceled)
				require.ErrorIs(t, err, reason)
			}
		})
	}
}

func TestACancelledWriteIsNotSent(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := scripted(t, rest.Config{}, hang).Do(ctx, create)
	require.Equal(t, context.Canceled, err)
}

func TestEachAttemptGetsHeadersOfItsOwn(t *testing.T) {
	request := rest.Request{Header: http.Header{"Accept": append(make([]string, 0, 4), "a"), "user-agent": {"mine"}}}
	client := scripted(t, rest.Config{BearerToken: "token"}, func(req *http.Request) (*http.Response, error) {
		req.Header.Add("Accept", "b")
		req.Header.Add("Authorization", "more")
		return reply(200, strings.Join(append(req.Header["Authorization"], req.Header["User-Agent"]...), ","))
	})
	for range 2 {
		require.Equal(t, "Bearer token,more,mine", read(t, client, request))
	}
	require.Equal(t, []string{"a", ""}, request.Header["Accept"][:2])
}

func BenchmarkDo(b *testing.B) {
	resp := http.Response{StatusCode: http.StatusOK}
	client := scripted(b, rest.Config{BearerToken: secret}, func(*http.Request) (*http.Response, error) {
		resp.Body = http.NoBody
		return &resp, nil
	})
	request := rest.Request{Path: "/api/v1/namespaces/web/pods/web-0", Header: http.Header{"Accept": {rest.ContentTypeProtobuf}}}
	b.ReportAllocs()
	for b.Loop() {
		resp, err := client.Do(context.Background(), request)
		if err != nil {
			b.Fatal(err)
		}
		resp.Body.Close()
	}
}

package faultproxy

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

type instantServer struct{}

func (instantServer) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{Body: io.NopCloser(iotest.OneByteReader(strings.NewReader("events")))}, nil
}

func TestWatchLagSlowsWatchesOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lag WatchLag
		client := http.Client{Transport: lag.Wrap(instantServer{})}
		took := func(path string) time.Duration {
			began := time.Now()
			resp, err := client.Get("http://127.0.0.1" + path)
			require.NoError(t, err)
			defer resp.Body.Close()
			body, err := io.ReadAll(resp.Body)
			require.NoError(t, err)
			require.Equal(t, "events", string(body))
			return time.Since(began)
		}
		lag.Delay(2 * time.Second)
		require.Zero(t, took("/api/v1/pods"))
		require.Equal(t, 2*time.Second, took("/api/v1/pods?watch=true"))

		lag.Hold()
		time.AfterFunc(time.Hour, lag.Release)
		require.Zero(t, took("/api/v1/pods"))
		require.Equal(t, time.Hour, took("/api/v1/watch/pods"))
	})
}

package rest_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestEveryAttemptIsObservedAndLogged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log logBuffer
		var attempts []rest.Attempt
		config := rest.Config{Logger: log.logger(), Observe: func(_ context.Context, a rest.Attempt) { attempts = append(attempts, a) }}
		client := scripted(t, config, func(*http.Request) (*http.Response, error) {
			time.Sleep(time.Second)
			if len(attempts) == 0 {
				return nil, io.EOF
			}
			return reply([]int{1: 429, 2: 200}[len(attempts)], "")
		})
		read(t, client, rest.Request{Path: "/api/v1/pods", Verb: "list", Resource: "pods"})

		require.ErrorIs(t, attempts[0].Err, io.EOF)
		attempts[0].Err = nil
		var want []rest.Attempt
		for i, code := range []int{0, 429, 200} {
			want = append(want, rest.Attempt{Method: "GET", Path: "/api/v1/pods", Verb: "list", Resource: "pods", Number: i + 1, Duration: time.Second, StatusCode: code})
		}
		require.Equal(t, want, attempts)
		require.Contains(t, log.String(), "level=DEBUG msg=request method=GET path=/api/v1/pods attempt=3 duration=1s verb=list status=200")
	})
}

func TestEachWarningIsLoggedOnce(t *testing.T) {
	var log logBuffer
	config := clustertest.Config(t)
	config.Logger = log.logger()
	client := clustertest.ClientFor(t, config)
	for range 3 {
		read(t, client, rest.Request{Path: "/api/v1/endpoints"})
	}
	require.Equal(t, 1, strings.Count(log.String(), "v1 Endpoints is deprecated"), log.String())
}

func TestAWarningHandlerGetsThemAll(t *testing.T) {
	var warnings []string
	config := rest.Config{WarningHandler: func(_ context.Context, text string) { warnings = append(warnings, text) }}
	client := scripted(t, config, func(*http.Request) (*http.Response, error) {
		return reply(200, "", "Warning", `299 - "a \"b\"", 110 - "stale"`, "Warning", "nonsense", "Warning", `299 - "c"`)
	})
	read(t, client, get)
	read(t, client, get)
	require.Equal(t, []string{`a "b"`, "c", `a "b"`, "c"}, warnings)
}

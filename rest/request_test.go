package rest_test

import (
	"context"
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestAQueryInThePathIsRefused(t *testing.T) {
	require.ErrorContains(t, failure(t, scripted(t, rest.Config{}, hang), rest.Request{Path: "/api?limit=1"}), "put parameters in Query")
}

func TestRoundTripLeavesTheStatusAloneAndRefusesOtherHosts(t *testing.T) {
	sent := 0
	client := scripted(t, rest.Config{BearerToken: "token"}, func(req *http.Request) (*http.Response, error) {
		sent++
		if req.URL.Path == "/away" {
			return reply(302, "", "Location", "https://other.test/")
		}
		return reply(429, req.Header.Get("Authorization"), "Retry-After", "1")
	})
	req := &http.Request{URL: client.URL("/", nil), Header: http.Header{}}
	resp, err := client.RoundTrip(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	require.Equal(t, "Bearer token", string(body))
	require.Empty(t, req.Header)

	_, err = (&http.Client{Transport: client}).Get(client.URL("/away", nil).String())
	require.ErrorContains(t, err, "https://other.test is not this client's server")
	require.Equal(t, 2, sent)
}

func TestAnUpgradedConnectionOutlivesItsContextButNotTheClient(t *testing.T) {
	client := clustertest.ClientFor(t, serve(t, issue(t, "ca", nil), whoami))
	read(t, client, get) // leaves an HTTP/2 connection, which the upgrade must not use
	ctx, cancel := context.WithCancel(t.Context())
	resp, err := upgrade(ctx, client, "/")
	cancel()
	require.NoError(t, err)
	requireEcho(t, resp)

	client.Close()
	_, err = io.ReadAll(resp.Body)
	require.ErrorIs(t, err, rest.ErrClosed)
}

package rest_test

import (
	"context"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestRequestsThatStartTogetherShareHandshakes(t *testing.T) {
	const dialTime = 100 * time.Millisecond
	ca := issue(t, "ca", nil)
	for name, c := range map[string]struct {
		requests, dials       int
		http1, firstDialHangs bool
		within                time.Duration
	}{
		"one connection":      {requests: 40, dials: 1, within: dialTime},
		"more than one holds": {requests: 250, dials: 3, within: 4 * dialTime},
		"HTTP/1.1":            {requests: 10, dials: 10, http1: true, within: 2 * dialTime},
		"a dial that hangs":   {requests: 10, dials: 10, firstDialHangs: true, within: time.Second + dialTime},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var arrived, callers sync.WaitGroup
				arrived.Add(c.requests)
				server := &http.Server{
					TLSConfig: serverTLS(t, ca), HTTP2: &http.HTTP2Config{MaxConcurrentStreams: 100}, ErrorLog: log.New(io.Discard, "", 0),
					Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) { arrived.Done(); arrived.Wait() }),
				}
				if c.http1 {
					server.TLSConfig.NextProtos, server.Protocols = nil, new(http.Protocols)
					server.Protocols.SetHTTP1(true)
				}
				listener := make(pipeListener)
				go func() { _ = server.ServeTLS(listener, "", "") }()
				defer server.Close()

				var dials atomic.Int32
				client := clustertest.ClientFor(t, &rest.Config{
					Host: "https://cluster.test", TLSClientConfig: rest.TLSClientConfig{CAData: []byte(ca.cert)},
					Dial: func(ctx context.Context, _, _ string) (net.Conn, error) {
						if dials.Add(1) == 1 && c.firstDialHangs {
							<-ctx.Done()
							return nil, ctx.Err()
						}
						time.Sleep(dialTime)
						return listener.connect(new(atomic.Bool)), nil
					},
				})
				start := time.Now()
				for range c.requests {
					callers.Go(func() {
						_, err := client.Read(t.Context(), get)
						assert.NoError(t, err)
					})
				}
				callers.Wait()
				require.LessOrEqual(t, time.Since(start), c.within)
				time.Sleep(time.Minute) // no dial comes late
				require.EqualValues(t, c.dials, dials.Load())
			})
		})
	}
}

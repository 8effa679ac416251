package rest_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

// serveFrames starts an HTTP/2 server that gives its first request to interrupt, and answers 200 to the rest.
func serveFrames(t *testing.T, interrupt func(f *http2.Framer, stream uint32) error) (*rest.Config, *atomic.Int32) {
	var requests atomic.Int32
	speak := func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
		_, err := io.ReadFull(conn, make([]byte, len(http2.ClientPreface)))
		framer := http2.NewFramer(conn, conn)
		if err == nil {
			err = framer.WriteSettings()
		}
		for err == nil {
			var frame http2.Frame
			frame, err = framer.ReadFrame()
			headers, ok := frame.(*http2.HeadersFrame)
			if ok && requests.Add(1) == 1 {
				err = interrupt(framer, headers.StreamID)
			} else if ok {
				var block bytes.Buffer
				_ = hpack.NewEncoder(&block).WriteField(hpack.HeaderField{Name: ":status", Value: "200"})
				err = framer.WriteHeaders(http2.HeadersFrameParam{StreamID: headers.StreamID, BlockFragment: block.Bytes(), EndHeaders: true, EndStream: true})
			}
		}
	}
	return serve(t, issue(t, "ca", nil), nil, func(s *httptest.Server) {
		s.Config.TLSNextProto = map[string]func(*http.Server, *tls.Conn, http.Handler){"h2": speak}
	}), &requests
}

func TestAWriteThatIsResetIsSentOnce(t *testing.T) {
	for _, r := range []rest.Request{create, {Method: http.MethodDelete, Path: "/api/v1/nodes/a"}} {
		for _, foreign := range []bool{false, true} {
			config, requests := serveFrames(t, func(f *http2.Framer, stream uint32) error { return f.WriteRSTStream(stream, http2.ErrCodeProtocol) })
			if foreign {
				roots := x509.NewCertPool()
				roots.AppendCertsFromPEM(config.CAData)
				transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
				t.Cleanup(transport.CloseIdleConnections)
				config = &rest.Config{Host: config.Host, Transport: transport}
			}
			require.ErrorIs(t, failure(t, clustertest.ClientFor(t, config), r), rest.ErrOutcomeUnknown)
			require.EqualValues(t, 1, requests.Load())
		}
	}
}

func TestAWriteThatHTTP2TurnedAwayIsSentAgain(t *testing.T) {
	for _, turnAway := range []func(*http2.Framer, uint32) error{
		func(f *http2.Framer, stream uint32) error {
			return f.WriteRSTStream(stream, http2.ErrCodeRefusedStream)
		},
		func(f *http2.Framer, _ uint32) error { return f.WriteGoAway(0, http2.ErrCodeNo, nil) },
	} {
		config, requests := serveFrames(t, turnAway)
		config.MaxRetries = -1
		read(t, clustertest.ClientFor(t, config), create)
		require.EqualValues(t, 2, requests.Load())
	}
}

func TestOnlyTheServersOwn401RepeatsAProxiedRequest(t *testing.T) {
	const status = `{"kind":"Status","reason":"Unauthorized","code":401}`
	for name, c := range map[string]struct {
		body, flowSchema string
		sent             int32
	}{
		"the API server":            {status, "", 2},
		"a pod":                     {`{"error":"log in"}`, "", 1},
		"a pod that speaks like it": {status, "some-uid", 1},
	} {
		dir := t.TempDir()
		var sent atomic.Int32
		config := serve(t, issue(t, "ca", nil), func(w http.ResponseWriter, _ *http.Request) {
			writeFile(t, dir, "token", fmt.Sprint("token-", sent.Add(1)))
			w.Header().Set("X-Kubernetes-Pf-Flowschema-Uid", c.flowSchema)
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprint(w, c.body)
		})
		config.BearerTokenFile = writeFile(t, dir, "token", "token-0")
		client := clustertest.ClientFor(t, config)
		req, err := http.NewRequest(http.MethodPost, client.URL("/api/v1/namespaces/a/pods/b/proxy/orders", nil).String(), strings.NewReader("one"))
		require.NoError(t, err)
		resp, err := client.RoundTrip(req)
		require.NoError(t, err)
		body, err := io.ReadAll(resp.Body)
		require.NoError(t, err)
		resp.Body.Close()
		require.Equal(t, c.body, string(body), name)
		require.Equal(t, c.sent, sent.Load(), name)
	}
}

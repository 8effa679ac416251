package rest_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

// pipeListener accepts connections that live in memory.
type pipeListener chan net.Conn

func (l pipeListener) Addr() net.Addr { return &net.TCPAddr{} }
func (l pipeListener) Close() error   { close(l); return nil }
func (l pipeListener) Accept() (net.Conn, error) {
	if conn, ok := <-l; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}

// connect opens a connection, which drops all bytes while lost is set.
func (l pipeListener) connect(lost *atomic.Bool) net.Conn {
	near, a := net.Pipe()
	b, far := net.Pipe()
	go relay(a, b, lost)
	go relay(b, a, lost)
	l <- far
	return near
}

// relay copies until from ends, dropping what comes while lost is set.
func relay(to, from net.Conn, lost *atomic.Bool) {
	queue := make(chan []byte, 100)
	defer close(queue)
	go func() {
		defer to.Close()
		for data := range queue {
			_, _ = to.Write(data)
		}
	}()
	for {
		data := make([]byte, 32<<10)
		n, err := from.Read(data)
		if err != nil {
			return
		}
		if !lost.Load() {
			queue <- data[:n]
		}
	}
}

func TestADeadConnectionIsNoticedByPings(t *testing.T) {
	ca := issue(t, "ca", nil)
	synctest.Test(t, func(t *testing.T) {
		server := &http.Server{TLSConfig: serverTLS(t, ca), ErrorLog: log.New(io.Discard, "", 0), Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/watch" {
				w.(http.Flusher).Flush()
				<-r.Context().Done()
			}
			fmt.Fprint(w, r.Proto)
		})}
		listener := make(pipeListener)
		go func() { _ = server.ServeTLS(listener, "", "") }()
		defer server.Close()

		lost := new(atomic.Bool)
		client := clustertest.ClientFor(t, &rest.Config{
			Host: "https://cluster.test", TLSClientConfig: rest.TLSClientConfig{CAData: []byte(ca.cert)},
			Dial: func(context.Context, string, string) (net.Conn, error) {
				return listener.connect(lost), nil
			},
		})
		start := time.Now()
		time.AfterFunc(time.Hour+time.Second, func() { lost.Store(true) })
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Hour)
		defer cancel()
		_, err := client.Read(ctx, rest.Request{Path: "/watch", Stream: true})
		require.ErrorContains(t, err, "connection lost")
		require.WithinRange(t, time.Now(), start.Add(time.Hour), start.Add(time.Hour+21*time.Second))

		lost.Store(false)
		require.Equal(t, "HTTP/2.0", read(t, client, get))
	})
}

func TestClosedClientsLeaveNothingBehind(t *testing.T) {
	ca := issue(t, "ca", nil)
	var open atomic.Int32
	config := serve(t, ca, whoami, func(s *httptest.Server) {
		s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
			open.Add(map[http.ConnState]int32{http.StateNew: 1, http.StateClosed: -1}[state])
		}
	})
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	goroutines, before := goleak.IgnoreCurrent(), heap()
	for range 1000 {
		id := issue(t, "user", ca)
		config.CertData, config.KeyData = []byte(id.cert), []byte(id.key)
		client, err := rest.NewClient(config)
		require.NoError(t, err)
		require.Equal(t, "user", read(t, client, get))
		client.Close()
	}
	eventually(t, "sockets and goroutines are gone", func() bool { return open.Load() == 0 && goleak.Find(goroutines) == nil })
	// A connection holds 30 KB, and net/http lets go of it when its next ping is due.
	eventually(t, "the heap is back", func() bool {
		time.Sleep(time.Second)
		return heap()-before < 1<<20
	})
}

// startProxy runs an HTTP or SOCKS5 proxy that leads to target, whatever it is
// asked for. It returns its address and a count of tunnels.
func startProxy(t *testing.T, scheme, target string) (*url.URL, *atomic.Int32) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	tunnels := new(atomic.Int32)
	tunnel := func(conn net.Conn) {
		defer conn.Close()
		in := bufio.NewReader(conn)
		if scheme == "socks5" {
			skipCounted := func(before, after int) {
				_, _ = in.Discard(before)
				count, _ := in.ReadByte()
				_, _ = in.Discard(int(count) + after)
			}
			skipCounted(1, 0) // the offered methods
			fmt.Fprint(conn, "\x05\x00")
			skipCounted(4, 2) // the host name and port
			fmt.Fprint(conn, "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00")
		} else if req, err := http.ReadRequest(in); err != nil || req.Header.Get("Proxy-Authorization") != "Basic bWU6cHc=" {
			fmt.Fprint(conn, "HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")
			return
		} else {
			fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
		}
		server, err := net.Dial("tcp", target)
		if err != nil {
			return
		}
		defer server.Close()
		tunnels.Add(1)
		go func() { _, _ = io.Copy(conn, server) }()
		_, _ = io.Copy(server, in)
	}
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go tunnel(conn)
		}
	}()
	return &url.URL{Scheme: scheme, Host: listener.Addr().String(), User: url.UserPassword("me", "pw")}, tunnels
}

// dialOnly connects to one address, and records attempts at any other.
func dialOnly(allowed string, others *atomic.Int32) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if address != allowed {
			others.Add(1)
			return nil, errors.New("no direct route")
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}
}

func TestCallsAndUpgradesUseTheProxyAndTheSameTLS(t *testing.T) {
	ca := issue(t, "ca", nil)
	id, target := issue(t, "user", ca), serve(t, ca, whoami).Host[len("https://"):]
	for _, scheme := range []string{"http", "socks5"} {
		proxy, tunnels := startProxy(t, scheme, target)
		kubeconfig, err := rest.ParseKubeconfig([]byte(`
contexts: [{name: c, context: {cluster: c}}]
clusters: [{name: c, cluster: {server: "https://hidden.test", tls-server-name: cluster.test, proxy-url: "` + proxy.String() + `"}}]`))
		require.NoError(t, err)
		config, err := kubeconfig.Config("c")
		require.NoError(t, err)
		var direct atomic.Int32
		config.Dial = dialOnly(proxy.Host, &direct)
		config.CAData, config.CertData, config.KeyData = []byte(ca.cert), []byte(id.cert), []byte(id.key)

		client := clustertest.ClientFor(t, config)
		require.Equal(t, "user", read(t, client, get))
		resp, err := upgrade(t.Context(), client, "/")
		require.NoError(t, err)
		require.Equal(t, "user", resp.Header.Get("Name"))
		requireEcho(t, resp)
		require.EqualValues(t, 2, tunnels.Load())
		require.Zero(t, direct.Load())
	}
}

func TestARefusingProxyIsNotBypassed(t *testing.T) {
	config := serve(t, issue(t, "ca", nil), whoami)
	proxy, _ := startProxy(t, "http", config.Host[len("https://"):])
	proxy.User = url.UserPassword("me", secret)
	config.Proxy, config.MaxRetries = http.ProxyURL(proxy), -1
	client := clustertest.ClientFor(t, config)

	err := failure(t, client, create)
	require.ErrorContains(t, err, "Proxy Authentication Required")
	require.NotErrorIs(t, err, rest.ErrOutcomeUnknown)
	requireNoSecret(t, err.Error())
	_, err = upgrade(t.Context(), client, "/")
	require.ErrorContains(t, err, "Proxy Authentication Required")
}

func TestProxyVariables(t *testing.T) {
	config := serve(t, issue(t, "ca", nil), whoami)
	proxy, _ := startProxy(t, "http", config.Host[len("https://"):])
	config.Host, config.ServerName, config.MaxRetries = "https://192.0.2.1", "cluster.test", -1
	t.Setenv("HTTPS_PROXY", proxy.String())
	for noProxy, bypassed := range map[string]bool{"other.test": false, "192.0.2.0/24": true} {
		t.Setenv("NO_PROXY", noProxy)
		var direct atomic.Int32
		config.Dial = dialOnly(proxy.Host, &direct)
		_, err := clustertest.ClientFor(t, config).Read(t.Context(), get)
		require.Equal(t, bypassed, direct.Load() > 0)
		require.Equal(t, bypassed, err != nil, err)
	}
}

func TestAWrapperSeesCallsAndUpgradesWithTheirCredentials(t *testing.T) {
	config := serve(t, issue(t, "ca", nil), whoami)
	config.BearerToken = "token"
	var seen []string
	config.WrapTransport = func(next http.RoundTripper) http.RoundTripper {
		return script(func(req *http.Request) (*http.Response, error) {
			seen = append(seen, req.Header.Get("Authorization"))
			return next.RoundTrip(req)
		})
	}
	client := clustertest.ClientFor(t, config)
	read(t, client, get)
	resp, err := upgrade(t.Context(), client, "/")
	require.NoError(t, err)
	requireEcho(t, resp)
	require.Equal(t, []string{"Bearer token", "Bearer token"}, seen)
}

func TestACallersHTTPClientCutsNoStreamAndFollowsNoRedirect(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := script(func(req *http.Request) (*http.Response, error) {
			if req.URL.Path == "/away" {
				return reply(302, "", "Location", "https://other.test/")
			}
			return drip(200, 5, 2*time.Second)(req)
		})
		client := clustertest.ClientFor(t, &rest.Config{Host: "https://cluster.test", HTTPClient: &http.Client{Transport: server, Timeout: 3 * time.Second}})
		require.Equal(t, "xxxxx", read(t, client, stream))
		require.ErrorIs(t, failure(t, client, get), context.DeadlineExceeded)
		require.ErrorContains(t, failure(t, client, rest.Request{Path: "/away"}), "redirects are followed only")
	})
}

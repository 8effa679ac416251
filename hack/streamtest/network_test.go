package streamtest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

// requireStreamsWork opens one log, one exec and one forwarded connection.
func requireStreamsWork(t *testing.T, r rig, cfg *rest.Config) {
	t.Helper()
	pods, pod := podsFor(t, cfg), r.node.Run(t, namespace, echo())
	pod.Log().Print("line")
	requireRest(t, openLog(t, pods, pod, rest.LogOptions{}), "line\n")
	var out bytes.Buffer
	require.NoError(t, pods.Exec(patient(t), pod.Name, rest.ExecOptions{Command: []string{"cat"}, Stdin: strings.NewReader("x"), Stdout: &out}))
	require.Equal(t, "x", out.String())
	require.NoError(t, say(dial(t, pods, pod.Name), 'a'))
}

// gateway serves r's server under a path prefix, after filter has seen each request.
func gateway(t *testing.T, r rig, prefix string, filter func(http.ResponseWriter, *http.Request) bool) string {
	client := clustertest.ClientFor(t, r.cfg)
	proxy := http.StripPrefix(prefix, &httputil.ReverseProxy{
		Rewrite:   func(p *httputil.ProxyRequest) { p.SetURL(client.URL("/", nil)) },
		Transport: client,
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if filter(w, req) {
			proxy.ServeHTTP(w, req)
		}
	}))
	t.Cleanup(server.Close)
	return server.URL + prefix
}

func TestStreamsKeepAPathPrefix(t *testing.T) {
	r := newRig(t, clustertest.Config(t))
	host := gateway(t, r, "/clusters/one", func(http.ResponseWriter, *http.Request) bool { return true })
	requireStreamsWork(t, r, &rest.Config{Host: host, StreamProtocol: rest.StreamSPDY})
	requireStreamsWork(t, r, &rest.Config{Host: host + "/", StreamProtocol: rest.StreamWebSocket})
}

func TestStreamsFallBackWhenAGatewayDoesNotPassSPDY(t *testing.T) {
	r := newRig(t, clustertest.Config(t))
	for name, mistreat := range map[string]func(http.ResponseWriter, *http.Request) bool{
		"refuses": func(w http.ResponseWriter, _ *http.Request) bool {
			http.Error(w, "upgrade_failed", http.StatusForbidden)
			return false
		},
		"drops the header": func(_ http.ResponseWriter, req *http.Request) bool {
			req.Header.Del("Upgrade")
			return true
		},
		"hangs up": func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) },
	} {
		t.Run(name, func(t *testing.T) {
			host := gateway(t, r, "", func(w http.ResponseWriter, req *http.Request) bool {
				return req.Header.Get("Upgrade") != "SPDY/3.1" || mistreat(w, req)
			})
			requireStreamsWork(t, r, &rest.Config{Host: host})
			_, err := podsFor(t, &rest.Config{Host: host, StreamProtocol: rest.StreamSPDY}).Dial(patient(t), r.run(t, echo()), 80)
			require.Error(t, err)
		})
	}
}

// greetSOCKS5 accepts no authentication, and a request for an IPv4 address.
func greetSOCKS5(conn net.Conn) error {
	for _, step := range []struct {
		request int
		reply   []byte
	}{{3, []byte{5, 0}}, {10, []byte{5, 0, 0, 1, 0, 0, 0, 0, 0, 0}}} {
		if _, err := io.CopyN(io.Discard, conn, int64(step.request)); err != nil {
			return err
		}
		if _, err := conn.Write(step.reply); err != nil {
			return err
		}
	}
	return nil
}

func TestStreamsUseTheConfiguredProxyOnly(t *testing.T) {
	r := newRig(t, clustertest.Config(t))
	for scheme, greet := range map[string]func(net.Conn) error{"http": greetCONNECT, "socks5": greetSOCKS5} {
		for _, protocol := range []rest.StreamProtocol{"", rest.StreamWebSocket} {
			t.Run(scheme+" "+string(protocol), func(t *testing.T) {
				l := listen(t)
				go relayAll(l, strings.TrimPrefix(r.cfg.Host, "https://"), greet)
				var direct atomic.Int32
				cfg := *r.cfg
				cfg.StreamProtocol, cfg.Proxy = protocol, http.ProxyURL(&url.URL{Scheme: scheme, Host: l.Addr().String()})
				cfg.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
					if address != l.Addr().String() {
						direct.Add(1)
						return nil, fmt.Errorf("dialed %s directly", address)
					}
					return new(net.Dialer).DialContext(ctx, network, address)
				}
				requireStreamsWork(t, r, &cfg)

				l.Close()
				_, err := podsFor(t, &cfg).Dial(patient(t), "any", 80)
				require.ErrorContains(t, err, "refused")
				require.Zero(t, direct.Load())
			})
		}
	}
}

func TestStreamsUseTheClientsCertificate(t *testing.T) {
	r := newRig(t, clustertest.Config(t))
	master, err := clustertest.Cluster(t).User("root", "system:masters")
	require.NoError(t, err)
	requireStreamsWork(t, r, master)

	nobody, err := clustertest.Cluster(t).User("nobody")
	require.NoError(t, err)
	_, err = podsFor(t, nobody).Dial(patient(t), "any", 80)
	require.True(t, apierrors.IsForbidden(err), "%v", err)
}

func TestClosingTheClientEndsItsStreams(t *testing.T) {
	eachProtocol(t, func(t *testing.T, r rig) {
		client := clustertest.ClientFor(t, r.cfg)
		pods, container := corev1client.New(client).Pods(namespace), hanging(t)
		container.Serve = echo().Serve
		pod := r.node.Run(t, namespace, container)
		log, conn := openLog(t, pods, pod, rest.LogOptions{Follow: true, Resume: true}), dial(t, pods, pod.Name)

		err := pods.Exec(patient(t), pod.Name, rest.ExecOptions{Command: []string{"x"}, Stdout: onWrite(client.Close)})
		require.ErrorIs(t, err, rest.ErrClosed)
		for _, stream := range []io.Reader{log, conn} {
			_, err = io.ReadAll(stream)
			require.ErrorIs(t, err, rest.ErrClosed)
		}
	})
}

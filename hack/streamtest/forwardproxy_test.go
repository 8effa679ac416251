package streamtest

import (
	"bytes"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	clientcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/remotecommand"

	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

// Only the proxies know where this host is.
const hiddenHost, proxyUser, proxyPassword = "cluster.invalid", "DOMAIN\\me", "p@ss:/ word"

// forwardProxy is an HTTP proxy to target that wants a password. As such proxies
// do, it drops the Upgrade header of a request that is not inside a tunnel.
func forwardProxy(target string) http.Handler {
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: target})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte(proxyUser+":"+proxyPassword)):
			w.WriteHeader(http.StatusProxyAuthRequired)
		case r.Method != http.MethodConnect:
			r.Header.Del("Upgrade")
			forward.ServeHTTP(w, r)
		case r.Host == hiddenHost+":443" || r.Host == hiddenHost+":80":
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				fmt.Fprint(conn, "HTTP/1.0 200 Connection established\r\nProxy-Agent: test\r\n\r\n")
				relay(conn, target)
			}
		default:
			w.WriteHeader(http.StatusBadGateway)
		}
	})
}

// greetSOCKS5WithPassword wants the password, and a request for the hidden host by its name.
func greetSOCKS5WithPassword(conn net.Conn) error {
	counted := func(text string) string { return string(rune(len(text))) + text }
	for _, step := range []struct {
		request string
		port    int
		reply   string
	}{
		{"\x05\x02\x00\x02", 0, "\x05\x02"},
		{"\x01" + counted(proxyUser) + counted(proxyPassword), 0, "\x01\x00"},
		{"\x05\x01\x00\x03" + counted(hiddenHost), 2, "\x05\x00\x00\x01\x00\x00\x00\x00\x00\x00"},
	} {
		request := make([]byte, 512)
		n, err := conn.Read(request)
		if err != nil || string(request[:max(0, n-step.port)]) != step.request {
			return errors.New("not the expected greeting")
		}
		fmt.Fprint(conn, step.reply)
	}
	return nil
}

// streamWithClientGo returns a log, followed by the output of an exec over each protocol, or "!" for each that fails.
func streamWithClientGo(t *testing.T, kubeconfig []byte, pod string) string {
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	require.NoError(t, err)
	core := clientcorev1.NewForConfigOrDie(config)
	log, err := core.Pods(namespace).GetLogs(pod, &corev1.PodLogOptions{}).DoRaw(patient(t))
	results := []string{outcome(t, string(log), err)}

	u := core.RESTClient().Post().Namespace(namespace).Resource("pods").Name(pod).SubResource("exec").URL()
	u.RawQuery = "command=cat&stdin=true&stdout=true"
	spdy, err := remotecommand.NewSPDYExecutor(config, http.MethodPost, u)
	require.NoError(t, err)
	websocket, err := remotecommand.NewWebSocketExecutor(config, http.MethodGet, u.String())
	require.NoError(t, err)
	for _, executor := range []remotecommand.Executor{spdy, websocket} {
		var out bytes.Buffer
		err := executor.StreamWithContext(patient(t), remotecommand.StreamOptions{Stdin: strings.NewReader("x"), Stdout: &out})
		results = append(results, outcome(t, out.String(), err))
	}
	return strings.Join(results, "")
}

func streamWithSkiff(t *testing.T, kubeconfig []byte, pod string) string {
	parsed, err := rest.ParseKubeconfig(kubeconfig)
	require.NoError(t, err)
	cfg, err := parsed.Config("")
	require.NoError(t, err)
	cfg.MaxRetries = -1
	var text []byte
	log, err := podsFor(t, cfg).Logs(patient(t), pod, rest.LogOptions{})
	if err == nil {
		defer log.Close()
		text, err = io.ReadAll(log)
	}
	results := []string{outcome(t, string(text), err)}

	for _, cfg.StreamProtocol = range []rest.StreamProtocol{rest.StreamSPDY, rest.StreamWebSocket} {
		var out bytes.Buffer
		err := podsFor(t, cfg).Exec(patient(t), pod, rest.ExecOptions{Command: []string{"cat"}, Stdin: strings.NewReader("x"), Stdout: &out})
		results = append(results, outcome(t, out.String(), err))
	}
	return strings.Join(results, "")
}

func outcome(t *testing.T, output string, err error) string {
	if err != nil {
		t.Log(err)
		return "!"
	}
	return output
}

func TestProxiesCarryWhatTheyDoForClientGo(t *testing.T) {
	r := newRig(t, clustertest.Config(t))
	pod := r.node.Run(t, namespace, echo())
	pod.Log().Print("line")
	plain, err := url.Parse(gateway(t, r, "", func(http.ResponseWriter, *http.Request) bool { return true }))
	require.NoError(t, err)
	secure := httptest.NewTLSServer(httputil.NewSingleHostReverseProxy(plain))
	t.Cleanup(secure.Close)
	// All of httptest's servers have this certificate, which is valid for loopback.
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})

	const all, none = "line\nxx", "!!!"
	for _, c := range []struct{ server, proxy, password, want string }{
		{"https", "http", proxyPassword, all},
		{"https", "https", proxyPassword, all},
		{"https", "socks5", proxyPassword, all},
		{"http", "http", proxyPassword, all},
		{"http", "socks5", proxyPassword, all},
		{"https", "http", "wrong", none},
		{"https", "socks5", "wrong", none},
		{"http", "http", "wrong", none},
		{"http", "https", proxyPassword, none}, // without the cluster's authority, nothing vouches for the proxy
	} {
		t.Run(fmt.Sprintf("%s through %s with %.5s", c.server, c.proxy, c.password), func(t *testing.T) {
			target := map[string]string{"http": plain.Host, "https": secure.Listener.Addr().String()}[c.server]
			proxy := url.URL{Scheme: c.proxy, User: url.UserPassword(proxyUser, c.password), Host: startProxy(t, c.proxy, target)}
			kubeconfig := fmt.Appendf(nil, `
current-context: test
contexts: [{name: test, context: {cluster: test}}]
clusters: [{name: test, cluster: {server: "%s://%s", proxy-url: %q, tls-server-name: 127.0.0.1, certificate-authority-data: %s}}]`,
				c.server, hiddenHost, &proxy, base64.StdEncoding.EncodeToString(authority))
			require.Equal(t, c.want, streamWithClientGo(t, kubeconfig, pod.Name), "client-go")
			require.Equal(t, c.want, streamWithSkiff(t, kubeconfig, pod.Name), "Skiff")
		})
	}
}

// startProxy returns the address of a new proxy to target.
func startProxy(t *testing.T, scheme, target string) string {
	if scheme == "socks5" {
		l := listen(t)
		go relayAll(l, target, greetSOCKS5WithPassword)
		return l.Addr().String()
	}
	server := httptest.NewUnstartedServer(forwardProxy(target))
	if scheme == "https" {
		server.StartTLS()
	} else {
		server.Start()
	}
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

package streamtest

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	discoveryv1client "github.com/kubeskiff/skiff/clientset/typed/discovery/v1"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
	"github.com/kubeskiff/skiff/testcluster"
)

// clusterIP is reserved for documentation, and is never dialed: see startClusterNetwork.
const clusterIP = "203.0.113.7"

// startClusterNetwork returns the flag with which an API server sends everything
// for pods, services and nodes to handler, as it would to a Konnectivity server.
// It does not proxy to loopback addresses, so the objects need another.
func startClusterNetwork(t *testing.T, handler http.Handler) string {
	dir, err := os.MkdirTemp("", "egress") // t.TempDir is too long for a socket's name
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	backend := listen(t)
	go http.Serve(backend, handler) //nolint:errcheck // it ends with the listener
	socket, err := net.Listen("unix", filepath.Join(dir, "socket"))
	require.NoError(t, err)
	t.Cleanup(func() { socket.Close() })
	go relayAll(socket, backend.Addr().String(), greetCONNECT)

	config := filepath.Join(dir, "config.yaml")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `
apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
- name: cluster
  connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %q}}}
`, socket.Addr()), 0o600))
	return "--egress-selector-config-file=" + config
}

// relayAll greets each connection and joins it to target, whatever it asked for.
func relayAll(l net.Listener, target string, greet func(net.Conn) error) {
	for {
		conn, err := l.Accept()
		if err != nil {
			return
		}
		go func() {
			defer conn.Close()
			if greet(conn) == nil {
				relay(conn, target)
			}
		}()
	}
}

// relay joins conn to target, and closes it at the end.
func relay(conn net.Conn, target string) {
	defer conn.Close()
	far, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(far, conn)
		far.Close()
	}()
	_, _ = io.Copy(conn, far)
}

func greetCONNECT(conn net.Conn) error {
	if _, err := http.ReadRequest(bufio.NewReader(conn)); err != nil {
		return err
	}
	_, err := io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
	return err
}

func createProxyTargets(t *testing.T, client *rest.Client) {
	ctx, core, meta := t.Context(), corev1client.New(client), metav1.ObjectMeta{Name: "web"}
	pod, err := core.Pods(namespace).Create(ctx, &corev1.Pod{
		ObjectMeta: meta, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "none"}}},
	}, rest.CreateOptions{})
	require.NoError(t, err)
	pod.Status.PodIP = clusterIP
	_, err = core.Pods(namespace).UpdateStatus(ctx, pod, rest.UpdateOptions{})
	require.NoError(t, err)

	_, err = core.Services(namespace).Create(ctx, &corev1.Service{
		ObjectMeta: meta, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Name: "http", Port: 80}}},
	}, rest.CreateOptions{})
	require.NoError(t, err)
	_, err = discoveryv1client.New(client).EndpointSlices(namespace).Create(ctx, &discoveryv1.EndpointSlice{
		ObjectMeta:  metav1.ObjectMeta{Name: "web", Labels: map[string]string{discoveryv1.LabelServiceName: "web"}},
		AddressType: discoveryv1.AddressTypeIPv4,
		Endpoints:   []discoveryv1.Endpoint{{Addresses: []string{clusterIP}, TargetRef: &corev1.ObjectReference{Kind: "Pod", Namespace: namespace, Name: "web"}}},
		Ports:       []discoveryv1.EndpointPort{{Name: new("http"), Port: new(int32(8080))}},
	}, rest.CreateOptions{})
	require.NoError(t, err)
	require.Eventually(t, func() bool { // the server reads the slices from a cache
		_, err := client.Read(ctx, rest.Request{Path: "/api/v1/namespaces/" + namespace + "/services/web:http/proxy/"})
		return !apierrors.IsServiceUnavailable(err)
	}, time.Minute, 20*time.Millisecond)

	_, err = core.Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: meta, Status: corev1.NodeStatus{Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: clusterIP}}},
	}, rest.CreateOptions{})
	require.NoError(t, err)
}

func TestProxyReachesPodsServicesAndNodes(t *testing.T) {
	t.Parallel()
	network := startClusterNetwork(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name := range r.Header {
			assert.NotRegexp(t, "^(Authorization|Impersonate-)", name)
		}
		if r.URL.Path == "/old" {
			http.Redirect(w, r, "/new?from=old", http.StatusFound)
			return
		}
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("Seen", fmt.Sprintf("%s %s %s %s", r.Method, r.URL, r.Header.Get("Custom"), body))
		w.WriteHeader(http.StatusTeapot)
	}))
	cfg := clustertest.Launch(t, testcluster.Options{APIServerFlags: []string{network}}).Config()
	cfg.Impersonate = rest.ImpersonationConfig{UserName: "operator", Groups: []string{"system:masters"}}
	client := clustertest.ClientFor(t, cfg)
	createProxyTargets(t, client)
	core := corev1client.New(client)

	for kind, transport := range map[string]http.RoundTripper{
		"pod":     core.Pods(namespace).Proxy("web:8080"),
		"service": core.Services(namespace).Proxy("web:http"),
		"node":    core.Nodes().Proxy("web:8080"),
	} {
		t.Run(kind, func(t *testing.T) {
			seen := func(method, target string) string {
				req, err := http.NewRequestWithContext(patient(t), method, "http://web"+target, strings.NewReader("body"))
				require.NoError(t, err)
				req.Header.Set("Custom", "header")
				resp, err := (&http.Client{Transport: transport}).Do(req)
				require.NoError(t, err)
				defer resp.Body.Close()
				require.Equal(t, http.StatusTeapot, resp.StatusCode)
				require.Empty(t, resp.Request.Header.Get("Authorization"))
				return resp.Header.Get("Seen")
			}
			const target = "/a%20b/c/?z=1&a=%2F&a=2&flag"
			for _, method := range []string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"} {
				require.Equal(t, method+" "+target+" header body", seen(method, target))
			}
			require.Equal(t, "GET /new?from=old header", seen("GET", "/old"))
			require.Equal(t, "GET /?q=1 header", seen("GET", "?q=1"))
		})
	}
}

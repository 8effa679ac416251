package conformance

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"

	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

const greeting = "hello from the node"

// greet is a node that answers every request, and every stream, with greeting.
func greet(w http.ResponseWriter, r *http.Request) {
	if !httpstream.IsUpgradeRequest(r) {
		w.Header().Set("Answer", greeting)
		fmt.Fprintln(w, greeting)
		return
	}
	protocol, count := "v4.channel.k8s.io", 4 // error, stdin, stdout and resize
	if strings.HasPrefix(r.URL.Path, "/portForward/") {
		protocol, count = "portforward.k8s.io", 2 // error and data
	}
	if _, err := httpstream.Handshake(r, w, []string{protocol}); err != nil {
		return
	}
	opened := make(chan httpstream.Stream, count)
	conn := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
		go func() { <-replied; opened <- stream }()
		return nil
	})
	if conn == nil {
		return
	}
	defer conn.Close()
	streams := map[string]httpstream.Stream{}
	for range count {
		select {
		case stream := <-opened:
			streams[stream.Headers().Get("streamType")] = stream
			go func() { _, _ = io.Copy(io.Discard, stream) }()
		case <-conn.CloseChan():
			return
		}
	}
	output, status := streams["stdout"], `{"status": "Success"}`
	if output == nil {
		output, status = streams["data"], ""
	}
	fmt.Fprint(output, greeting)
	output.Close()
	fmt.Fprint(streams["error"], status)
	streams["error"].Close()
	if status == "" {
		<-conn.CloseChan()
	}
}

// useStreams runs the rows of streams through the server, to a node on loopback.
func (s *session) useStreams(t *testing.T) {
	ctx, core := t.Context(), s.cs.CoreV1()
	node := httptest.NewTLSServer(http.HandlerFunc(greet))
	defer node.Close()
	address := node.Listener.Addr().(*net.TCPAddr)
	_, err := core.Nodes().Create(ctx, &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: sampleName},
		Status: corev1.NodeStatus{
			Addresses:       []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: address.IP.String()}},
			DaemonEndpoints: corev1.NodeDaemonEndpoints{KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(address.Port)}},
		},
	}, rest.CreateOptions{})
	require.NoError(t, err)
	pod := s.samples.object(t, corev1.SchemeGroupVersion.WithKind("Pod"), reflect.TypeFor[*corev1.Pod]()).(*corev1.Pod)
	pod.Spec.NodeName = sampleName
	_, err = core.Pods(s.namespace).Create(ctx, pod, rest.CreateOptions{})
	require.NoError(t, err)

	minor := clustertest.MinorVersion(t, s.cfg)
	for _, r := range rows() {
		op, _ := r.operation()
		switch {
		case !op.streams():
		case op.subresource == "proxy" && (op.Resource != "nodes" || minor > 21):
		case op.subresource != "proxy" && op.subresource != "log" && r.method == http.MethodGet && minor < 31:
			// An older server leaves WebSocket to the node, and this one speaks only SPDY.
		default:
			cfg := *s.cfg
			cfg.StreamProtocol = r.streamProtocol()
			got, err := useStream(t, newClientset(t, &cfg, ""), s.namespace, r, op)
			require.NoError(t, err, r.id)
			require.Equal(t, greeting, strings.TrimSpace(got), r.id)
			s.ranRows[r.id] = true
		}
	}
}

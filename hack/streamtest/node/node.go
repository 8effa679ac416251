package node

import (
	"context"
	"crypto/rand"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/rest"
)

// ContainerName is the name of the container that the node serves in each pod.
const ContainerName = "main"

// Node is a registered node that serves streams.
type Node struct {
	// Name is that of the Node object.
	Name string

	core *corev1client.Client
	pods sync.Map // of *Pod, by name

	mu    sync.Mutex // guards conns
	conns []net.Conn
}

// Start runs a node for cfg's server until the test ends.
func Start(t testing.TB, cfg *rest.Config) *Node {
	t.Helper()
	client, err := rest.NewClient(cfg)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	n := &Node{core: corev1client.New(client)}

	server := httptest.NewUnstartedServer(n.routes())
	server.Config.ConnContext = func(ctx context.Context, conn net.Conn) context.Context {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.conns = append(n.conns, conn)
		return ctx
	}
	server.StartTLS()
	t.Cleanup(func() {
		n.Disconnect()
		server.Close()
	})

	addr := server.Listener.Addr().(*net.TCPAddr)
	object := &corev1.Node{ObjectMeta: metav1.ObjectMeta{GenerateName: "node-"}}
	object.Status.Addresses = []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: addr.IP.String()}}
	object.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(addr.Port)
	object, err = n.core.Nodes().Create(t.Context(), object, rest.CreateOptions{})
	require.NoError(t, err)
	n.Name = object.Name
	return n
}

// Disconnect drops every connection from the API server, as a kubelet's restart does.
func (n *Node) Disconnect() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, conn := range n.conns {
		conn.Close()
	}
	n.conns = nil
}

// Pod is a pod on a [Node].
type Pod struct {
	Namespace, Name string

	node      *Node
	container Container

	mu            sync.Mutex // guards the logs
	log, previous *Log
}

// Run creates a running pod in the namespace. The node checks no credentials, so
// the pod's name is one that cannot be guessed.
func (n *Node) Run(t testing.TB, namespace string, container Container) *Pod {
	t.Helper()
	p := &Pod{Namespace: namespace, Name: "pod-" + strings.ToLower(rand.Text()), node: n, container: container, log: newLog()}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: p.Name},
		Spec: corev1.PodSpec{
			NodeName:   n.Name,
			Containers: []corev1.Container{{Name: ContainerName, Image: "none", Stdin: true, TTY: container.TTY}},
		},
	}
	if container.Sidecar {
		pod.Annotations = map[string]string{"kubectl.kubernetes.io/default-container": ContainerName}
		pod.Spec.Containers = append([]corev1.Container{{Name: "sidecar", Image: "none"}}, pod.Spec.Containers...)
	}
	if container.Edit != nil {
		container.Edit(pod)
	}
	_, err := n.core.Pods(namespace).Create(t.Context(), pod, rest.CreateOptions{})
	require.NoError(t, err)
	n.pods.Store(p.Name, p)
	p.setStatus(t, corev1.ContainerStatus{State: running()})
	return p
}

// Log returns the log of the container's current run.
func (p *Pod) Log() *Log { return p.logOf(false) }

func (p *Pod) logOf(previous bool) *Log {
	p.mu.Lock()
	defer p.mu.Unlock()
	if previous {
		return p.previous
	}
	return p.log
}

// Finish ends the container. As on a real node, its log ends before its status says so.
func (p *Pod) Finish(t testing.TB) {
	t.Helper()
	p.Log().finish()
	p.setStatus(t, corev1.ContainerStatus{State: terminated()})
}

// Restart ends the container and starts it again, with a new log.
func (p *Pod) Restart(t testing.TB) {
	t.Helper()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.log.finish()
	p.previous, p.log = p.log, newLog()
	p.setStatus(t, corev1.ContainerStatus{State: running(), LastTerminationState: terminated(), RestartCount: 1})
}

func (p *Pod) setStatus(t testing.TB, status corev1.ContainerStatus) {
	t.Helper()
	status.Name = ContainerName
	_, err := p.node.core.Pods(p.Namespace).ModifyStatus(t.Context(), p.Name, func(pod *corev1.Pod) error {
		pod.Status.Phase, pod.Status.ContainerStatuses = corev1.PodRunning, []corev1.ContainerStatus{status}
		return nil
	}, rest.UpdateOptions{})
	require.NoError(t, err)
}

func running() corev1.ContainerState {
	return corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: metav1.Now()}}
}

func terminated() corev1.ContainerState {
	return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{FinishedAt: metav1.Now()}}
}

// routes are a kubelet's.
func (n *Node) routes() http.Handler {
	mux := http.NewServeMux()
	for pattern, serve := range map[string]func(*Pod, http.ResponseWriter, *http.Request){
		"/exec/{namespace}/{pod}/{container}":          (*Pod).serveProcess,
		"/attach/{namespace}/{pod}/{container}":        (*Pod).serveProcess,
		"/portForward/{namespace}/{pod}":               (*Pod).servePortForward,
		"/containerLogs/{namespace}/{pod}/{container}": (*Pod).serveLog,
	} {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if p, ok := n.pods.Load(r.PathValue("pod")); ok && r.PathValue("container") != "sidecar" {
				serve(p.(*Pod), w, r)
			} else {
				http.NotFound(w, r)
			}
		})
	}
	return mux
}

package main

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestItFollowsMatchingPodsAsTheyStart(t *testing.T) {
	ctx, core, namespace := t.Context(), corev1client.New(clustertest.Client(t)), clustertest.Namespace(t)
	kubelet := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, "2026-01-01T00:00:00.000000000Z hello with tailLines=%s.\n", r.FormValue("tailLines"))
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}))
	t.Cleanup(kubelet.Close)
	node, err := core.Nodes().Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{GenerateName: "node-"}, Status: corev1.NodeStatus{
		Addresses: []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: "127.0.0.1"}},
		DaemonEndpoints: corev1.NodeDaemonEndpoints{
			KubeletEndpoint: corev1.DaemonEndpoint{Port: int32(kubelet.Listener.Addr().(*net.TCPAddr).Port)},
		},
	}}, rest.CreateOptions{})
	require.NoError(t, err)

	start := func(name, app string, restarts int32) {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": app}},
			Spec:       corev1.PodSpec{NodeName: node.Name, Containers: []corev1.Container{{Name: "main", Image: app}}},
			Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{
				{Name: "main", RestartCount: restarts, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}},
			}},
		}
		_, err := core.Pods(namespace).Apply(ctx, pod, rest.ApplyOptions{FieldManager: "test"})
		require.NoError(t, err)
		_, err = core.Pods(namespace).ApplyStatus(ctx, pod, rest.ApplyOptions{FieldManager: "test"})
		require.NoError(t, err)
	}
	start("db-0", "db", 0)
	start("web-0", "web", 0)

	program := clustertest.StartProgram(t, run, "-namespace", namespace, "-lines", "3", "app=web")
	require.Equal(t, "web-0/main: hello with tailLines=3.\n", program.Expect("web-0"))
	start("web-1", "web", 0)
	require.Equal(t, "web-1/main: hello with tailLines=.\n", program.Expect("web-1"))
	start("web-0", "web", 1)
	require.Equal(t, "web-0/main: hello with tailLines=.\n", program.Expect("web-0"))

	program.Interrupt()
	printed, err := program.Wait()
	require.NoError(t, err)
	require.Empty(t, printed)
}

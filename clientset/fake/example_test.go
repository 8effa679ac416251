package fake_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/rest"
)

func TestFindsRunningPods(t *testing.T) {
	cs := fake.NewClientset(t, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "web", Name: "web-0"},
		Status:     corev1.PodStatus{Phase: corev1.PodRunning},
	})
	running, err := cs.CoreV1().Pods("web").List(t.Context(), rest.ListOptions{FieldSelector: "status.phase=Running"})
	require.NoError(t, err)
	require.Len(t, running.Items, 1)
}

func TestCacheSeesANewPod(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := fake.NewServer(t)
		pods := informers.Start(t.Context(), server.Clientset().CoreV1().Pods(""), informers.Options{})
		lister, err := pods.Lister(t.Context())
		require.NoError(t, err)

		require.NoError(t, server.Add(&corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "web-0"}}))
		synctest.Wait() // until the server and the informer are idle
		require.Equal(t, 1, lister.Len())
	})
}

func ExampleStart() {
	server, err := fake.Start()
	if err != nil {
		panic(err)
	}
	defer server.Close()
	err = server.AddYAML(strings.NewReader(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: site, namespace: web}
status: {readyReplicas: 3}
`))
	if err != nil {
		panic(err)
	}

	site, err := server.Clientset().AppsV1().Deployments("web").Get(context.Background(), "site", rest.GetOptions{})
	if err != nil {
		panic(err)
	}
	fmt.Println(site.Status.ReadyReplicas)
	// Output: 3
}

func ExampleServer_Intercept() {
	server, err := fake.Start()
	if err != nil {
		panic(err)
	}
	defer server.Close()

	remove := server.Intercept(func(_ context.Context, r fake.Request) error {
		if r.Verb == "create" && r.Resource == "pods" {
			return apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New("over quota"))
		}
		return nil
	})
	defer remove()

	_, err = server.Clientset().CoreV1().Pods("web").Create(context.Background(), &corev1.Pod{}, rest.CreateOptions{})
	fmt.Println(apierrors.IsForbidden(err), len(server.Requests()))
	// Output: true 1
}

func ExampleServer_HandleExec() {
	server, err := fake.Start()
	if err != nil {
		panic(err)
	}
	defer server.Close()
	if err := server.Add(pod("web-0")); err != nil {
		panic(err)
	}

	server.SetLogs("web", "web-0", "app", "listening on :8080\n")
	server.HandleExec(func(_ context.Context, e fake.Exec) int {
		fmt.Fprintln(e.Stdout, "ran", e.Command, "in", e.Pod)
		return 0 // the exit code
	})

	err = server.Clientset().CoreV1().Pods("web").Exec(context.Background(), "web-0", rest.ExecOptions{Command: []string{"date"}, Stdout: os.Stdout})
	if err != nil {
		panic(err)
	}
	// Output: ran [date] in web-0
}

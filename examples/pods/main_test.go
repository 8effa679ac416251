package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestPrintsThePodsOfTheCurrentNamespace(t *testing.T) {
	for _, namespace := range []string{"default", "kube-system"} {
		_, err := corev1client.New(clustertest.Client(t)).Pods(namespace).Create(t.Context(), &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "in-" + namespace},
			Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}},
		}, rest.CreateOptions{})
		require.NoError(t, err)
	}
	t.Setenv("KUBECONFIG", clustertest.Cluster(t).Kubeconfig())

	out, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	require.NoError(t, err)
	defer out.Close()
	stdout := os.Stdout
	os.Stdout = out
	main()
	os.Stdout = stdout

	printed, err := os.ReadFile(out.Name())
	require.NoError(t, err)
	require.Equal(t, "in-default Pending\n", string(printed))
}

package listers_test

import (
	"os"
	"os/exec"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/samples"
	"github.com/kubeskiff/skiff/listers"
)

func startPods(t *testing.T, n int, opts informers.Options) (*informers.Informer[*corev1.Pod], listers.Lister[*corev1.Pod]) {
	server, err := fake.Start()
	require.NoError(t, err)
	t.Cleanup(func() { server.Close() })
	for i := range n {
		pod := samples.Pod(i, i)
		pod.Namespace = "default"
		require.NoError(t, server.Add(pod))
	}
	inf := informers.Start(t.Context(), server.Clientset().CoreV1().Pods(""), opts)
	lister, err := inf.Lister(t.Context())
	require.NoError(t, err)
	return inf, lister
}

func TestRepeatedScansStayDecodedUnlessViewBytesCapsThem(t *testing.T) {
	const pods, limit = 30, 50 << 10
	for _, viewBytes := range []int64{informers.DefaultViewBytes, informers.UnlimitedViewBytes, limit} {
		inf, lister := startPods(t, pods, informers.Options{ViewBytes: viewBytes})
		lister.View().List(labels.Everything())
		require.Zero(t, inf.Status().ViewBytes)
		lister.View().List(labels.Everything())

		if viewBytes == limit {
			require.InDelta(t, limit*3/4, inf.Status().ViewBytes, limit/4)
			continue
		}
		require.Greater(t, inf.Status().ViewBytes, int64(3*limit))
		allocations := testing.AllocsPerRun(3, func() {
			runtime.GC()
			lister.View().List(labels.Everything())
		})
		require.Less(t, allocations, float64(pods), "a scan decodes nothing")
	}
}

// The switch is read as a process starts, and what it finds is a panic, so this
// test runs itself again.
func TestTheMutationDetectorNamesTheChangedField(t *testing.T) {
	const role = "SKIFF_TEST_CHANGE_A_VIEW"
	if then := os.Getenv(role); then != "" {
		_, lister := startPods(t, 1, informers.Options{})
		pod := lister.View().List(labels.Everything())[0]
		if then == "change nothing" {
			lister.List(labels.Everything())[0].Spec.Containers[0].Image = "changed"
		} else {
			pod.Spec.Containers[0].Image = "changed"
		}
		if then == "wait" {
			time.Sleep(time.Minute)
		}
		lister.View().List(labels.Everything())
		return
	}
	for _, then := range []string{"read again", "wait", "change nothing"} {
		cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		cmd.Env = append(os.Environ(), "KUBE_CACHE_MUTATION_DETECTOR=true", role+"="+then)
		output, err := cmd.CombinedOutput()
		if then == "change nothing" {
			require.NoError(t, err, "%s", output)
			continue
		}
		require.Error(t, err)
		require.Contains(t, string(output), `changed .spec.containers[0].image in a view of pods "default/`)
	}
}

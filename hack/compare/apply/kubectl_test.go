package apply

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/clientset/dynamic"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

// folderOf writes copies of the sample, which has 20 objects, under other names.
func folderOf(t testing.TB, copies int) string {
	sample, err := os.ReadFile("testdata/kinds.yaml")
	require.NoError(t, err)
	folder := t.TempDir()
	for i := range copies {
		name := fmt.Sprintf("web-%d", i)
		text := bytes.ReplaceAll(sample, []byte("metadata: {name: web"), []byte("metadata: {name: "+name))
		require.NoError(t, os.WriteFile(filepath.Join(folder, name+".yaml"), text, 0o600))
	}
	return folder
}

// kubectl returns a function that applies a folder, with a cache that lasts.
func kubectl(t testing.TB) func(folder, namespace string) {
	program := os.Getenv("SKIFF_TEST_KUBECTL")
	if program == "" {
		t.Skip("SKIFF_TEST_KUBECTL is not set")
	}
	cache := t.TempDir()
	return func(folder, namespace string) {
		output, err := exec.CommandContext(t.Context(), program, "--kubeconfig", clustertest.Cluster(t).Kubeconfig(), "--cache-dir", cache,
			"apply", "--server-side", "--field-manager", manager, "--namespace", namespace, "--filename", folder).CombinedOutput()
		require.NoError(t, err, "%s", output)
	}
}

func skiff(t testing.TB, folder, namespace string) []dynamic.Result {
	manifests, err := dynamic.ReadPath(folder)
	require.NoError(t, err)
	results, err := dynamic.New(clustertest.Client(t)).Apply(t.Context(), manifests, dynamic.ApplyOptions{FieldManager: manager, Namespace: namespace})
	require.NoError(t, err)
	return results
}

func TestAFolderGivesTheObjectsThatKubectlGives(t *testing.T) {
	apply, folder := kubectl(t), folderOf(t, 2)
	dyn, theirs := dynamic.New(clustertest.Client(t)), clustertest.Namespace(t)
	apply(folder, theirs)
	results := skiff(t, folder, clustertest.Namespace(t))
	require.Len(t, results, 40)
	for _, r := range results {
		want, err := dyn.Resource(r.Resource).Namespace(theirs).Get(t.Context(), r.Live.GetName(), rest.GetOptions{})
		require.NoError(t, err)
		require.Empty(t, cmp.Diff(essence(t, want), essence(t, r.Live)), r)
	}
	for _, r := range skiff(t, folder, theirs) {
		require.Equal(t, dynamic.Unchanged, r.Outcome, r)
	}
}

// BenchmarkAFolderOf500Objects takes turns, so that both meet the same load.
func BenchmarkAFolderOf500Objects(b *testing.B) {
	apply, folder := kubectl(b), folderOf(b, 25)
	apply(folderOf(b, 1), clustertest.Namespace(b)) // warms kubectl's cache and the server

	var ours, theirs [2]time.Duration // to create, and to apply again
	for b.Loop() {
		ourPlace, theirPlace := clustertest.Namespace(b), clustertest.Namespace(b)
		for pass := range 2 {
			start := time.Now()
			apply(folder, theirPlace)
			theirs[pass] += time.Since(start)
			start = time.Now()
			skiff(b, folder, ourPlace)
			ours[pass] += time.Since(start)
		}
	}
	for pass, name := range []string{"create", "reapply"} {
		b.ReportMetric(ours[pass].Seconds()/float64(b.N), name+"-s")
		b.ReportMetric(theirs[pass].Seconds()/float64(b.N), name+"-kubectl-s")
		b.ReportMetric(float64(theirs[pass])/float64(ours[pass]), name+"-speedup")
	}
}

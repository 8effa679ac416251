package clustertest

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/rest"
	"github.com/kubeskiff/skiff/testcluster"
)

// A flavor tells one shared cluster from another.
type flavor struct {
	assets      string // empty for the current release
	controllers bool
}

// shared maps a flavor to a function that launches it once. The state is global
// because the test binary is its scope.
var shared sync.Map

func sharedCluster(t testing.TB, f flavor) *testcluster.Cluster {
	t.Helper()
	launch, _ := shared.LoadOrStore(f, sync.OnceValues(func() (*testcluster.Cluster, error) {
		return testcluster.Launch(context.Background(), testcluster.Options{Assets: f.assets, ControllerManager: f.controllers})
	}))
	c, err := launch.(func() (*testcluster.Cluster, error))()
	require.NoError(t, err)
	return c
}

// Cluster returns the shared cluster, for its users and its kubeconfig.
func Cluster(t testing.TB) *testcluster.Cluster {
	t.Helper()
	return sharedCluster(t, flavor{})
}

// WithControllers returns another shared cluster, where kube-controller-manager runs.
func WithControllers(t testing.TB) *testcluster.Cluster {
	t.Helper()
	return sharedCluster(t, flavor{controllers: true})
}

// AddAPIServer starts one more API server over c's etcd, with c's credentials, and
// stops it when the test ends.
func AddAPIServer(t testing.TB, c *testcluster.Cluster, flags ...string) *testcluster.Cluster {
	t.Helper()
	peer, err := c.AddAPIServer(t.Context(), flags...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, peer.Close()) })
	return peer
}

// Config returns a new administrator's config for the shared server.
func Config(t testing.TB) *rest.Config {
	t.Helper()
	return Cluster(t).Config()
}

// Client returns a new client of the shared server, closed when the test ends.
func Client(t testing.TB) *rest.Client {
	t.Helper()
	return ClientFor(t, Config(t))
}

// ClientFor returns a new client for cfg, closed when the test ends.
func ClientFor(t testing.TB, cfg *rest.Config) *rest.Client {
	t.Helper()
	client, err := rest.NewClient(cfg)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}

// Launch starts a cluster for this test alone, and stops it when the test ends.
func Launch(t testing.TB, opts testcluster.Options) *testcluster.Cluster {
	t.Helper()
	c, err := testcluster.Launch(t.Context(), opts)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, c.Close()) })
	return c
}

// OldServers returns the folders that SKIFF_TEST_OLD_SERVERS lists, in the manner
// of PATH. Each holds an older kube-apiserver, and etcd.
func OldServers() []string {
	return filepath.SplitList(os.Getenv("SKIFF_TEST_OLD_SERVERS"))
}

// EachVersion runs test as a subtest on the shared server, and on a shared server
// from each of [OldServers].
func EachVersion(t *testing.T, test func(t *testing.T, cfg *rest.Config)) {
	t.Helper()
	t.Run(testcluster.Version, func(t *testing.T) { test(t, Config(t)) })
	for _, assets := range OldServers() {
		t.Run(filepath.Base(assets), func(t *testing.T) { test(t, sharedCluster(t, flavor{assets: assets}).Config()) })
	}
}

package testcluster

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/rest"
)

func send(t *testing.T, cfg *rest.Config, method, path, body string) (string, error) {
	t.Helper()
	client, err := rest.NewClient(cfg)
	require.NoError(t, err)
	defer client.Close()
	reply, err := client.Read(t.Context(), rest.Request{
		Method: method,
		Path:   path,
		Header: http.Header{"Content-Type": {"application/json"}},
		Body:   []byte(body),
	})
	return string(reply), err
}

func listening(rawURL string) bool {
	u, _ := url.Parse(rawURL)
	conn, err := net.Dial("tcp", u.Host)
	if err == nil {
		conn.Close()
	}
	return err == nil
}

func TestCluster(t *testing.T) {
	c, err := Launch(t.Context(), Options{APIServerFlags: []string{"--enable-logs-handler"}})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, c.Close()) })
	admin := c.Config()

	t.Run("passes extra flags on", func(t *testing.T) {
		paths, err := send(t, admin, http.MethodGet, "/", "")
		require.NoError(t, err)
		require.Contains(t, paths, `"/logs"`)
	})

	t.Run("gives users only what RBAC grants", func(t *testing.T) {
		user, err := c.User("reader", "readers")
		require.NoError(t, err)
		_, err = send(t, user, http.MethodGet, "/api/v1/secrets", "")
		require.True(t, apierrors.IsForbidden(err), "%v", err)
		require.ErrorContains(t, err, `"reader"`)

		master, err := c.User("root", "system:masters")
		require.NoError(t, err)
		_, err = send(t, master, http.MethodGet, "/api/v1/secrets", "")
		require.NoError(t, err)

		_, err = c.User("")
		require.ErrorContains(t, err, "needs a name")
	})

	if kubectl := os.Getenv("SKIFF_TEST_KUBECTL"); kubectl != "" {
		t.Run("writes a kubeconfig that kubectl accepts", func(t *testing.T) {
			out, err := exec.Command(kubectl, "--kubeconfig", c.Kubeconfig(), "--cache-dir", t.TempDir(), "get", "namespaces").CombinedOutput()
			require.NoError(t, err, "%s", out)
			require.Contains(t, string(out), "kube-system")
		})
	}

	t.Run("keeps its address and data across a restart", func(t *testing.T) {
		_, err := send(t, admin, http.MethodPost, "/api/v1/namespaces", `{"metadata": {"name": "kept"}}`)
		require.NoError(t, err)
		before := c.apiServer.process
		require.NoError(t, c.Restart(t.Context()))
		require.Error(t, before.Wait(), "the first server was killed")
		_, err = send(t, admin, http.MethodGet, "/api/v1/namespaces/kept", "")
		require.NoError(t, err)
	})

	t.Run("shares its data and credentials with an added server", func(t *testing.T) {
		peer, err := c.AddAPIServer(t.Context())
		require.NoError(t, err)
		viaPeer := c.Config()
		viaPeer.Host = peer.Config().Host
		require.NotEqual(t, admin.Host, viaPeer.Host)
		_, err = send(t, viaPeer, http.MethodPost, "/api/v1/namespaces", `{"metadata": {"name": "shared"}}`)
		require.NoError(t, err)
		require.NoError(t, peer.Close())
		require.False(t, listening(viaPeer.Host))
		_, err = send(t, admin, http.MethodGet, "/api/v1/namespaces/shared", "")
		require.NoError(t, err)
	})

	t.Run("leaves nothing after Close", func(t *testing.T) {
		require.NoError(t, c.Close())
		require.NoDirExists(t, c.dir)
		require.False(t, listening(admin.Host))
		require.False(t, listening(c.EtcdURL()))
		require.ErrorContains(t, c.Restart(t.Context()), "after Close")
	})
}

func TestControllersCollectGarbageAndNamespaces(t *testing.T) {
	c, err := Launch(t.Context(), Options{ControllerManager: true})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, c.Close()) })
	do := func(method, path, body string) string {
		reply, err := send(t, c.Config(), method, path, body)
		require.NoError(t, err)
		return reply
	}
	awaitGone := func(path string) {
		require.Eventually(t, func() bool {
			_, err := send(t, c.Config(), http.MethodGet, path, "")
			return apierrors.IsNotFound(err)
		}, 3*time.Minute, 100*time.Millisecond, path)
	}

	const namespace, configMaps = "/api/v1/namespaces/shop", "/api/v1/namespaces/shop/configmaps"
	do(http.MethodPost, "/api/v1/namespaces", `{"metadata": {"name": "shop"}}`)
	var owner metav1.PartialObjectMetadata
	require.NoError(t, json.Unmarshal([]byte(do(http.MethodPost, configMaps, `{"metadata": {"name": "owner"}}`)), &owner))
	do(http.MethodPost, configMaps, fmt.Sprintf(`{"metadata": {"name": "child", "ownerReferences": [
		{"apiVersion": "v1", "kind": "ConfigMap", "name": "owner", "uid": %q}]}}`, owner.UID))

	do(http.MethodDelete, configMaps+"/owner", "")
	awaitGone(configMaps + "/child")
	do(http.MethodDelete, namespace, "")
	awaitGone(namespace)

	require.NoError(t, c.Close())
	require.False(t, listening(c.controllerManager.url()))
}

func TestLaunchTriesOtherPortsWhenOneIsTaken(t *testing.T) {
	squatter, err := net.Listen("tcp", loopback+":0")
	require.NoError(t, err)
	server := http.Server{Handler: http.NotFoundHandler()}
	go func() { _ = server.Serve(squatter) }()
	defer server.Close()
	_, taken, err := net.SplitHostPort(squatter.Addr().String())
	require.NoError(t, err)

	calls := 0
	c, err := launch(t.Context(), Options{}, func() (string, error) {
		calls++
		if calls == 1 || calls == 3 { // the first choice for each program
			return taken, nil
		}
		return freePort()
	})
	require.NoError(t, err)
	require.NoError(t, c.Close())
	require.GreaterOrEqual(t, calls, 4)
}

func TestLaunchExplainsFailures(t *testing.T) {
	_, err := Launch(t.Context(), Options{APIServerFlags: []string{"--no-such-flag"}})
	require.ErrorContains(t, err, "unknown flag: --no-such-flag")

	t.Setenv(assetsVariable, t.TempDir())
	_, err = Launch(t.Context(), Options{})
	require.ErrorContains(t, err, "must name a folder with kube-apiserver and etcd")
}

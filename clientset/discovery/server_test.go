package discovery_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/clientset/discovery"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func clientOf(t *testing.T, handler http.Handler) *discovery.Client {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return discovery.New(clustertest.ClientFor(t, &rest.Config{Host: server.URL}))
}

func TestServerDescribesItself(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		ctx, d := t.Context(), discovery.New(clustertest.ClientFor(t, cfg))

		version, err := d.ServerVersion(ctx)
		require.NoError(t, err)
		require.Regexp(t, `^v1\.\d+\.\d+`, version.GitVersion)
		require.NoError(t, d.Live(ctx))
		require.NoError(t, d.Ready(ctx))

		issuer, err := d.OpenIDConfiguration(ctx)
		require.NoError(t, err)
		require.Contains(t, issuer.JWKSURI, "/openid/v1/jwks")
		require.NotEmpty(t, issuer.SigningAlgorithms)
		keys, err := d.OpenIDKeySet(ctx)
		require.NoError(t, err)
		require.Contains(t, string(keys), `"keys"`)

		swagger, err := d.OpenAPIV2(ctx)
		require.NoError(t, err)
		require.Contains(t, string(swagger), "io.k8s.api.core.v1.Pod")

		groupVersions, err := d.OpenAPIV3GroupVersions(ctx)
		if clustertest.MinorVersion(t, cfg) < 24 {
			require.ErrorIs(t, err, rest.ErrNotServed)
			return
		}
		require.NoError(t, err)
		require.Subset(t, groupVersions, []string{"v1", "apps/v1"})
		require.NotContains(t, groupVersions, "apps")
		document, err := d.OpenAPIV3(ctx, "apps/v1")
		require.NoError(t, err)
		require.Contains(t, string(document), "io.k8s.api.apps.v1.Deployment")
	})
}

func TestAFailedCheckIsNamed(t *testing.T) {
	d := clientOf(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		report := strings.Repeat("[+]poststarthook/start-something ok\n", 40) + "[-]shutdown failed: reason withheld\nreadyz check failed"
		http.Error(w, report, http.StatusInternalServerError)
	}))
	require.ErrorContains(t, d.Ready(t.Context()), "shutdown failed")
}

func TestLogFiles(t *testing.T) {
	const odd = "a&b <1>?#%.log"
	ctx := t.Context()
	// The API server serves its logs with this very handler.
	d := clientOf(t, http.StripPrefix("/logs", http.FileServerFS(fstest.MapFS{
		"audit.log": {}, "pods/" + odd: {Data: []byte("line\n")},
	})))

	names, err := d.LogFiles(ctx, "")
	require.NoError(t, err)
	require.Equal(t, []string{"audit.log", "pods/"}, names)
	names, err = d.LogFiles(ctx, "pods/")
	require.NoError(t, err)
	require.Equal(t, []string{odd}, names)

	file, err := d.LogFile(ctx, "pods/"+odd)
	require.NoError(t, err)
	defer file.Close()
	content, err := io.ReadAll(file)
	require.NoError(t, err)
	require.Equal(t, "line\n", string(content))
}

func TestNamesThatAddressSomethingElseSendNothing(t *testing.T) {
	ctx := t.Context()
	d := clientOf(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("sent %s", r.URL) }))
	for _, err := range []error{
		failure(d.LogFile(ctx, "../api/v1/secrets")),
		failure(d.LogFile(ctx, "")),
		failure(d.LogFiles(ctx, "..")),
		failure(d.ServerGroup(ctx, "apps/v1")),
		failure(d.ServerResourcesForGroupVersion(ctx, "")),
		failure(d.ServerResourcesForGroupVersion(ctx, "apps/..")),
		failure(d.ServerResourcesForGroupVersion(ctx, "apps/v1/deployments")),
		failure(d.OpenAPIV3(ctx, "../v2")),
		failure(d.ResourceFor(ctx, "")),
	} {
		require.Error(t, err)
	}
}

func TestAnotherServersReplyIsAnError(t *testing.T) {
	ctx := t.Context()
	for _, reply := range []string{"<html>Sign in</html>", `{"kind":"APIGroupList","groups":[`, "{}"} {
		d := clientOf(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, reply) }))
		for _, err := range []error{
			d.Ready(ctx),
			failure(d.ServerVersion(ctx)),
			failure(d.ServerGroups(ctx)),
			failure(d.ServerGroup(ctx, "apps")),
			failure(d.ServerResourcesForGroupVersion(ctx, "v1")),
			failure(d.OpenIDConfiguration(ctx)),
			failure(d.ResourceFor(ctx, "pods")),
		} {
			require.ErrorContains(t, err, "is this an API server?", reply)
		}
	}
}

func failure[T any](_ T, err error) error { return err }

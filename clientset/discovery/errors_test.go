package discovery_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/clientset/discovery"
	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestErrorsPassTheChecksOfCodeWrittenForClientGo(t *testing.T) {
	ctx, client := t.Context(), clustertest.Client(t)
	d := discovery.New(client)
	maps := typed.For[*corev1.ConfigMap](client, typed.Resource{Version: "v1", Kind: "ConfigMap", Plural: "configmaps", Namespaced: true}).Namespace("default")
	unknown := typed.For[*corev1.ConfigMap](client, typed.Resource{Group: "absent.example.com", Version: "v1", Kind: "Thing", Plural: "things"})
	stranger := clustertest.Config(t)
	stranger.BearerToken, stranger.CertData, stranger.KeyData = "wrong", nil, nil

	for i, c := range []struct {
		err     error
		code    int32
		noMatch bool
	}{
		{failure(maps.Get(ctx, "absent", rest.GetOptions{})), 404, false},
		{failure(maps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "NO"}}, rest.CreateOptions{})), 422, false},
		{failure(unknown.List(ctx, rest.ListOptions{})), 404, true},
		{failure(d.ServerResourcesForGroupVersion(ctx, "absent.example.com/v1")), 404, true},
		{failure(discovery.New(clustertest.ClientFor(t, stranger)).ResourceFor(ctx, "pods")), 401, false},
		{failure(d.ResourceFor(ctx, "things")), 0, true},
		{failure(d.ResourceForKind(ctx, schema.GroupVersionKind{Group: "absent.example.com", Kind: "Thing"})), 0, true},
	} {
		var code int32
		if status, ok := c.err.(apierrors.APIStatus); ok {
			code = status.Status().Code
		}
		require.Equal(t, c.code, code, "%d: %v", i, c.err)
		require.Equal(t, c.noMatch, meta.IsNoMatchError(c.err), "%d: %v", i, c.err)
	}
}

func TestAGateways404IsNoVerdictOnAKind(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/apis" {
			http.Error(w, "<html>", http.StatusNotFound)
			return
		}
		_, _ = w.Write([]byte(`{"kind":"APIGroupList","groups":[{"name":"apps","versions":[{"groupVersion":"apps/v1","version":"v1"}]}]}`))
	}))
	defer server.Close()
	_, err := discovery.New(clustertest.ClientFor(t, &rest.Config{Host: server.URL})).ResourceFor(t.Context(), "deployments.apps")
	var unavailable *discovery.UnavailableError
	require.ErrorAs(t, err, &unavailable)
	require.False(t, meta.IsNoMatchError(err))
}

func TestAGatewayThatHidesDiscoveryIsNoVerdictOnAKind(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	_, err := discovery.New(clustertest.ClientFor(t, &rest.Config{Host: server.URL})).ResourceFor(t.Context(), "deployments.apps")
	require.ErrorContains(t, err, "is this an API server?")
	require.NotErrorIs(t, err, rest.ErrNotServed)
	require.False(t, meta.IsNoMatchError(err))
}

package clustertest

import (
	"io"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/rest"
	"github.com/kubeskiff/skiff/testcluster"
)

const widgets = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
`

func TestEachVersionServesNamespacesAndCRDs(t *testing.T) {
	EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		require.GreaterOrEqual(t, MinorVersion(t, cfg), 21)
		namespace := NamespaceOn(t, cfg)
		require.NotEqual(t, namespace, NamespaceOn(t, cfg))
		InstallCRD(t, cfg, widgets)
		InstallCRD(t, cfg, widgets)
		_, err := ClientFor(t, cfg).Read(t.Context(), rest.Request{Path: "/apis/example.com/v1/namespaces/" + namespace + "/widgets"})
		require.NoError(t, err)
	})
}

func TestCompactExpiresEarlierVersions(t *testing.T) {
	c := Launch(t, testcluster.Options{APIServerFlags: []string{"--watch-cache=false"}})
	var list metav1.List
	require.NoError(t, call(t, c.Config(), rest.Request{Path: "/api/v1/namespaces"}, &list))
	NamespaceOn(t, c.Config())

	Compact(t, c)

	resp, err := ClientFor(t, c.Config()).Do(t.Context(), rest.Request{
		Path:  "/api/v1/namespaces",
		Query: url.Values{"watch": {"true"}, "resourceVersion": {list.ResourceVersion}, "timeoutSeconds": {"30"}},
	})
	require.NoError(t, err)
	defer resp.Body.Close()
	events, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	require.Contains(t, string(events), "Expired")
}

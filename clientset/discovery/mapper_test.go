package discovery_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/clientset/discovery"
	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestNamesMapAsInKubectl(t *testing.T) {
	deployments := typed.Resource{Group: "apps", Version: "v1", Kind: "Deployment", Plural: "deployments", Namespaced: true}
	nodes := typed.Resource{Version: "v1", Kind: "Node", Plural: "nodes"}
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		ctx, d := t.Context(), discovery.New(clustertest.ClientFor(t, cfg))
		for want, names := range map[typed.Resource][]string{
			deployments: {"deployments", "deployment", "Deployment", "deploy", "deploy.apps", "Deployment.v1.apps"},
			nodes:       {"no", "NODES", "nodes.", "nodes.v1", "nodes.v1."},
			{Version: "v1", Kind: "Event", Plural: "events", Namespaced: true}:                         {"events", "ev"},
			{Group: "events.k8s.io", Version: "v1", Kind: "Event", Plural: "events", Namespaced: true}: {"events.events.k8s.io"},
		} {
			for _, name := range names {
				got, err := d.ResourceFor(ctx, name)
				require.NoError(t, err)
				require.Equal(t, want, got, name)
			}
			for _, kind := range []schema.GroupVersionKind{want.GroupVersionKind(), {Group: want.Group, Kind: want.Kind}} {
				got, err := d.ResourceForKind(ctx, kind)
				require.NoError(t, err)
				require.Equal(t, want, got)
			}
		}
		for _, name := range []string{"scale", "deployments.v9.apps"} {
			require.ErrorIs(t, failure(d.ResourceFor(ctx, name)), rest.ErrNotServed, name)
		}
	})
}

func crd(group, kind string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[3]s.%[1]s},
  spec: {group: %[1]s, scope: Cluster, names: {kind: %[2]s, plural: %[3]s},
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`, group, kind, strings.ToLower(kind)+"s")
}

func TestCRDsInstalledAfterTheCacheWasFilledAreFound(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		ctx, client := t.Context(), clustertest.ClientFor(t, cfg)
		d := discovery.New(client)
		require.NoError(t, failure(d.ResourceFor(ctx, "pods")))

		for _, kind := range []schema.GroupVersionKind{
			{Group: "a.example.com", Version: "v1", Kind: "Gadget"}, // a new group
			{Group: "a.example.com", Version: "v1", Kind: "Gizmo"},  // a known one
			{Group: "b.example.com", Version: "v1", Kind: "Gizmo"},
		} {
			clustertest.InstallCRD(t, cfg, crd(kind.Group, kind.Kind))
			require.EventuallyWithT(t, func(c *assert.CollectT) { // the list of all groups lags behind a group's own
				require.NoError(c, failure(discovery.New(client).ResourceForKind(ctx, kind)))
			}, time.Minute, 50*time.Millisecond)
			got, err := d.ResourceForKind(ctx, kind)
			require.NoError(t, err)
			require.Equal(t, kind, got.GroupVersionKind())
		}

		_, err := d.ResourceFor(ctx, "gizmos")
		require.ErrorIs(t, err, discovery.ErrAmbiguous)
		require.True(t, meta.IsAmbiguousError(err))
		require.ErrorContains(t, err, "gizmos.a.example.com, gizmos.b.example.com")
	})
}

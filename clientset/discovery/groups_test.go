package discovery_test

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/clientset/discovery"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestAllResourcesAgreeWithEachVersionsOwnList(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		ctx, d := t.Context(), discovery.New(clustertest.ClientFor(t, cfg))
		groups, lists, err := d.ServerGroupsAndResources(ctx)
		require.NoError(t, err)
		require.Greater(t, len(lists), 20)
		for _, list := range lists {
			own, err := d.ServerResourcesForGroupVersion(ctx, list.GroupVersion)
			require.NoError(t, err)
			require.Empty(t, cmp.Diff(own.APIResources, list.APIResources,
				cmpopts.IgnoreFields(metav1.APIResource{}, "StorageVersionHash"),
				cmpopts.SortSlices(func(a, b metav1.APIResource) bool { return a.Name < b.Name })))
		}

		listed, err := d.ServerGroups(ctx)
		require.NoError(t, err)
		require.Len(t, listed.Groups, len(groups))
		for _, group := range groups {
			own, err := d.ServerGroup(ctx, group.Name)
			require.NoError(t, err)
			require.ElementsMatch(t, own.Versions, group.Versions)
		}

		_, err = d.ServerResourcesForGroupVersion(ctx, "apps/v9")
		require.ErrorIs(t, err, rest.ErrNotServed)
	})
}

func TestPreferredResourcesAppearOnce(t *testing.T) {
	lists, err := discovery.New(clustertest.Client(t)).ServerPreferredResources(t.Context())
	require.NoError(t, err)
	versions := map[string][]string{}
	for _, list := range lists {
		for _, r := range list.APIResources {
			versions[r.Name] = append(versions[r.Name], list.GroupVersion)
		}
	}
	require.Equal(t, []string{"autoscaling/v2"}, versions["horizontalpodautoscalers"])
	require.Equal(t, []string{"coordination.k8s.io/v1beta1"}, versions["leasecandidates"], "v1 lacks it")
	require.NotContains(t, versions, "pods/status")
}

func TestAGroupThatIsDownIsUnavailableAndTheOthersWork(t *testing.T) {
	const apiServices = "/apis/apiregistration.k8s.io/v1/apiservices"
	down := schema.GroupVersion{Group: "metrics.example.com", Version: "v1"}
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		ctx, client := t.Context(), clustertest.ClientFor(t, cfg)
		d := discovery.New(client)
		_, err := client.Read(ctx, rest.Request{
			Method: http.MethodPost, Path: apiServices, Header: http.Header{"Content-Type": {"application/json"}},
			Body: []byte(`{"metadata": {"name": "v1.metrics.example.com"}, "spec": {"group": "metrics.example.com", "version": "v1",
				"groupPriorityMinimum": 100, "versionPriority": 1, "service": {"namespace": "default", "name": "absent"}}}`),
		})
		require.NoError(t, err)
		defer func() {
			_, err := client.Read(ctx, rest.Request{Method: http.MethodDelete, Path: apiServices + "/v1.metrics.example.com"})
			require.NoError(t, err)
			require.Eventually(t, func() bool { return failure(d.ServerPreferredResources(ctx)) == nil }, time.Minute, 50*time.Millisecond)
		}()

		var unavailable *discovery.UnavailableError
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			groups, lists, err := d.ServerGroupsAndResources(ctx)
			require.ErrorAs(c, err, &unavailable)
			require.True(c, slices.ContainsFunc(groups, func(g *metav1.APIGroup) bool { return g.Name == down.Group }))
			require.Greater(c, len(lists), 20)
		}, time.Minute, 50*time.Millisecond)
		require.Len(t, unavailable.Groups, 1)
		require.Contains(t, unavailable.Groups, down)

		require.NoError(t, failure(d.ResourceFor(ctx, "deploy")))
		require.ErrorIs(t, failure(d.ResourceFor(ctx, "gauges.apps")), rest.ErrNotServed)
		for _, err := range []error{failure(d.ResourceFor(ctx, "gauges")), failure(d.ResourceForKind(ctx, down.WithKind("Gauge")))} {
			require.ErrorAs(t, err, &unavailable)
			require.NotErrorIs(t, err, rest.ErrNotServed)
		}
	})
}

package dynamic_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/clientset/dynamic"
	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestANameAndAKindReachTheSameObjects(t *testing.T) {
	ctx, dyn, namespace := t.Context(), dynamic.New(clustertest.Client(t)), clustertest.Namespace(t)
	byName, err := dyn.ResourceFor(ctx, "cm")
	require.NoError(t, err)
	byKind, err := dyn.ResourceForKind(ctx, schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"})
	require.NoError(t, err)

	created, err := byName.Namespace(namespace).Create(ctx, &unstructured.Unstructured{Object: map[string]any{
		"metadata": map[string]any{"name": "settings"}, "data": map[string]any{"mode": "fast"},
	}}, rest.CreateOptions{})
	require.NoError(t, err)
	got, err := byKind.Namespace(namespace).Get(ctx, "settings", rest.GetOptions{})
	require.NoError(t, err)
	require.Equal(t, created, got)
	require.Equal(t, "ConfigMap", got.GetKind())
}

func TestAResourceThatIsNotServedDiffersFromAnAbsentObject(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		ctx, dyn := t.Context(), dynamic.New(clustertest.ClientFor(t, cfg))
		_, err := dyn.Resource(typed.Resource{Version: "v1", Plural: "nodes"}).Get(ctx, "absent", rest.GetOptions{})
		require.True(t, apierrors.IsNotFound(err), err)
		require.NotErrorIs(t, err, rest.ErrNotServed)

		for _, r := range []typed.Resource{
			{Version: "v1", Plural: "gnomes"},
			{Group: "apps", Version: "v1", Plural: "gnomes"},
			{Group: "garden.example.com", Version: "v1", Plural: "gnomes"},
		} {
			_, err = dyn.Resource(r).Get(ctx, "absent", rest.GetOptions{})
			require.ErrorIs(t, err, rest.ErrNotServed)
		}
		_, err = dyn.ResourceFor(ctx, "gnomes")
		require.ErrorIs(t, err, rest.ErrNotServed)
	})
}

package controllerruntime_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

func byColour(obj client.Object) []string { return []string{obj.GetLabels()["colour"]} }

func byLetter(obj client.Object) []string { return strings.Split(obj.GetName(), "") }

func TestFieldIndexesSelectInEachForm(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		w.configMap(w.a, "xy", "red")
		w.configMap(w.a, "yzz", "blue")
		w.configMap(w.b, "z", "red")
		c := w.cache(only(w.a, w.b))
		forms := w.forms(configMapKind)
		for _, f := range forms {
			require.NoError(t, c.IndexField(w.ctx, f.object(), "colour", byColour))
			require.NoError(t, c.IndexField(w.ctx, f.object(), "letter", byLetter))
		}
		w.run(c.Start)
		require.True(t, c.WaitForCacheSync(w.ctx))

		type where = client.MatchingFields
		for _, f := range forms {
			require.Equal(t, []string{"xy", "z"}, w.names(t, c, f.list(), where{"colour": "red"}))
			require.Equal(t, []string{"yzz", "z"}, w.names(t, c, f.list(), where{"letter": "z"}))
			require.Equal(t, []string{"z"}, w.names(t, c, f.list(), where{"colour": "red"}, client.InNamespace(w.b)))
			require.Equal(t, []string{"xy"}, w.names(t, c, f.list(), where{"colour": "red", "letter": "y"}))
			require.Equal(t, []string{"yzz"}, w.names(t, c, f.list(), where{"letter": "y"}, client.MatchingLabels{"colour": "blue"}))
			require.Len(t, w.names(t, c, f.list(), where{"letter": "y"}, client.Limit(1)), 1)
			require.Empty(t, w.names(t, c, f.list(), where{"letter": "red"}))
		}
	})
}

func TestAnIndexAddedLateCoversEverythingAndFollowsChanges(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		one, two := w.configMap(w.a, "one", "red"), w.configMap(w.b, "two", "red")
		c := w.started(cache.Options{})
		w.expect([]string{"one", "two"}, c, w.mine)
		require.NoError(t, c.IndexField(w.ctx, &corev1.ConfigMap{}, "colour", byColour))

		red, blue := client.MatchingFields{"colour": "red"}, client.MatchingFields{"colour": "blue"}
		require.Equal(t, []string{"one", "two"}, w.names(t, c, &corev1.ConfigMapList{}, red, w.mine))
		require.Equal(t, []string{"one"}, w.names(t, c, &corev1.ConfigMapList{}, red, client.InNamespace(w.a)))
		w.paint(one, "blue")
		w.expect([]string{"one"}, c, blue, w.mine)
		w.expect([]string{"two"}, c, red, w.mine)
		w.delete(two)
		w.expect(nil, c, red, w.mine)
	})
}

func TestAClusterScopedKindCanBeIndexed(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		c := w.started(only(w.a))
		require.NoError(t, c.IndexField(w.ctx, &corev1.Namespace{}, "name", func(obj client.Object) []string { return []string{obj.GetName()} }))
		require.Equal(t, []string{w.b}, w.names(t, c, &corev1.NamespaceList{}, client.MatchingFields{"name": w.b}))
	})
}

func TestIndexersShareOneSetOfNames(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		w.configMap(w.a, "one", "red")
		c := w.started(only(w.a))
		inf, err := c.GetInformer(w.ctx, &corev1.ConfigMap{})
		require.NoError(t, err)
		everything := func(any) ([]string, error) { return []string{w.a + "/yes"}, nil }

		require.NoError(t, inf.AddIndexers(toolscache.Indexers{"field:any": everything}))
		w.expect([]string{"one"}, c, client.InNamespace(w.a), client.MatchingFields{"any": "yes"})
		require.ErrorContains(t, c.IndexField(w.ctx, &corev1.ConfigMap{}, "any", byColour), "indexer conflict")
		require.ErrorContains(t, inf.AddIndexers(toolscache.Indexers{toolscache.NamespaceIndex: everything}), "indexer conflict")
	})
}

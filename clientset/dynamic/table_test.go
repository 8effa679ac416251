package dynamic_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset/dynamic"
	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

var tabled = typed.Resource{Version: "v1", Kind: "ConfigMap", Plural: "configmaps", Namespaced: true}

func TestTablesHaveTheServersColumns(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		ctx, client, namespace := t.Context(), clustertest.ClientFor(t, cfg), clustertest.NamespaceOn(t, cfg)
		for _, name := range []string{"a", "b"} {
			_, err := typed.For[*corev1.ConfigMap](client, tabled).Create(ctx, &corev1.ConfigMap{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Data: map[string]string{"mode": "fast"},
			}, rest.CreateOptions{})
			require.NoError(t, err)
		}
		tables := dynamic.New(client).Table(tabled).Namespace(namespace)

		all, err := tables.List(ctx, rest.ListOptions{})
		require.NoError(t, err)
		require.Equal(t, "Data", all.ColumnDefinitions[1].Name)
		require.Len(t, all.Rows, 2)
		require.Equal(t, []any{"b", int64(1)}, all.Rows[1].Cells[:2])
		require.Contains(t, string(all.Rows[1].Object.Raw), "PartialObjectMetadata")

		page, err := tables.List(ctx, rest.ListOptions{Limit: 1})
		require.NoError(t, err)
		require.Len(t, page.Rows, 1)
		require.NotEmpty(t, page.Continue)

		one, err := tables.Include(metav1.IncludeObject).Get(ctx, "a", rest.GetOptions{})
		require.NoError(t, err)
		require.Contains(t, string(one.Rows[0].Object.Raw), `"mode":"fast"`)

		_, err = tables.Get(ctx, "", rest.GetOptions{})
		require.ErrorContains(t, err, "the name is empty")
	})
}

func TestATableIsReadToItsEndOrNotAtAll(t *testing.T) {
	const first = `{"kind": "Table", "metadata": {"continue": "more"}, "rows": [{"cells": ["a"]}]}`
	list := func(second string) (*metav1.Table, error) {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, map[string]string{"": first, "more": second}[r.FormValue("continue")])
		}))
		defer server.Close()
		return dynamic.New(clustertest.ClientFor(t, &rest.Config{Host: server.URL})).Table(tabled).List(t.Context(), rest.ListOptions{})
	}

	table, err := list(`{"kind": "Table", "rows": [{"cells": ["b"]}]}`)
	require.NoError(t, err)
	require.Equal(t, []metav1.TableRow{{Cells: []any{"a"}}, {Cells: []any{"b"}}}, table.Rows)
	require.Empty(t, table.Continue)

	for second, want := range map[string]string{first: "the same continue token twice", `{"kind": "ConfigMapList"}`: "not a Table", `{"kind": "Ta`: "decode"} {
		table, err = list(second)
		require.ErrorContains(t, err, want)
		require.Nil(t, table)
	}
}

package controllerruntime_test

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubeskiff/skiff/internal/testing/clustertest"
)

type (
	namespaces = map[string]cache.Config
	byObject   = map[client.Object]cache.ByObject
)

func TestOptionsChooseWhatIsCached(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		for prefix, namespace := range map[string]string{"a-": w.a, "b-": w.b} {
			w.configMap(namespace, prefix+"red", "red")
			w.configMap(namespace, prefix+"blue", "blue")
		}
		cm, red, blue := &corev1.ConfigMap{}, colour("red"), colour("blue")
		named := func(name string) fields.Selector { return fields.OneTermEqualSelector("metadata.name", name) }

		for name, test := range map[string]struct {
			opts cache.Options
			want []string
		}{
			"default namespace": {only(w.b), []string{"b-blue", "b-red"}},
			"default label":     {cache.Options{DefaultLabelSelector: red}, []string{"a-red", "b-red"}},
			"default field":     {cache.Options{DefaultFieldSelector: named("a-blue")}, []string{"a-blue"}},
			"namespace before default": {
				cache.Options{DefaultLabelSelector: red, DefaultNamespaces: namespaces{w.a: {}, w.b: {LabelSelector: blue}}},
				[]string{"a-red", "b-blue"},
			},
			"all other namespaces": {
				cache.Options{DefaultNamespaces: namespaces{w.a: {LabelSelector: red}, cache.AllNamespaces: {}}},
				[]string{"a-red", "b-blue", "b-red"},
			},
			"all other namespaces, with a field": {
				cache.Options{DefaultNamespaces: namespaces{w.a: {}, cache.AllNamespaces: {FieldSelector: named("b-red")}}},
				[]string{"a-blue", "a-red", "b-red"},
			},
			"kind before default": {
				cache.Options{DefaultLabelSelector: red, ByObject: byObject{cm: {Label: labels.Everything(), Field: named("b-blue")}}},
				[]string{"b-blue"},
			},
			"another kind": {
				cache.Options{DefaultLabelSelector: red, ByObject: byObject{&corev1.Secret{}: {Label: blue}}},
				[]string{"a-red", "b-red"},
			},
			"kind inherits namespaces and their settings": {
				cache.Options{DefaultNamespaces: namespaces{w.a: {}, w.b: {LabelSelector: blue}}, ByObject: byObject{cm: {Label: red}}},
				[]string{"a-red", "b-blue"},
			},
			"kind with its own namespaces": {
				cache.Options{
					DefaultNamespaces: namespaces{w.a: {LabelSelector: blue}},
					ByObject:          byObject{cm: {Label: red, Namespaces: namespaces{w.a: {}, w.b: {LabelSelector: blue}}}},
				},
				[]string{"a-red", "b-blue"},
			},
			"kind's namespace falls back on the default one": {
				cache.Options{DefaultNamespaces: namespaces{w.a: {LabelSelector: blue}, w.b: {}}, ByObject: byObject{cm: {Namespaces: namespaces{w.a: {}}}}},
				[]string{"a-blue"},
			},
			"kind in all namespaces": {
				cache.Options{DefaultNamespaces: namespaces{w.a: {}}, ByObject: byObject{cm: {Label: red, Namespaces: namespaces{}}}},
				[]string{"a-red", "b-red"},
			},
		} {
			before := maps.Clone(test.opts.DefaultNamespaces)
			c := w.started(test.opts)
			require.Equal(t, before, test.opts.DefaultNamespaces, "%s: the caller's map changed", name)
			for _, f := range []string{"typed", "metadata"} {
				require.Equal(t, test.want, w.names(t, c, w.forms(configMapKind)[f].list(), w.mine), "%s, %s", name, f)
			}
		}
	})
}

func TestGetFindsTheNamespaceThatCoversAKey(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		elsewhere := client.ObjectKeyFromObject(w.configMap(clustertest.Namespace(t), "one", "red"))
		require.NoError(t, w.started(only(w.a, cache.AllNamespaces)).Get(w.ctx, elsewhere, &corev1.ConfigMap{}))

		err := w.started(only(w.a, w.b)).Get(w.ctx, elsewhere, &corev1.ConfigMap{})
		require.ErrorContains(t, err, "unknown namespace for the cache")
		require.False(t, apierrors.IsNotFound(err))
	})
}

func TestAClusterScopedKindTakesSelectorsButNoNamespaces(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		w.create(&rbacv1.ClusterRole{ObjectMeta: w.meta("", w.a, "red")})
		w.create(&rbacv1.ClusterRole{ObjectMeta: w.meta("", w.b, "blue")})
		opts := cache.Options{DefaultLabelSelector: colour("red"), DefaultNamespaces: namespaces{w.a: {LabelSelector: colour("blue")}}}
		require.Equal(t, []string{w.a}, w.names(t, w.started(opts), &rbacv1.ClusterRoleList{}, w.mine))

		_, err := w.newCache(w.config, cache.Options{ByObject: byObject{&rbacv1.ClusterRole{}: {Namespaces: namespaces{}}}})
		require.ErrorContains(t, err, "not namespaced")
	})
}

func TestTransformsShapeWhatReadersIndexesAndHandlersSee(t *testing.T) {
	repaint := func(colour string) func(any) (any, error) {
		return func(in any) (any, error) {
			out := in.(client.Object).DeepCopyObject().(client.Object)
			out.SetLabels(map[string]string{"colour": colour})
			return out, nil
		}
	}
	bothCaches(t, func(t *testing.T, w *world) {
		stripped := w.configMap(w.a, "stripped", "red")
		w.configMap(w.b, "repainted", "red")
		secret := &corev1.Secret{ObjectMeta: w.meta(w.a, "secret", "red")}
		w.create(secret)
		c := w.started(cache.Options{
			DefaultTransform:  cache.TransformStripManagedFields(),
			DefaultNamespaces: namespaces{w.a: {}, w.b: {Transform: repaint("green")}},
			ByObject:          byObject{&corev1.Secret{}: {Transform: repaint("black")}},
		})

		require.NotEmpty(t, stripped.ManagedFields)
		for name, f := range w.forms(configMapKind) {
			obj := f.object()
			require.NoError(t, c.Get(w.ctx, client.ObjectKeyFromObject(stripped), obj))
			require.Empty(t, obj.GetManagedFields(), name)
			require.Equal(t, stripped.ResourceVersion, obj.GetResourceVersion(), name)

			require.NoError(t, c.IndexField(w.ctx, f.object(), "colour", byColour))
			require.Equal(t, []string{"repainted"}, w.names(t, c, f.list(), client.MatchingFields{"colour": "green"}), name)
			require.Equal(t, []string{"repainted"}, w.names(t, c, f.list(), client.MatchingLabels{"colour": "green"}), name)
		}
		r, _ := w.record(w.informer(c, secret))
		w.hear(r, "add secret:black initial=true")
		w.delete(secret)
		w.hear(r, "delete secret:black")
	})
}

// shares reports whether two reads of the one config map in a cache, by each of
// Get, List and an index, gave the same memory.
func (w *world) shares(c cache.Cache, key client.ObjectKey, disable bool) (shared []bool) {
	opt := client.UnsafeDisableDeepCopyOption(disable)
	list := func(opts ...client.ListOption) *corev1.ConfigMap {
		var list corev1.ConfigMapList
		require.NoError(w.t, c.List(w.ctx, &list, append(opts, opt)...))
		return &list.Items[0]
	}
	for _, read := range []func() *corev1.ConfigMap{
		func() *corev1.ConfigMap {
			var cm corev1.ConfigMap
			require.NoError(w.t, c.Get(w.ctx, key, &cm, opt))
			return &cm
		},
		func() *corev1.ConfigMap { return list() },
		func() *corev1.ConfigMap { return list(client.MatchingFields{"colour": "red"}) },
	} {
		read() // the collector may take an object that has been read only once
		first, second := read(), read()
		shared = append(shared, &first.ManagedFields[0] == &second.ManagedFields[0])
	}
	return shared
}

func TestUnsafeDisableDeepCopySharesObjects(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		key := client.ObjectKeyFromObject(w.configMap(w.a, "one", "red"))
		for name, test := range map[string]struct {
			byDefault, byKind *bool
			byCall, want      bool
		}{
			"nowhere":          {},
			"by default":       {byDefault: new(true), want: true},
			"for the kind":     {byKind: new(true), want: true},
			"for the call":     {byCall: true, want: true},
			"not for the kind": {byDefault: new(true), byKind: new(false)},
		} {
			opts := only(w.a)
			opts.DefaultUnsafeDisableDeepCopy = test.byDefault
			opts.ByObject = byObject{&corev1.ConfigMap{}: {UnsafeDisableDeepCopy: test.byKind}}
			c := w.started(opts)
			require.NoError(t, c.IndexField(w.ctx, &corev1.ConfigMap{}, "colour", byColour))
			require.Equal(t, []bool{test.want, test.want, test.want}, w.shares(c, key, test.byCall), name)
		}
	})
}

func TestReadersCanBeMadeToFailWithoutAnInformer(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		cm := w.configMap(w.a, "one", "red")
		opts := only(w.a)
		opts.ReaderFailOnMissingInformer = true
		c := w.started(opts)

		var missing *cache.ErrResourceNotCached
		require.ErrorAs(t, c.Get(w.ctx, client.ObjectKeyFromObject(cm), cm), &missing)
		require.ErrorAs(t, c.List(w.ctx, &corev1.ConfigMapList{}), &missing)
		require.Equal(t, configMapKind, missing.GVK)

		w.informer(c, cm)
		w.expect([]string{"one"}, c)
		require.ErrorAs(t, c.List(w.ctx, w.forms(configMapKind)["metadata"].list()), &missing)
		require.NoError(t, c.RemoveInformer(w.ctx, cm))
		require.ErrorAs(t, c.List(w.ctx, &corev1.ConfigMapList{}), &missing)
	})
}

package controllerruntime_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubeskiff/skiff/internal/testing/samples"
)

func TestReadsGiveWhatTheServerHasInEachForm(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		w.installSites()
		pod := samples.Pod(1, 2)
		pod.Namespace, pod.Labels["world"] = w.a, w.a
		objects := []client.Object{
			pod,
			&Site{ObjectMeta: w.meta(w.a, "shop", "red"), Spec: SiteSpec{Title: "<Shop> é"}},
			&rbacv1.ClusterRole{ObjectMeta: w.meta("", w.a, "red")},
		}
		for _, obj := range objects {
			w.create(obj)
		}
		c := w.started(cache.Options{})

		for _, obj := range objects {
			kind, err := w.admin.GroupVersionKindFor(obj)
			require.NoError(t, err)
			key := client.ObjectKeyFromObject(obj)
			for name, f := range w.forms(kind) {
				want := f.object()
				require.NoError(t, w.admin.Get(w.ctx, key, want))
				ofKind(want, kind)

				got := f.object()
				got.SetFinalizers([]string{"left/over"})
				for range 3 { // later reads may come from a kept object
					require.NoError(t, c.Get(w.ctx, key, got))
					require.Empty(t, cmp.Diff(want, got), "%s %s", name, kind.Kind)
					got.SetResourceVersion("scribbled")
					got.GetLabels()["world"] = "scribbled"
				}

				list := f.list()
				require.NoError(t, c.List(w.ctx, list, w.mine))
				items, err := meta.ExtractList(list)
				require.NoError(t, err)
				require.Empty(t, cmp.Diff([]runtime.Object{want}, items), "%s %s", name, kind.Kind)
			}
		}
	})
}

func TestGetReportsWhatIsMissing(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		w.configMap(w.a, "here", "red")
		c := w.started(cache.Options{})
		for _, key := range []client.ObjectKey{{Namespace: w.b, Name: "here"}, {Name: "here"}} {
			err := c.Get(w.ctx, key, &corev1.ConfigMap{})
			require.True(t, apierrors.IsNotFound(err), "%v", err)
			require.EqualError(t, err, `ConfigMap "here" not found`)
		}

		unserved := ofKind(&unstructured.Unstructured{}, siteVersion.WithKind("Unserved"))
		err := c.Get(w.ctx, client.ObjectKey{Name: "x"}, unserved)
		require.True(t, meta.IsNoMatchError(err), "%v", err)

		type unregistered struct{ corev1.Pod }
		err = c.Get(w.ctx, client.ObjectKey{Name: "x"}, &unregistered{})
		require.True(t, runtime.IsNotRegisteredError(err), "%v", err)
	})
}

func TestAClusterScopedKindHasNoNamespace(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		for _, opts := range []cache.Options{{}, only(w.a)} {
			c := w.started(opts)
			require.NoError(t, c.Get(w.ctx, client.ObjectKey{Namespace: "ignored", Name: w.b}, &corev1.Namespace{}))
			require.Contains(t, w.names(t, c, &corev1.NamespaceList{}), w.b)
			require.Empty(t, w.names(t, c, &corev1.NamespaceList{}, client.InNamespace(w.b)))
		}
	})
}

func TestListSelectsAndLimits(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		w.configMap(w.a, "a1", "red")
		w.configMap(w.a, "a2", "blue")
		w.configMap(w.b, "b1", "red")
		w.configMap(w.b, "b2", "red")
		red := client.MatchingLabels{"world": w.a, "colour": "red"}
		notRed, err := labels.Parse("colour notin (red),world=" + w.a)
		require.NoError(t, err)

		for _, opts := range []cache.Options{{}, only(w.a, w.b)} {
			c := w.started(opts)
			for _, f := range w.forms(configMapKind) {
				list := f.list() // reused, so that leftovers would show
				require.Equal(t, []string{"a1", "a2", "b1", "b2"}, w.names(t, c, list, w.mine))
				require.Equal(t, []string{"a1", "a2"}, w.names(t, c, list, client.InNamespace(w.a)))
				require.Equal(t, []string{"a1", "b1", "b2"}, w.names(t, c, list, red))
				require.Equal(t, []string{"a1"}, w.names(t, c, list, red, client.InNamespace(w.a)))
				require.Equal(t, []string{"a2"}, w.names(t, c, list, client.MatchingLabelsSelector{Selector: notRed}))
				require.Empty(t, w.names(t, c, list, &client.ListOptions{LabelSelector: labels.Nothing()}))
				for limit, want := range map[client.Limit]int{1: 1, 2: 2, 3: 3, 4: 3} {
					require.Len(t, w.names(t, c, list, red, limit), want)
				}
				require.Equal(t, "continue-not-supported", list.GetContinue())
			}
		}
	})
}

func TestListRefusesWhatACacheCannotDo(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		c := w.started(only(w.a))
		for want, opt := range map[string]client.ListOption{
			"continue list option is not supported":       client.Continue("token"),
			"non-exact field matches":                     client.MatchingFieldsSelector{Selector: fields.OneTermNotEqualSelector("colour", "red")},
			"Index with name field:colour does not exist": client.MatchingFields{"colour": "red"},
			"unknown namespace for the cache":             client.InNamespace(w.b),
		} {
			require.ErrorContains(t, c.List(w.ctx, &corev1.ConfigMapList{}, opt), want)
		}
	})
}

func TestReadsFollowTheServer(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		c := w.started(only(w.a))
		w.expect(nil, c)
		cm := w.configMap(w.a, "one", "red")
		w.expect([]string{"one"}, c, client.MatchingLabels{"colour": "red"})
		w.paint(cm, "blue")
		w.expect([]string{"one"}, c, client.MatchingLabels{"colour": "blue"})
		w.delete(cm)
		w.expect(nil, c)
	})
}

func TestAClientCanReadItsOwnWrites(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		c, err := client.New(w.config, client.Options{
			Cache: &client.CacheOptions{Reader: w.started(only(w.a)), EnableReadYourWritesConsistency: new(true)},
		})
		require.NoError(t, err)
		for range 5 {
			cm := &corev1.ConfigMap{ObjectMeta: w.meta(w.a, "one", "red")}
			require.NoError(t, c.Create(w.ctx, cm))
			require.Equal(t, []string{"one"}, w.names(t, c, &corev1.ConfigMapList{}))
			require.NoError(t, c.Delete(w.ctx, cm))
			require.Empty(t, w.names(t, c, &corev1.ConfigMapList{}))
		}
	})
}

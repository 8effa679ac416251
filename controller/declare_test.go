package controller_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/rest"
)

func declaring[T typed.Object](inf *informers.Informer[T], child T, options ...controller.DeclareOption) func(context.Context, *app) error {
	return func(ctx context.Context, _ *app) error {
		_, err := controller.Declare(ctx, inf, child, options...)
		return err
	}
}

func TestDeclareWritesOnlyWhatDiffers(t *testing.T) {
	inScene(t, func(s *scene) {
		s.want("1", "a", "other/b")
		stop := s.run(mapController(s.Context(), s.cs, "test"))
		assert.Equal(s, []string{"PATCH configmaps/a", "PATCH apps/shop", "PATCH configmaps/b"}, s.tap.take())
		assert.True(s, metav1.IsControlledBy(s.configMap("default/a"), s.app()))
		assert.Empty(s, s.configMap("other/b").OwnerReferences)

		stop()
		s.run(mapController(s.Context(), s.cs, "test"))
		for _, path := range []string{"default/a", "other/b"} {
			s.editMap(path, func(cm *corev1.ConfigMap) { cm.Annotations["note"], cm.Data["extra"] = "mine", "mine" })
			assert.Empty(s, s.tap.take())
			for _, drift := range []func(*corev1.ConfigMap){
				func(cm *corev1.ConfigMap) { cm.Data["value"] = "changed" },
				func(cm *corev1.ConfigMap) { delete(cm.Data, "value") },
				func(cm *corev1.ConfigMap) { cm.Labels = nil },
			} {
				s.editMap(path, drift)
				assert.Len(s, s.tap.take(), 1)
				assert.Equal(s, map[string]string{"value": "1", "extra": "mine"}, s.configMap(path).Data)
			}
			require.NoError(s, s.user.CoreV1().ConfigMaps(named(path).Namespace).Delete(s.Context(), named(path).Name, rest.DeleteOptions{}))
			s.settle()
			assert.Len(s, s.tap.take(), 1)
			assert.Equal(s, "1", s.configMap(path).Data["value"])
		}
		s.want("2", "a", "other/b")
		assert.Equal(s, []string{"PATCH configmaps/a", "PATCH configmaps/b"}, s.tap.take())
	})
}

func TestDeclareLeavesItsArgumentAlone(t *testing.T) {
	inScene(t, func(s *scene) {
		s.want("1")
		maps, child := s.maps(informers.Options{}), configMap("a", "1")
		child.Labels, child.Annotations = map[string]string{"app": "a"}, map[string]string{}
		before := child.DeepCopy()
		require.NoError(s, s.once(declaring(maps, child), maps))
		assert.Equal(s, before, child)

		untyped := informers.Start(s.Context(), s.cs.Dynamic().Resource(configMapResource), informers.Options{})
		content := func() map[string]any {
			return map[string]any{"metadata": map[string]any{"name": "b", "labels": map[string]string{"app": "b"}}}
		}
		loose := &unstructured.Unstructured{Object: content()}
		require.NoError(s, s.once(declaring(untyped, loose), untyped))
		assert.Equal(s, content(), loose.Object)
		assert.Equal(s, "b", s.configMap("default/b").Labels["app"])
	})
}

func TestDeclareRefusesWhatIsSomebodyElses(t *testing.T) {
	strangers := configMap("default/a", "theirs")
	strangers.OwnerReferences = []metav1.OwnerReference{{APIVersion: "other.example.com/v1", Kind: "Thing", Name: "x", UID: "1", Controller: new(true)}}
	for name, c := range map[string]struct {
		existing *corev1.ConfigMap
		selector string
		lagging  bool
		want     string
	}{
		"controlled":           {existing: strangers, want: `controlled by Thing "x"`},
		"unowned":              {existing: configMap("default/a", "theirs"), want: "this App does not control it"},
		"hidden by a selector": {existing: configMap("default/a", "theirs"), selector: controller.ChildLabel, want: "does not control it"},
		"not cached yet":       {existing: configMap("default/a", "theirs"), lagging: true, want: "does not control it"},
	} {
		t.Run(name, func(t *testing.T) {
			inScene(t, func(s *scene) {
				s.want("1")
				maps := s.maps(informers.Options{LabelSelector: c.selector})
				err := s.once(func(ctx context.Context, a *app) error {
					if c.lagging {
						defer s.tap.holdWatches("configmaps")()
					}
					s.add(c.existing)
					return declaring(maps, configMap("a", "ours"))(ctx, a)
				}, maps)
				assert.ErrorContains(s, err, c.want)
				assert.Equal(s, "theirs", s.configMap("default/a").Data["value"])
			})
		})
	}
}

func TestANameThatIsFreedIsTakenAtOnce(t *testing.T) {
	inScene(t, func(s *scene) {
		s.add(configMap("default/a", "theirs"))
		s.want("ours", "a")
		s.run(mapController(s.Context(), s.cs, "test"))
		require.NoError(s, s.user.CoreV1().ConfigMaps("default").Delete(s.Context(), "a", rest.DeleteOptions{}))
		synctest.Wait()
		assert.Equal(s, "ours", s.configMap("default/a").Data["value"])
	})
}

func TestALaggingCacheNeitherRetakesNorDeletesAReleasedChild(t *testing.T) {
	for name, maps := range map[string][]string{"changed": {"a"}, "pruned": nil} {
		t.Run(name, func(t *testing.T) {
			inScene(t, func(s *scene) {
				s.want("1", "a")
				s.run(mapController(s.Context(), s.cs, "test"))
				release := s.tap.holdWatches("configmaps")
				s.editMap("default/a", func(cm *corev1.ConfigMap) { cm.OwnerReferences = nil })
				s.want("2", maps...)
				release()
				s.settle()
				assert.Empty(s, s.configMap("default/a").OwnerReferences)
				assert.Equal(s, "1", s.configMap("default/a").Data["value"])
			})
		})
	}
}

func TestACallThatCannotWorkSaysWhy(t *testing.T) {
	inScene(t, func(s *scene) {
		s.want("1")
		maps, child := s.maps(informers.Options{}), configMap("a", "1")
		refused := func(want string, reconcile func(context.Context, *app) error, owned ...controller.Informer) {
			assert.ErrorContains(s, s.once(reconcile, owned...), want)
		}
		refused("not given to Owns", declaring(maps, child))
		refused("no name", declaring(maps, nil), maps)
		refused("was read from", declaring(maps, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a", ResourceVersion: "7"}}), maps)
		for _, opts := range []informers.Options{{LabelSelector: "app=x"}, {FieldSelector: "metadata.name=b"}, {Namespaces: []string{"other"}}} {
			narrow := s.maps(opts)
			refused("outside the namespaces, selectors or shard", declaring(narrow, child), narrow)
		}
		trimmed := s.maps(informers.Options{DropManagedFields: true})
		refused("drops managedFields", declaring(trimmed, child), trimmed)
		stripped := s.maps(informers.Options{Transform: func(obj metav1.Object) error { obj.SetManagedFields(nil); return nil }})
		refused("drops managedFields", declaring(stripped, child), stripped)
		metadata := informers.StartMetadata(s.Context(), s.cs.CoreV1().ConfigMaps(""), informers.Options{})
		refused("only metadata", declaring(metadata, &metav1.PartialObjectMetadata{ObjectMeta: named("a")}), metadata)
		refused("has called Prune", func(ctx context.Context, a *app) error {
			assert.NoError(s, controller.Prune(ctx))
			return declaring(maps, child)(ctx, a)
		}, maps)
		for name, want := range map[string]string{"": "needs an Options.Name", "my/name": "goes into a label"} {
			c := appController(s.Context(), s.cs, name, func(ctx context.Context, a *app) error {
				assert.ErrorContains(s, declaring(maps, child)(ctx, a), want)
				assert.ErrorContains(s, controller.Prune(ctx), want)
				return nil
			})
			c.Owns(maps)
			s.run(c)()
		}
		assert.Empty(s, s.tap.take())

		refused("declared it already", func(ctx context.Context, a *app) error {
			assert.NoError(s, declaring(maps, child)(ctx, a))
			assert.NoError(s, declaring(maps, child)(ctx, a))
			return declaring(maps, configMap("a", "2"))(ctx, a)
		}, maps)

		var ended context.Context
		require.NoError(s, s.once(func(ctx context.Context, _ *app) error { ended = ctx; return nil }, maps))
		for _, ctx := range []context.Context{s.Context(), ended} {
			_, getErr := controller.Get(ctx, maps, "default", "a")
			_, listErr := controller.List(ctx, maps, "", nil)
			for _, err := range []error{getErr, listErr, declaring(maps, child)(ctx, nil), controller.Prune(ctx), controller.SaveStatus(ctx, s.app())} {
				assert.ErrorIs(s, err, controller.ErrNoReconcile)
			}
		}
	})
}

func TestAKeptChildOutlivesItsOwner(t *testing.T) {
	inScene(t, func(s *scene) {
		s.want("1")
		adopted := configMap("default/adopted", "0")
		require.NoError(s, controller.SetOwner(adopted, s.app()))
		_, err := s.user.CoreV1().ConfigMaps("default").Create(s.Context(), adopted, rest.CreateOptions{})
		require.NoError(s, err)
		maps := s.maps(informers.Options{})
		require.NoError(s, s.once(declaring(maps, configMap("tied", "1")), maps))
		for _, path := range []string{"adopted", "tied", "new", "other/far"} {
			require.NoError(s, s.once(declaring(maps, configMap(path, "1"), controller.Keep()), maps))
		}
		s.run(mapController(s.Context(), s.cs, "test"))()
		s.deleteApp(metav1.DeletePropagationBackground)
		assert.Nil(s, s.app())
		assert.Equal(s, []string{"default/adopted", "default/new", "default/tied", "other/far"}, s.mapPaths())

		s.want("1")
		keep := declaring(maps, configMap("new", "2"), controller.Keep())
		assert.ErrorContains(s, s.once(keep, maps), "to hand it over")
		s.editMap("default/new", func(cm *corev1.ConfigMap) {
			const key = "kubeskiff.github.io/child"
			before, _, _ := strings.Cut(cm.Annotations[key], `"uid"`)
			cm.Annotations[key] = fmt.Sprintf(`%s"uid":%q}}`, before, s.app().UID)
		})
		assert.NoError(s, s.once(keep, maps))
	})
}

func TestOnlyAndZeroChooseTheFields(t *testing.T) {
	inScene(t, func(s *scene) {
		s.want("1")
		maps, child := s.maps(informers.Options{}), configMap("a", "1")
		child.Data["other"], child.Labels = "2", map[string]string{"app": "a"}
		declare := declaring(maps, child, controller.Only("data[value]"), controller.Zero("immutable"))
		for range 2 {
			require.NoError(s, s.once(declare, maps))
		}
		assert.Len(s, s.tap.take(), 1)
		live := s.configMap("default/a")
		assert.Equal(s, map[string]string{"value": "1"}, live.Data)
		assert.Equal(s, new(false), live.Immutable)
		assert.True(s, metav1.IsControlledBy(live, s.app()))

		selected := s.maps(informers.Options{LabelSelector: "app=a"})
		assert.ErrorContains(s, s.once(declaring(selected, child, controller.Only("data")), selected), "outside")
	})
}

func TestASecretsValuesStayOutOfItsMetadata(t *testing.T) {
	inScene(t, func(s *scene) {
		s.want("1")
		secrets := informers.Start(s.Context(), s.cs.CoreV1().Secrets(""), informers.Options{})
		declare := func(data map[string]string) (live *corev1.Secret, writes int) {
			require.NoError(s, s.once(func(ctx context.Context, _ *app) (err error) {
				live, err = controller.Declare(ctx, secrets, &corev1.Secret{ObjectMeta: named("a"), StringData: data})
				return err
			}, secrets))
			return live, len(s.tap.take())
		}
		first, _ := declare(map[string]string{"password": "one", "user": "me"})
		second, _ := declare(map[string]string{"password": "two", "user": "me"})
		assert.Equal(s, "two", string(second.Data["password"]))
		assert.Equal(s, first.Annotations, second.Annotations)
		_, writes := declare(map[string]string{"password": "two", "user": "me"})
		assert.Zero(s, writes)
		third, _ := declare(map[string]string{"password": "two"})
		assert.Len(s, third.Data, 1)
	})
}

// These objects are as the first release of Declare left them, and must never be changed.
const storedInFormat1 = `
apiVersion: example.com/v1
kind: App
metadata:
  name: shop
  namespace: default
  uid: "1234"
  finalizers: [configmaps.v1.kubeskiff.github.io/test]
  managedFields:
    - manager: kubeskiff.github.io/witness
      operation: Apply
      apiVersion: example.com/v1
      fieldsType: FieldsV1
      fieldsV1: {f:metadata: {f:finalizers: {'v:"orphan"': {}, 'v:"kubeskiff.github.io/witness"': {}}}}
spec: {maps: [a, other/b], value: "1"}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: a
  namespace: default
  labels: {kubeskiff.github.io/controller: test}
  annotations:
    kubeskiff.github.io/child: '{"version":1,"controller":"test","child":"default/a","tie":"reference","owner":{"kind":"App","namespace":"default","name":"shop","uid":"1234"}}'
    kubeskiff.github.io/hash: 376c6abd669b92dd1fdabe9125ff69e1
  ownerReferences: [{apiVersion: example.com/v1, kind: App, name: shop, uid: "1234", controller: true, blockOwnerDeletion: true}]
  managedFields:
    - manager: test
      operation: Apply
      apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data: {f:value: {}}
        f:metadata:
          f:annotations: {f:kubeskiff.github.io/child: {}, f:kubeskiff.github.io/hash: {}}
          f:labels: {f:kubeskiff.github.io/controller: {}}
          f:ownerReferences: {'k:{"uid":"1234"}': {}}
data: {value: "1"}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: b
  namespace: other
  labels: {kubeskiff.github.io/controller: test}
  annotations:
    kubeskiff.github.io/child: '{"version":1,"controller":"test","child":"other/b","tie":"finalizer","owner":{"kind":"App","namespace":"default","name":"shop","uid":"1234"}}'
    kubeskiff.github.io/hash: 24f516962d3c3ad0c5608a859f937ae9
  managedFields:
    - manager: test
      operation: Apply
      apiVersion: v1
      fieldsType: FieldsV1
      fieldsV1:
        f:data: {f:value: {}}
        f:metadata:
          f:annotations: {f:kubeskiff.github.io/child: {}, f:kubeskiff.github.io/hash: {}}
          f:labels: {f:kubeskiff.github.io/controller: {}}
data: {value: "1"}
`

func TestChildrenInTheFirstFormatAreStillOurs(t *testing.T) {
	inScene(t, func(s *scene) {
		require.NoError(s, s.server.AddYAML(strings.NewReader(storedInFormat1)))
		s.run(mapController(s.Context(), s.cs, "test"))
		assert.Empty(s, s.tap.take())
		_, err := appsOn(s.user).Namespace("default").Patch(s.Context(), "shop", types.MergePatchType, []byte(`{"spec": {"maps": ["other/b"]}}`), rest.PatchOptions{})
		require.NoError(s, err)
		s.settle()
		assert.Equal(s, []string{"other/b"}, s.mapPaths())
		s.deleteApp(metav1.DeletePropagationBackground)
		assert.Empty(s, s.mapPaths())
		assert.Nil(s, s.app())
	})
}

func TestChildrenInALaterFormatAreLeftAlone(t *testing.T) {
	inScene(t, func(s *scene) {
		require.NoError(s, s.server.AddYAML(strings.NewReader(strings.ReplaceAll(storedInFormat1, `"version":1`, `"version":2`))))
		maps := s.maps(informers.Options{})
		assert.ErrorContains(s, s.once(declaring(maps, configMap("a", "2")), maps), "in format 2")
		assert.NoError(s, s.once(func(ctx context.Context, _ *app) error { return controller.Prune(ctx) }, maps))
		assert.Empty(s, s.tap.take())
	})
}

package controller_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/rest"
)

func TestChildrenBeyondReachGoWithTheirOwner(t *testing.T) {
	for name, ending := range map[string]func(context.Context) error{
		"error":    func(context.Context) error { return assert.AnError },
		"terminal": func(context.Context) error { return controller.Terminal(assert.AnError) },
		"panic":    func(context.Context) error { panic("oh no") },
		"timeout":  func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
	} {
		t.Run(name, func(t *testing.T) {
			inScene(t, func(s *scene) {
				s.want("1")
				other := newScene(s.T)
				here, there := s.maps(informers.Options{}), other.maps(informers.Options{})
				sameCluster := informers.Start(s.Context(), s.user.CoreV1().ConfigMaps("default"), informers.Options{})
				roles := informers.Start(s.Context(), s.cs.RbacV1().ClusterRoles(), informers.Options{})
				c := controller.New(informers.Start(s.Context(), appsOn(s.cs), informers.Options{}), func(ctx context.Context, a *app) (done controller.Result, _ error) {
					assert.NoError(s, declaring(here, configMap("other/a", "1"))(ctx, a))
					assert.NoError(s, declaring(there, configMap("b", "1"))(ctx, a))
					assert.NoError(s, declaring(sameCluster, configMap("c", "1"))(ctx, a))
					assert.NoError(s, declaring(roles, &rbacv1.ClusterRole{ObjectMeta: named("d")})(ctx, a))
					if a.DeletionTimestamp == nil {
						return done, nil
					}
					assert.True(s, apierrors.IsNotFound(declaring(here, configMap("late", "1"))(ctx, a)))
					return done, ending(ctx)
				}, controller.Options{Name: "test", Logger: quiet, Timeout: time.Second})
				for _, inf := range []controller.Informer{here, there, sameCluster, roles} {
					c.Owns(inf)
				}
				s.run(c)
				assert.Equal(s, []string{mapsFinalizer, "clusterroles.rbac.authorization.k8s.io.v1.kubeskiff.github.io/test"}, s.app().Finalizers)
				assert.Empty(s, other.configMap("default/b").OwnerReferences)
				assert.NotEmpty(s, s.configMap("default/c").OwnerReferences)

				s.tap.take()
				s.deleteApp(metav1.DeletePropagationBackground)
				assert.Equal(s, []string{"DELETE configmaps/a", "DELETE clusterroles/d", "PATCH apps/shop"}, s.tap.take())
				assert.Nil(s, s.app())
				assert.Empty(s, append(s.mapPaths(), other.mapPaths()...))
			})
		})
	}
}

func TestTheKindOfDeleteDecidesWhetherChildrenStay(t *testing.T) {
	for name, c := range map[string]struct {
		policy      metav1.DeletionPropagation
		down, stays bool
		cleared     bool // the owner's managedFields are
		maps        []string
	}{
		"orphan":            {policy: metav1.DeletePropagationOrphan, stays: true, maps: []string{"other/b"}},
		"orphan while down": {policy: metav1.DeletePropagationOrphan, down: true, stays: true, maps: []string{"default/a", "other/b"}},
		"orphan while down, with no child in reach": {policy: metav1.DeletePropagationOrphan, down: true, stays: true, maps: []string{"other/b"}},
		"orphan without a witness":                  {policy: metav1.DeletePropagationOrphan, down: true, cleared: true, stays: true, maps: []string{"default/a", "other/b"}},
		"orphan without any trace":                  {policy: metav1.DeletePropagationOrphan, down: true, cleared: true, stays: true, maps: []string{"other/b"}},
		"foreground":                                {policy: metav1.DeletePropagationForeground, maps: []string{"a", "other/b"}},
		"foreground while down":                     {policy: metav1.DeletePropagationForeground, down: true, maps: []string{"a", "other/b"}},
		"background while down":                     {policy: metav1.DeletePropagationBackground, down: true, maps: []string{"a", "other/b"}},
	} {
		t.Run(name, func(t *testing.T) {
			inScene(t, func(s *scene) {
				s.withChildren(c.maps...)
				if c.cleared {
					_, err := appsOn(s.user).Namespace("default").
						Patch(s.Context(), "shop", types.MergePatchType, []byte(`{"metadata":{"managedFields":[{}]}}`), rest.PatchOptions{})
					require.NoError(s, err)
				}
				if c.down {
					s.deleteApp(c.policy)
				}
				s.run(mapController(s.Context(), s.cs, "test"))
				if !c.down {
					s.deleteApp(c.policy)
				}
				assert.Nil(s, s.app())
				if !c.stays {
					c.maps = nil
				}
				assert.Equal(s, c.maps, s.mapPaths())
			})
		})
	}
}

func TestNothingIsDeletedUntilTheKindOfDeleteIsKnown(t *testing.T) {
	inScene(t, func(s *scene) {
		s.withChildren("other/b")
		s.deleteApp(metav1.DeletePropagationOrphan)
		mend := s.server.Intercept(func(_ context.Context, r fake.Request) error {
			if r.Query.Get("fieldSelector") == "metadata.name=shop" {
				return apierrors.NewInternalError(assert.AnError)
			}
			return nil
		})
		s.run(mapController(s.Context(), s.cs, "test"))
		require.NotNil(s, s.app())
		mend()
		time.Sleep(10 * time.Minute)
		assert.Nil(s, s.app())
		assert.Equal(s, []string{"other/b"}, s.mapPaths())
	})
}

func TestAChildWhoseAnnotationsAreReplacedStillGoesWithItsOwner(t *testing.T) {
	inScene(t, func(s *scene) {
		s.withChildren("other/b")
		s.run(mapController(s.Context(), s.cs, "test"))
		s.editMap("other/b", func(cm *corev1.ConfigMap) { cm.Annotations = map[string]string{"team": "web"} })
		s.deleteApp(metav1.DeletePropagationBackground)
		assert.Empty(s, s.mapPaths())
	})
}

func TestANewOwnerIsRefusedAChildThatHasLostItsMark(t *testing.T) {
	inScene(t, func(s *scene) {
		s.want("1", "other/b")
		s.run(mapController(s.Context(), s.cs, "test"))
		s.deleteApp(metav1.DeletePropagationOrphan)
		s.editMap("other/b", func(cm *corev1.ConfigMap) { cm.Annotations = nil })
		s.want("2", "other/b")
		assert.Equal(s, "1", s.configMap("other/b").Data["value"])
	})
}

func TestTheFinalizerWaitsForACacheThatMayHoldChildren(t *testing.T) {
	for name, opts := range map[string]informers.Options{
		"optional": {Optional: true},
		"partial":  {Partial: true, Namespaces: []string{"default", "other"}},
	} {
		t.Run(name, func(t *testing.T) {
			inScene(t, func(s *scene) {
				s.withChildren("other/b")
				mend := s.server.Intercept(func(_ context.Context, r fake.Request) error {
					if r.Resource == "configmaps" && r.Namespace != "default" {
						return errForbidden
					}
					return nil
				})
				c := appController(s.Context(), s.cs, "test", func(context.Context, *app) error { return nil })
				c.Owns(s.maps(opts))
				s.run(c)
				s.deleteApp(metav1.DeletePropagationBackground)
				require.NotNil(s, s.app())
				mend()
				time.Sleep(10 * time.Minute)
				assert.Nil(s, s.app())
				assert.Empty(s, s.mapPaths())
			})
		})
	}
}

func TestAnOwnerThatDoesNotDecodeStillTakesItsChildren(t *testing.T) {
	inScene(t, func(s *scene) {
		s.withChildren("other/b")
		_, err := s.user.Dynamic().Resource(appResource).Namespace("default").
			Patch(s.Context(), "shop", types.MergePatchType, []byte(`{"spec": {"value": 7}}`), rest.PatchOptions{})
		require.NoError(s, err)
		s.run(mapController(s.Context(), s.cs, "test"))
		s.deleteApp(metav1.DeletePropagationBackground)
		assert.Nil(s, s.app())
		assert.Empty(s, s.mapPaths())
	})
}

func TestNoCrashLeaksAChildOrDeletesAWantedOne(t *testing.T) {
	want := func(maps ...string) func(*testing.T, *fake.Server) {
		return func(t *testing.T, s *fake.Server) { wantOn(t, s.Clientset(), "1", maps...) }
	}
	remove := func(t *testing.T, s *fake.Server) {
		require.NoError(t, appsOn(s.Clientset()).Namespace("default").Delete(t.Context(), "shop", rest.DeleteOptions{}))
	}
	all := want("near", "other/far", "near-off", "other/far-off")
	for name, c := range map[string]struct {
		then func(*testing.T, *fake.Server)
		left []string
	}{
		"switched off": {want("near", "other/far"), []string{"default/near", "other/far"}},
		"deleted":      {remove, nil},
	} {
		t.Run(name, func(t *testing.T) {
			fake.CrashAtEachWrite(t, fake.Scenario{
				Custom: []typed.Resource{appResource},
				Operator: func(ctx context.Context, cs *clientset.Clientset) error {
					return mapController(ctx, cs, "test").Run(ctx)
				},
				Steps: []func(*testing.T, *fake.Server){all, c.then},
				Check: func(t *testing.T, s *fake.Server) {
					assert.Equal(t, c.left, mapPathsOn(t, s.Clientset()))
					_, err := appsOn(s.Clientset()).Namespace("default").Get(t.Context(), "shop", rest.GetOptions{})
					assert.Equal(t, c.left == nil, apierrors.IsNotFound(err))
					for _, r := range s.Requests() {
						assert.False(t, c.left != nil && r.Verb == "delete" && !strings.HasSuffix(r.Name, "-off"), r.Path)
					}
				},
			})
		})
	}
}

package controller_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/rest"
)

var errForbidden = apierrors.NewForbidden(corev1.Resource("things"), "", assert.AnError)

// withChildren gives the app shop these config maps, and leaves no controller running.
func (s *scene) withChildren(paths ...string) {
	s.want("1", paths...)
	s.run(mapController(s.Context(), s.cs, "test"))()
	s.tap.take()
}

func TestPruneDeletesOnlyThisControllersChildrenOfThisObject(t *testing.T) {
	inScene(t, func(s *scene) {
		s.withChildren("wanted", "near", "other/far")
		s.add(appNamed("blog", appSpec{Maps: []string{"other/blogs"}}))
		maps := s.maps(informers.Options{})
		second := appController(s.Context(), s.cs, "second", func(ctx context.Context, a *app) error {
			assert.Error(s, declaring(maps, configMap("default/wanted", "second"))(ctx, a))
			return nil
		})
		second.Owns(maps)
		s.run(second)()
		second = appController(s.Context(), s.cs, "second", func(ctx context.Context, a *app) error {
			a.Spec.Maps = []string{a.Name + "-second", "other/" + a.Name + "-second"}
			return declareMaps(ctx, maps, a)
		})
		second.Owns(maps)

		byHand := configMap("default/by-hand", "1")
		require.NoError(s, controller.SetOwner(byHand, s.app()))
		_, err := s.user.CoreV1().ConfigMaps("").Apply(s.Context(), byHand, rest.ApplyOptions{FieldManager: "test"})
		require.NoError(s, err)
		backup := s.configMap("other/far")
		backup.Name, backup.UID = "backup", ""
		namesake := &corev1.Secret{ObjectMeta: s.configMap("other/far").ObjectMeta} // as Endpoints are to a Service
		namesake.UID, namesake.ManagedFields = "", nil
		s.add(backup, namesake)

		s.want("1", "wanted")
		first := mapController(s.Context(), s.cs, "test")
		first.Owns(informers.Start(s.Context(), s.cs.CoreV1().Secrets(""), informers.Options{}))
		first.Owns(informers.StartMetadata(s.Context(), s.cs.CoreV1().ConfigMaps(""), informers.Options{}))
		go func() { assert.NoError(s, controller.RunAll(s.Context(), first, second)) }()
		s.settle()
		assert.Equal(s, []string{
			"default/blog-second", "default/by-hand", "default/shop-second", "default/wanted",
			"other/backup", "other/blog-second", "other/blogs", "other/shop-second",
		}, s.mapPaths())
		assert.NotContains(s, s.tap.take(), "DELETE configmaps/wanted")
		_, err = s.user.CoreV1().Secrets("other").Get(s.Context(), "far", rest.GetOptions{})
		assert.NoError(s, err)
	})
}

func TestPruneDeletesNothingAfterAFailure(t *testing.T) {
	inScene(t, func(s *scene) {
		s.withChildren("a")
		maps, elsewhere := s.maps(informers.Options{}), s.maps(informers.Options{Namespaces: []string{"other"}})
		for _, fail := range []func(context.Context) error{
			func(ctx context.Context) error { _, err := controller.Get(ctx, elsewhere, "default", "x"); return err },
			func(ctx context.Context) error { _, err := controller.List(ctx, elsewhere, "default", nil); return err },
			func(ctx context.Context) error { return declaring(maps, configMap("", "1"))(ctx, nil) },
		} {
			assert.ErrorContains(s, s.once(func(ctx context.Context, _ *app) error {
				assert.Error(s, fail(ctx))
				return controller.Prune(ctx)
			}, maps), "nothing is deleted after a failure")
		}
		require.NoError(s, s.once(func(context.Context, *app) error { return nil }, maps))
		assert.Empty(s, s.tap.take())

		require.NoError(s, s.once(func(ctx context.Context, _ *app) error {
			_, err := controller.Get(ctx, maps, "default", "missing")
			assert.True(s, apierrors.IsNotFound(err))
			return controller.Prune(ctx)
		}, maps))
		assert.Empty(s, s.mapPaths())
	})
}

func TestPruneDeletesNothingWhileACacheIsIncomplete(t *testing.T) {
	inScene(t, func(s *scene) {
		s.withChildren("a")
		maps, secrets := s.maps(informers.Options{}), informers.Start(s.Context(), s.cs.CoreV1().Secrets(""), informers.Options{})
		err := s.once(func(ctx context.Context, a *app) error {
			defer s.tap.holdWatches("secrets")()
			assert.NoError(s, declaring(secrets, &corev1.Secret{ObjectMeta: named("a")})(ctx, a))
			return controller.Prune(ctx)
		}, maps, secrets)
		assert.ErrorContains(s, err, "while a cache is incomplete")
		assert.Len(s, s.mapPaths(), 1)
	})
}

func TestAnAbsentOptionalInformerHoldsUpNothing(t *testing.T) {
	inScene(t, func(s *scene) {
		s.withChildren("a", "other/b", "other/c")
		defer s.refuse("secrets", errForbidden, "list", "watch")()
		defer s.refuse("services", assert.AnError, "list", "watch")()
		c, optional := mapController(s.Context(), s.cs, "test"), informers.Options{Optional: true}
		c.Owns(informers.Start(s.Context(), s.cs.Dynamic().Resource(gizmoResource), optional))
		c.Owns(informers.Start(s.Context(), s.cs.CoreV1().Secrets(""), optional))
		c.Owns(informers.Start(s.Context(), s.cs.CoreV1().Services(""), optional))
		s.run(c)
		s.want("1", "other/c")
		assert.Equal(s, []string{"other/c"}, s.mapPaths())
		s.deleteApp(metav1.DeletePropagationBackground)
		assert.Empty(s, s.mapPaths())
		assert.Nil(s, s.app())
	})
}

func TestAnInformerThatArrivesDuringAPassIsNotPruned(t *testing.T) {
	inScene(t, func(s *scene) {
		s.withChildren("a")
		mend := s.refuse("configmaps", errForbidden, "list", "watch")
		maps := s.maps(informers.Options{Optional: true})
		require.NoError(s, s.once(func(ctx context.Context, _ *app) error {
			served, err := maps.Served(ctx)
			assert.False(s, served, err)
			mend()
			_, err = maps.Lister(s.Context())
			assert.NoError(s, err)
			return controller.Prune(ctx)
		}, maps))
		assert.Len(s, s.mapPaths(), 1)
	})
}

func TestPruneFindsChildrenWhoseLabelIsGone(t *testing.T) {
	inScene(t, func(s *scene) {
		s.want("1", "a", "b", "c", "other/d", "other/e")
		maps := s.maps(informers.Options{})
		c := appController(s.Context(), s.cs, "test", func(ctx context.Context, a *app) error {
			if a.Spec.Value == "paused" {
				return nil
			}
			return declareMaps(ctx, maps, a)
		})
		c.Owns(maps)
		s.run(c)
		s.want("paused")
		for _, path := range []string{"default/a", "default/c", "other/d"} {
			s.editMap(path, func(cm *corev1.ConfigMap) { cm.Labels = nil })
		}
		s.want("1", "c")
		assert.Equal(s, []string{"default/c"}, s.mapPaths())
		s.want("1")
		assert.Empty(s, s.mapPaths())
	})
}

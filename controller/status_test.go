package controller_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
)

func TestSaveStatusWritesOnlyAChange(t *testing.T) {
	inScene(t, func(s *scene) {
		s.want("1")
		require.NoError(s, s.once(func(ctx context.Context, a *app) error {
			meta.SetStatusCondition(&a.Status.Conditions, metav1.Condition{Type: "Old", Status: metav1.ConditionTrue, Reason: "Once"})
			return controller.SaveStatus(ctx, a)
		}))
		s.tap.take()
		s.want("2")
		s.run(appController(s.Context(), s.cs, "test", func(ctx context.Context, a *app) error {
			meta.SetStatusCondition(&a.Status.Conditions, metav1.Condition{Type: "Ready", Status: metav1.ConditionTrue, Reason: "Done"})
			assert.NoError(s, controller.SaveStatus(ctx, a))
			return controller.SaveStatus(ctx, a)
		}))
		assert.Equal(s, []string{"PUT shop/status"}, s.tap.take())
		s.want("3")
		assert.Len(s, s.tap.take(), 1)
		conditions := s.app().Status.Conditions
		assert.EqualValues(s, 1, conditions[0].ObservedGeneration)
		assert.EqualValues(s, 3, conditions[1].ObservedGeneration)
	})
}

func TestSaveStatusStampsTheConditionsOfAnUnstructuredObject(t *testing.T) {
	inScene(t, func(s *scene) {
		s.want("1")
		apps := informers.Start(s.Context(), s.cs.Dynamic().Resource(appResource), informers.Options{})
		for range 2 {
			require.NoError(s, reconcileOnce(s.T, apps, func(ctx context.Context, a *unstructured.Unstructured) error {
				a.Object["status"] = map[string]any{"conditions": []any{map[string]any{"type": "Ready", "status": "True"}}}
				return controller.SaveStatus(ctx, a)
			}))
		}
		assert.Len(s, s.tap.take(), 1)
		assert.EqualValues(s, 1, s.app().Status.Conditions[0].ObservedGeneration)
	})
}

func TestAPassConflictsOnlyWithOthers(t *testing.T) {
	inScene(t, func(s *scene) {
		s.want("1")
		maps := s.maps(informers.Options{})
		require.NoError(s, s.once(func(ctx context.Context, a *app) error {
			_, err := controller.AddFinalizer(ctx, appsOn(s.cs), a, "example.com/first")
			assert.NoError(s, err)
			assert.NoError(s, declaring(maps, configMap("other/a", "1"))(ctx, a))
			_, err = controller.AddFinalizer(ctx, appsOn(s.cs), a, "example.com/last")
			assert.NoError(s, err)
			a.Status.Children = 1
			assert.NoError(s, controller.SaveStatus(ctx, a))
			a.Status.Children = 2
			return controller.SaveStatus(ctx, a)
		}, maps))
		assert.Len(s, s.tap.take(), 6)
		assert.Equal(s, []string{"example.com/first", mapsFinalizer, "example.com/last"}, s.app().Finalizers)
		assert.Equal(s, 2, s.app().Status.Children)

		err := s.once(func(ctx context.Context, a *app) error {
			assert.ErrorContains(s, controller.SaveStatus(ctx, configMap("a", "1")), "not the object")
			s.want("2")
			a.Status.Children = 3
			return controller.SaveStatus(ctx, a)
		})
		assert.True(s, apierrors.IsConflict(err), err)
	})
}

func TestAChangedOwnerStillGetsItsFinalizerButADeletedOneNoChild(t *testing.T) {
	inScene(t, func(s *scene) {
		s.want("1")
		maps := s.maps(informers.Options{})
		assert.ErrorContains(s, s.once(func(ctx context.Context, a *app) error {
			s.deleteApp(metav1.DeletePropagationBackground)
			s.want("1")
			return declaring(maps, configMap("other/a", "1"))(ctx, a)
		}, maps), "has been deleted")
		assert.Empty(s, s.mapPaths())

		assert.NoError(s, s.once(func(ctx context.Context, a *app) error {
			s.want("2")
			return declaring(maps, configMap("other/a", "1"))(ctx, a)
		}, maps))
		assert.Equal(s, []string{mapsFinalizer}, s.app().Finalizers)
	})
}

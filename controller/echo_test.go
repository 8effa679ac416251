package controller_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/rest"
)

// inEitherOrder runs a test with the events of config maps coming during the first pass,
// and after it. That pass calls before, declares a child, and returns what after does.
func inEitherOrder(t *testing.T, opts informers.Options, before, after func(context.Context, *scene, *mapInformer) error, check func(s *scene, passes func() int)) {
	t.Helper()
	for _, late := range []bool{false, true} {
		inScene(t, func(s *scene) {
			s.want("1", "a")
			var passes atomic.Int32
			maps := s.maps(opts)
			c := appController(s.Context(), s.cs, "test", func(ctx context.Context, a *app) error {
				if passes.Add(1) > 1 {
					return declareMaps(ctx, maps, a)
				}
				if before != nil {
					_ = before(ctx, s, maps) // the child is missing
				}
				if late {
					time.AfterFunc(2*time.Second, s.tap.holdWatches("configmaps"))
				}
				assert.NoError(s, declareMaps(ctx, maps, a))
				time.Sleep(time.Second)
				if after != nil {
					return after(ctx, s, maps)
				}
				return nil
			})
			c.Owns(maps)
			s.run(c)
			check(s, func() int { return int(passes.Load()) })
		})
	}
}

func TestAChildsOwnApplyCausesNoReconcileButEveryOtherChangeDoes(t *testing.T) {
	inEitherOrder(t, informers.Options{}, nil, nil, func(s *scene, passes func() int) {
		assert.Equal(s, 1, passes())
		s.editMap("default/a", func(cm *corev1.ConfigMap) { cm.Data["value"] = "drift" })
		assert.Equal(s, 2, passes())
		assert.Equal(s, "1", s.configMap("default/a").Data["value"])
		require.NoError(s, s.user.CoreV1().ConfigMaps("default").Delete(s.Context(), "a", rest.DeleteOptions{}))
		s.settle()
		assert.Equal(s, 3, passes())
		assert.Equal(s, []string{"default/a"}, s.mapPaths())
	})
}

func TestAnApplyCausesAReconcileThatMayLearnFromIt(t *testing.T) {
	type part = func(context.Context, *scene, *mapInformer) error
	for name, c := range map[string]struct {
		opts          informers.Options
		before, after part
	}{
		"Get": {before: func(ctx context.Context, _ *scene, maps *mapInformer) error {
			_, err := controller.Get(ctx, maps, "default", "a")
			return err
		}},
		"a lister of another informer": {before: func(ctx context.Context, s *scene, _ *mapInformer) error {
			_, err := s.maps(informers.Options{}).Lister(ctx)
			return err
		}},
		"a request": {before: func(ctx context.Context, s *scene, _ *mapInformer) error {
			_, err := s.user.CoreV1().ConfigMaps("default").Get(ctx, "a", rest.GetOptions{})
			return err
		}},
		"a Terminal error": {after: func(context.Context, *scene, *mapInformer) error { return controller.Terminal(assert.AnError) }},
		"a Transform":      {opts: informers.Options{Transform: func(metav1.Object) error { return nil }}},
		"a stranger's change": {after: func(_ context.Context, s *scene, _ *mapInformer) error {
			_, err := s.user.CoreV1().ConfigMaps("default").Patch(s.Context(), "a", types.MergePatchType, []byte(`{"data":{"more":""}}`), rest.PatchOptions{})
			time.Sleep(time.Millisecond)
			return err
		}},
	} {
		t.Run(name, func(t *testing.T) {
			inEitherOrder(t, c.opts, c.before, c.after, func(s *scene, passes func() int) { assert.Greater(s, passes(), 1) })
		})
	}
}

func TestAChangeIsNotTakenForAnEchoThatANewListHasHidden(t *testing.T) {
	inScene(t, func(s *scene) {
		s.want("1")
		s.run(mapController(s.Context(), s.cs, "test"))
		mend := s.refuse("configmaps", errForbidden, "list", "watch")
		s.server.ExpireWatches()
		s.want("1", "a")
		s.editMap("default/a", func(cm *corev1.ConfigMap) { cm.Data["value"] = "drift" })
		mend()
		time.Sleep(10 * time.Minute)
		assert.Equal(s, "1", s.configMap("default/a").Data["value"])
	})
}

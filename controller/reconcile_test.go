package controller_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/internal/testing/faultproxy"
	"github.com/kubeskiff/skiff/listers"
	"github.com/kubeskiff/skiff/rest"
)

func TestEachOutcomeIsReportedAndRetriedAsItShould(t *testing.T) {
	w := newWorld(t)
	w.owner("a")
	m, calls := newMeter(), 0
	run(t, controller.New(w.ownerInformer(), func(ctx context.Context, c *corev1.ConfigMap) (controller.Result, error) {
		assert.Empty(t, c.Labels, "an earlier call's change shows")
		c.Labels = map[string]string{"scribbled": "on"}
		switch calls++; calls {
		case 1:
			return controller.Result{}, assert.AnError
		case 2:
			panic("oops")
		case 3:
			<-ctx.Done()
			return controller.Result{}, ctx.Err()
		case 4:
			return controller.Result{RequeueAfter: time.Millisecond}, nil
		case 5:
			return controller.Result{RequeueAfter: time.Millisecond}, fmt.Errorf("wrapped: %w", controller.Terminal(assert.AnError))
		}
		return controller.Result{}, controller.Terminal(nil)
	}, controller.Options{Timeout: time.Second, Metrics: m, Logger: quiet}))

	for i, want := range []controller.Outcome{controller.Failed, controller.Panicked, controller.Failed, controller.Requeued, controller.GaveUp} {
		report := receive(t, m.reports)
		assert.Equal(t, want, report.Outcome)
		assert.Equal(t, i == 2, report.TimedOut)
		assert.Equal(t, "configmap", report.Controller)
	}
	status := receive(t, m.queue)()
	assert.Zero(t, status.Waiting+status.Delayed, "a terminal error is retried")
	w.touch("a")
	assert.Equal(t, controller.Succeeded, receive(t, m.reports).Outcome)
}

// replicate returns a controller that gives each owner want children, going by
// nothing but their number in the cache. It makes one child for each call, and
// calls settled once there are enough.
func replicate(w *world, owners *informers.Informer[*corev1.ConfigMap], children *informers.Informer[*corev1.Secret],
	want int, settled func(*corev1.ConfigMap),
) *controller.Controller {
	lister, err := children.Lister(w.Context())
	require.NoError(w, err)
	byOwner := listers.NewIndex(lister, controller.OwnerUID)
	c := controller.New(owners, func(ctx context.Context, owner *corev1.ConfigMap) (controller.Result, error) {
		if len(byOwner.Keys(owner.UID)) >= want {
			settled(owner)
			return controller.Result{}, nil
		}
		_, err := w.createChild(ctx, owner)
		return controller.Result{RequeueAfter: time.Nanosecond}, err // sooner than any watch
	}, controller.Options{Workers: 100})
	c.Owns(children)
	return c
}

// createOwners makes n owners, several at a time.
func createOwners(w *world, n int) {
	var creators sync.WaitGroup
	for first := range 10 {
		creators.Go(func() {
			for i := first; i < n; i += 10 {
				_, err := w.owners.Create(w.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("owner-", i)}}, rest.CreateOptions{})
				assert.NoError(w, err)
			}
		})
	}
	creators.Wait()
}

func TestCountingChildrenInALaggingCacheNeverCreatesTooMany(t *testing.T) {
	const owners, replicas = 1000, 2
	var lag faultproxy.WatchLag
	cfg := clustertest.Config(t)
	cfg.WrapTransport = lag.Wrap
	w := worldOn(t, cfg, clustertest.Namespace(t))
	createOwners(w, owners)

	var settled sync.Map
	var count atomic.Int32
	c := replicate(w, w.ownerInformer(), informers.Start(t.Context(), w.children, informers.Options{}), replicas, func(owner *corev1.ConfigMap) {
		if _, again := settled.Swap(owner.UID, true); !again {
			count.Add(1)
		}
	})
	lag.Delay(200 * time.Millisecond)
	stop := run(t, c)
	eventually(t, func() bool { return count.Load() == owners })
	stop()

	children, err := w.children.List(t.Context(), rest.ListOptions{})
	require.NoError(t, err)
	assert.Equal(t, owners*replicas, len(children.Items))
}

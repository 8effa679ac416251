package controller_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/controller/leader"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/internal/testing/faultproxy"
	"github.com/kubeskiff/skiff/rest"
)

func TestChangesOvertakeTheInitialList(t *testing.T) {
	w := newWorld(t)
	for i := range 20 {
		w.owner(fmt.Sprint("old-", i))
	}
	calls, m := make(chan string), newMeter()
	run(t, controller.New(w.ownerInformer(), func(_ context.Context, c *corev1.ConfigMap) (controller.Result, error) {
		calls <- c.Name
		return controller.Result{}, nil
	}, controller.Options{Metrics: m}))
	queue := receive(t, m.queue)
	eventually(t, func() bool { return queue().Waiting == 19 && queue().Active == 1 })
	w.owner("new")
	eventually(t, func() bool { return queue().Waiting == 20 })
	assert.Equal(t, "new", receiveN(t, calls, 21)[1])
}

func TestEnqueueAndResync(t *testing.T) {
	w := newWorld(t)
	w.owner("a")
	c, calls := w.recorder(controller.Options{})
	run(t, c)
	receive(t, calls)
	c.Enqueue(w.key("missing"))
	c.Enqueue(w.key("a"))
	assert.Equal(t, "a", receive(t, calls))
	c.EnqueueAfter(w.key("a"), time.Millisecond)
	assert.Equal(t, "a", receive(t, calls))

	c, calls = w.recorder(controller.Options{Resync: 10 * time.Millisecond})
	run(t, c)
	assert.Equal(t, []string{"a", "a", "a"}, receiveN(t, calls, 3))
}

// blocked returns a controller whose reconcile hands over its context, and then
// waits for that or finish to end.
func blocked(w *world, opts controller.Options) (c *controller.Controller, started chan context.Context, finish chan struct{}) {
	started, finish = make(chan context.Context, 10), make(chan struct{})
	opts.Logger = quiet
	return controller.New(w.ownerInformer(), func(ctx context.Context, _ *corev1.ConfigMap) (controller.Result, error) {
		started <- ctx
		select {
		case <-finish:
		case <-ctx.Done():
		}
		return controller.Result{}, ctx.Err()
	}, opts), started, finish
}

func TestShutdownFinishesRunningWorkAndStartsNoMore(t *testing.T) {
	w := newWorld(t)
	w.owner("a")
	w.owner("b")
	c, started, finish := blocked(w, controller.Options{ShutdownGrace: time.Hour})
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- c.Run(ctx) }()
	work := receive(t, started)
	require.ErrorContains(t, c.Run(ctx), "running already")

	cancel()
	require.Never(t, func() bool { return work.Err() != nil || len(done) > 0 }, 200*time.Millisecond, 10*time.Millisecond)
	close(finish)
	require.NoError(t, receive(t, done))
	assert.Empty(t, started)

	run(t, c)
	receiveN(t, started, 2)
}

func TestInformersThatShareRunsContextOutliveTheLastReconcile(t *testing.T) {
	w := newWorld(t)
	w.owner("a")
	ctx, cancel := context.WithCancel(t.Context())
	owners := informers.Start(ctx, w.owners, informers.Options{})
	children := informers.Shared(ctx, new(informers.Factory), w.children, informers.Options{})
	cached, m := 0, newMeter()
	c := controller.New(owners, func(ctx context.Context, owner *corev1.ConfigMap) (done controller.Result, _ error) {
		cancel()
		if _, err := w.createChild(ctx, owner); err != nil {
			return done, err
		}
		if _, err := owners.Lister(ctx); err != nil {
			return done, err
		}
		lister, err := children.Lister(ctx)
		if err == nil {
			cached = lister.Len()
		}
		return done, err
	}, controller.Options{Metrics: m})
	c.Owns(children)

	require.NoError(t, c.Run(ctx))
	assert.Equal(t, controller.Succeeded, receive(t, m.reports).Outcome)
	assert.Equal(t, 1, cached)
	assert.True(t, owners.Status().Stopped)
	eventually(t, func() bool { return children.Status().Stopped })
}

func TestShutdownCancelsWorkAfterTheGrace(t *testing.T) {
	w := newWorld(t)
	w.owner("a")
	c, started, _ := blocked(w, controller.Options{ShutdownGrace: time.Millisecond})
	stop := run(t, c)
	work := receive(t, started)
	stop()
	assert.ErrorContains(t, context.Cause(work), "shutdown grace")
}

func TestALostLeaseCancelsWorkEvenDuringShutdown(t *testing.T) {
	w := newWorld(t)
	w.owner("a")
	c, started, _ := blocked(w, controller.Options{ShutdownGrace: time.Hour})
	proxy, cfg := faultproxy.Route(t, clustertest.Config(t))
	client := clustertest.ClientFor(t, cfg)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() {
		done <- leader.Run(ctx, client, leader.Options{Namespace: w.namespace, Name: "lock", LeaseDuration: 4 * time.Second}, c.Run)
	}()
	work := receive(t, started)
	cancel()
	proxy.Stall()
	require.ErrorIs(t, receive(t, done), leader.ErrLost)
	assert.ErrorIs(t, context.Cause(work), leader.ErrLost)
}

func TestRunReportsAnInformerThatFails(t *testing.T) {
	w := newWorld(t)
	c, _ := w.recorder(controller.Options{})
	c.Owns(informers.Start(t.Context(), missingResource(w), informers.Options{}))
	err := c.Run(t.Context())
	assert.True(t, apierrors.IsNotFound(err), "%v", err)

	w.owner("a")
	other := worldOn(t, clustertest.Config(t), w.namespace)
	c, calls := w.recorder(controller.Options{})
	c.Owns(informers.Start(t.Context(), other.children, informers.Options{Name: "remote secrets"}))
	go func() {
		<-calls
		other.client.Close()
	}()
	assert.ErrorContains(t, c.Run(t.Context()), "the informer on remote secrets has stopped")

	c, _ = w.recorder(controller.Options{Workers: -1})
	assert.ErrorContains(t, c.Run(t.Context()), "negative")
}

func TestAnInformersContextMayEndAnyTimeBeforeRuns(t *testing.T) {
	w := newWorld(t)
	w.owner("a")
	ctx, stopInformer := context.WithCancel(t.Context())
	children := informers.Start(ctx, w.children, informers.Options{})
	c, calls := w.recorder(controller.Options{})
	c.Owns(children)
	stop := run(t, c)
	receive(t, calls)

	stopInformer()
	_, err := w.createChild(t.Context(), w.owner("b"))
	require.NoError(t, err)
	assert.Equal(t, "b", receive(t, calls))
	assert.False(t, children.Status().Stopped)
	stop()
	assert.True(t, children.Status().Stopped)
}

func missingResource(w *world) typed.Client[*corev1.ConfigMap] {
	return typed.For[*corev1.ConfigMap](w.client, typed.Resource{Group: "missing.example.com", Version: "v1", Kind: "Thing", Plural: "things", Namespaced: true})
}

func TestOnGoneIsRetriedBeforeASuccessorIsReconciled(t *testing.T) {
	w := newWorld(t)
	w.owner("a")
	calls := make(chan string, 1000)
	var mended atomic.Bool
	c := controller.New(w.ownerInformer(), func(_ context.Context, c *corev1.ConfigMap) (controller.Result, error) {
		calls <- "reconcile " + c.Name
		return controller.Result{}, nil
	}, controller.Options{Workers: 4, Logger: quiet, OnGone: func(_ context.Context, key types.NamespacedName) error {
		if !mended.Load() {
			calls <- "failed"
			return assert.AnError
		}
		calls <- "gone " + key.Name
		return nil
	}})
	stop := run(t, c)
	require.Equal(t, "reconcile a", receive(t, calls))

	c.Enqueue(w.key("never-existed"))
	require.NoError(t, w.owners.Delete(t.Context(), "a", rest.DeleteOptions{}))
	w.owner("a")
	require.Equal(t, []string{"failed", "failed", "failed"}, receiveN(t, calls, 3))
	mended.Store(true)
	nextBut := func(skipped string) string {
		for {
			if call := receive(t, calls); call != skipped {
				return call
			}
		}
	}
	require.Equal(t, "gone a", nextBut("failed"))
	require.Equal(t, "reconcile a", receive(t, calls))

	stop()
	require.NoError(t, w.owners.Delete(t.Context(), "a", rest.DeleteOptions{}))
	run(t, c)
	assert.Equal(t, "gone a", nextBut("reconcile a"), "a delete between two runs")
}

package clientgo_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/tools/cache"

	"github.com/kubeskiff/skiff/contrib/clientgo"
)

func TestEarlyAndLateHandlersHearOfEachChange(t *testing.T) {
	bothFactories(t, func(t *testing.T, w *world) {
		w.create(w.a, "old", "red")
		f := w.factory(clientgo.Options{})
		inf := f.Core().V1().ConfigMaps().TypedInformer()
		early := w.record(inf)
		w.sync(f)
		late, deleted := w.record(inf), make(chan string, 1)
		_, err := inf.AddTypedEventHandler(coreinformers.ConfigMapHandlerFuncs{
			DeleteFunc: func(gone coreinformers.DeletedConfigMap) { deleted <- gone.OptionalObj.Data["colour"] },
		})
		require.NoError(t, err)

		w.delete(w.paint(w.create(w.b, "new", "red"), "blue"))
		for _, r := range []recorder{early, late} {
			w.hear(r, "add old:red initial=true", "add new:red initial=false", "update new:red new:blue", "delete new:blue")
		}
		require.Equal(t, "blue", receive(w, deleted))
	})
}

func TestARelistBringsWhatWasMissed(t *testing.T) {
	bothFactories(t, func(t *testing.T, w *world) {
		unseen := w.outages()
		gone, painted, replaced := w.create(w.a, "gone", "red"), w.create(w.a, "painted", "red"), w.create(w.b, "replaced", "red")
		f := w.factory(clientgo.Options{})
		inf := f.Core().V1().ConfigMaps().Informer()
		require.NoError(t, inf.AddIndexers(cache.Indexers{"colour": byColour}))
		r := w.record(inf)
		w.sync(f)
		w.next(r, 3)

		var last *corev1.ConfigMap
		unseen(func() {
			w.delete(gone)
			w.paint(painted, "blue")
			w.delete(replaced)
			w.create(w.b, "replaced", "green")
			last = w.create(w.a, "new", "red")
		})
		require.ElementsMatch(t, []string{
			"lost " + w.a + "/gone gone:red", "update painted:red painted:blue", "update replaced:red replaced:green", "add new:red initial=false",
		}, w.next(r, 4))
		require.Equal(t, []string{"new"}, names(inf.GetIndexer().ByIndex("colour", "red")))
		require.True(t, covers(inf.GetStore().LastStoreSyncResourceVersion(), last))

		w.delete(last)
		w.hear(r, "delete new:red")
	})
}

func covers(version string, obj metav1.Object) bool {
	order, err := resourceversion.CompareResourceVersion(version, obj.GetResourceVersion())
	return err == nil && order >= 0
}

// Kubernetes' controllers put off their work while the store's version is older than their writes.
func TestTheStoreIsNeverBehindAHandler(t *testing.T) {
	bothFactories(t, func(t *testing.T, w *world) {
		cm := w.create(w.a, "one", "red")
		f := w.factory(clientgo.Options{})
		inf := f.Core().V1().ConfigMaps().Informer()
		require.Empty(t, inf.LastSyncResourceVersion())
		require.Empty(t, inf.GetStore().LastStoreSyncResourceVersion())
		current := make(chan bool, 100)
		check := func(obj any) { current <- covers(inf.GetStore().LastStoreSyncResourceVersion(), obj.(metav1.Object)) }
		_, err := inf.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: check, UpdateFunc: func(_, obj any) { check(obj) }, DeleteFunc: check})
		require.NoError(t, err)
		w.sync(f)
		for range 10 {
			cm = w.paint(w.paint(cm, "blue"), "red")
		}
		w.delete(cm)
		for range 22 {
			require.True(t, receive(w, current))
		}
		w.eventually(func(c *assert.CollectT) {
			require.True(c, covers(inf.LastSyncResourceVersion(), cm))
			require.NotEmpty(c, inf.GetController().LastSyncResourceVersion())
		})
	})
}

func TestARegistrationIsSyncedOnceItsHandlerHasSeenEverything(t *testing.T) {
	bothFactories(t, func(t *testing.T, w *world) {
		w.create(w.a, "one", "red")
		f := w.factory(clientgo.Options{})
		inf := f.Core().V1().ConfigMaps().Informer()
		slow := make(recorder) // each call waits to be heard
		registration, err := inf.AddEventHandler(slow)
		require.NoError(t, err)
		quick := w.record(inf)
		w.sync(f)
		w.hear(quick, "add one:red initial=true")
		require.False(t, registration.HasSynced())

		w.hear(slow, "add one:red initial=true")
		require.True(t, cache.WaitFor(w.ctx, "", registration.HasSyncedChecker()))
		require.True(t, registration.HasSynced())
	})
}

func TestARemovedHandlerHearsNoMore(t *testing.T) {
	bothFactories(t, func(t *testing.T, w *world) {
		f := w.factory(clientgo.Options{})
		inf := f.Core().V1().ConfigMaps().Informer()
		removed := make(recorder, 10)
		addAndRemove := func() {
			registration, err := inf.AddEventHandler(removed)
			require.NoError(t, err)
			require.NoError(t, cache.ShutDownEventHandler(inf, registration))
			require.NoError(t, inf.RemoveEventHandler(registration))
		}
		addAndRemove()
		kept := w.record(inf)
		w.sync(f)
		addAndRemove()
		require.Error(t, inf.RemoveEventHandler(nil))

		w.paint(w.create(w.a, "one", "red"), "blue")
		w.hear(kept, "add one:red initial=false", "update one:red one:blue")
		require.Empty(t, removed)
	})
}

func TestResyncRepeatsEachObjectToHandlersThatWantIt(t *testing.T) {
	const add, resync = "add one:red initial=true", "update one:red one:red"
	bothFactories(t, func(t *testing.T, w *world) {
		w.create(w.a, "one", "red")
		listen := func(opts clientgo.Options, period *time.Duration) recorder {
			f, r := w.factory(opts), make(recorder, 1000)
			_, err := f.Core().V1().ConfigMaps().Informer().AddEventHandlerWithOptions(r, cache.HandlerOptions{ResyncPeriod: period})
			require.NoError(t, err)
			w.sync(f)
			return r
		}
		without := []recorder{
			listen(clientgo.Options{}, new(time.Second)),
			listen(clientgo.Options{Resync: time.Second}, new(time.Duration(0))),
		}
		for _, r := range []recorder{
			listen(clientgo.Options{Resync: time.Second}, nil),
			listen(clientgo.Options{Resync: time.Hour}, new(time.Second)),
			listen(clientgo.Options{CustomResync: map[metav1.Object]time.Duration{&corev1.ConfigMap{}: time.Second}}, nil),
		} {
			w.hear(r, add, resync, resync)
		}
		for _, r := range without {
			w.hear(r, add)
			require.Empty(t, r)
		}
	})
}

func TestShutdownWaitsForHandlersAndLeavesTheCacheReadable(t *testing.T) {
	bothFactories(t, func(t *testing.T, w *world) {
		w.create(w.a, "one", "red")
		f := w.factory(clientgo.Options{})
		inf := f.Core().V1().ConfigMaps().Informer()
		ctx, stop := context.WithCancel(w.ctx)
		var returned atomic.Bool
		_, err := inf.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: func(any) {
			<-inf.HasSyncedChecker().Done()
			stop()
			assert.Eventually(t, inf.IsStopped, patience, 10*time.Millisecond)
			returned.Store(true)
		}})
		require.NoError(t, err)
		f.StartWithContext(ctx)
		f.Shutdown()
		require.True(t, returned.Load())

		require.Equal(t, []string{w.a + "/one"}, inf.GetStore().ListKeys())
		_, err = inf.AddEventHandler(make(recorder))
		require.ErrorContains(t, err, "was not added to shared informer because it has stopped already")
		require.EqualError(t, inf.AddIndexers(cache.Indexers{"colour": byColour}), "indexer was not added because it has stopped already")
		inf.Run(nil) // returns at once
	})
}

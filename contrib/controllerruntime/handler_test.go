package controllerruntime_test

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/internal/testing/faultproxy"
)

// recorder is a handler that puts each call into words.
type recorder chan string

func newRecorder() recorder { return make(recorder, 1000) }

func describe(obj any) string {
	return obj.(client.Object).GetName() + ":" + obj.(client.Object).GetLabels()["colour"]
}

func (r recorder) OnAdd(obj any, initial bool) {
	r <- fmt.Sprintf("add %s initial=%t", describe(obj), initial)
}

func (r recorder) OnUpdate(old, obj any) { r <- "update " + describe(old) + " " + describe(obj) }

func (r recorder) OnDelete(obj any) {
	if tombstone, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
		r <- "lost " + tombstone.Key + " " + describe(tombstone.Obj)
	} else {
		r <- "delete " + describe(obj)
	}
}

// hear waits for the next calls, which may come in any order.
func (w *world) hear(r recorder, want ...string) {
	w.t.Helper()
	var got []string
	for range want {
		got = append(got, receive(w, r))
	}
	require.ElementsMatch(w.t, want, got)
}

func receive[T any](w *world, from <-chan T) (value T) {
	w.t.Helper()
	select {
	case value = <-from:
	case <-w.ctx.Done():
		w.t.Fatal("nothing came")
	}
	return value
}

func (w *world) informer(c cache.Cache, obj client.Object) cache.Informer {
	inf, err := c.GetInformer(w.ctx, obj)
	require.NoError(w.t, err)
	return inf
}

func (w *world) record(inf cache.Informer) (recorder, toolscache.ResourceEventHandlerRegistration) {
	r := newRecorder()
	registration, err := inf.AddEventHandler(r)
	require.NoError(w.t, err)
	return r, registration
}

func TestHandlersHearOfEachChangeInEachForm(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		w.configMap(w.a, "old", "red")
		w.configMap(w.b, "older", "red")
		c := w.cache(only(w.a, w.b))
		var recorders []recorder
		addHandlers := func() {
			for _, f := range w.forms(configMapKind) {
				r, _ := w.record(w.informer(c, f.object()))
				recorders = append(recorders, r)
			}
		}
		addHandlers()
		w.run(c.Start)
		require.True(t, c.WaitForCacheSync(w.ctx))
		addHandlers()

		cm := w.configMap(w.b, "new", "red")
		w.paint(cm, "blue")
		w.delete(cm)
		for _, r := range recorders {
			var ofNew, others []string
			for range 5 {
				if call := receive(w, r); call == "add old:red initial=true" || call == "add older:red initial=true" {
					others = append(others, call)
				} else {
					ofNew = append(ofNew, call)
				}
			}
			require.Len(t, others, 2)
			require.Equal(t, []string{"add new:red initial=false", "update new:red new:blue", "delete new:blue"}, ofNew)
		}
	})
}

func TestHandlersGetObjectsOfTheFormThatWasAskedFor(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		w.configMap(w.a, "one", "red")
		c := w.started(only(w.a))
		for name, f := range w.forms(configMapKind) {
			added := make(chan any, 1)
			_, err := w.informer(c, f.object()).AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: func(obj any) { added <- obj }})
			require.NoError(t, err)
			obj := receive(w, added)
			require.IsType(t, f.object(), obj)
			if name != "typed" {
				require.Equal(t, configMapKind, obj.(client.Object).GetObjectKind().GroupVersionKind())
			}
		}
	})
}

func TestLeavingTheSelectorIsADelete(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		cm := w.configMap(w.a, "one", "red")
		opts := only(w.a)
		opts.DefaultLabelSelector = colour("red")
		r, _ := w.record(w.informer(w.started(opts), cm))
		w.hear(r, "add one:red initial=true")
		w.paint(cm, "blue")
		w.hear(r, "delete one:red")
	})
}

func colour(name string) labels.Selector { return labels.SelectorFromSet(labels.Set{"colour": name}) }

func TestARegistrationIsSyncedOnceItsHandlerHasSeenEverything(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		w.configMap(w.b, "one", "red")
		inf := w.informer(w.started(only(w.a, w.b)), &corev1.ConfigMap{})
		entered, release := make(chan struct{}), make(chan struct{})
		slow, err := inf.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: func(any) {
			close(entered)
			receive(w, release)
		}})
		require.NoError(t, err)
		receive(w, entered)

		r, quick := w.record(inf)
		receive(w, quick.HasSyncedChecker().Done())
		require.Len(t, r, 1)
		require.True(t, inf.HasSynced())
		require.False(t, slow.HasSynced())
		require.NotEmpty(t, slow.HasSyncedChecker().Name())

		close(release)
		receive(w, slow.HasSyncedChecker().Done())
		require.True(t, slow.HasSynced())
	})
}

func TestARemovedHandlerHearsNoMore(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		inf := w.informer(w.started(only(w.a)), &corev1.ConfigMap{})
		removed, registration := w.record(inf)
		kept, _ := w.record(inf)
		require.NoError(t, inf.RemoveEventHandler(registration))
		require.NoError(t, inf.RemoveEventHandler(registration))
		require.Error(t, inf.RemoveEventHandler(nil))

		w.paint(w.configMap(w.a, "one", "red"), "blue")
		w.hear(kept, "add one:red initial=false", "update one:red one:blue")
		require.Empty(t, removed)
	})
}

func TestResyncRepeatsEachObjectToHandlersThatWantIt(t *testing.T) {
	const resync = "update one:red one:red"
	bothCaches(t, func(t *testing.T, w *world) {
		w.configMap(w.a, "one", "red")
		opts := only(w.a)
		opts.SyncPeriod = new(time.Second)
		byDefault := w.informer(w.started(opts), &corev1.ConfigMap{})
		follower, _ := w.record(byDefault)
		abstainer := newRecorder()
		_, err := byDefault.AddEventHandlerWithOptions(abstainer, toolscache.HandlerOptions{ResyncPeriod: new(time.Duration(0))})
		require.NoError(t, err)

		c, asker := w.cache(only(w.a)), newRecorder()
		_, err = w.informer(c, &corev1.ConfigMap{}).AddEventHandlerWithResyncPeriod(asker, time.Second)
		require.NoError(t, err)
		w.run(c.Start)

		w.hear(follower, "add one:red initial=true", resync, resync)
		w.hear(asker, "add one:red initial=true", resync)
		w.hear(abstainer, "add one:red initial=true")
		require.Empty(t, abstainer)
	})
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func TestADeleteThatWasMissedComesAsATombstone(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		proxy, routed := faultproxy.Route(t, clustertest.Config(t))
		w.config = clientGoConfig(routed)
		var expired atomic.Bool
		w.config.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return roundTripper(func(req *http.Request) (*http.Response, error) {
				if query := req.URL.Query(); expired.Load() && query.Has("watch") && !query.Has("sendInitialEvents") {
					return &http.Response{StatusCode: http.StatusGone, Header: http.Header{}, Body: http.NoBody, Request: req}, nil
				}
				return next.RoundTrip(req)
			})
		})
		cm := w.configMap(w.a, "one", "red")
		r, _ := w.record(w.informer(w.started(only(w.a)), cm))
		w.hear(r, "add one:red initial=true")

		expired.Store(true)
		proxy.Refuse(true)
		proxy.Cut()
		w.eventually(func(c *assert.CollectT) { require.Zero(c, proxy.Open()) })
		w.delete(cm)
		w.settle()
		proxy.Refuse(false)
		w.hear(r, "lost "+w.a+"/one one:red")
	})
}

// The client's read-your-writes consistency waits for a handler to hear of each delete.
func TestAHandlerThatFallsBehindMissesNothing(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		c := w.started(only(w.a))
		inf, err := c.GetInformer(w.ctx, &corev1.ConfigMap{})
		require.NoError(t, err)
		calls := make(recorder) // each call waits to be heard
		_, err = inf.AddEventHandler(calls)
		require.NoError(t, err)

		w.configMap(w.a, "first", "red")
		w.delete(w.configMap(w.a, "brief", "red"))
		want := []string{"add first:red initial=false", "add brief:red initial=false", "delete brief:red"}
		for i := range 20 { // a large backlog
			bulk := &corev1.ConfigMap{ObjectMeta: w.meta(w.a, fmt.Sprint("bulk-", i), "red"), BinaryData: map[string][]byte{"noise": make([]byte, 1e6)}}
			rand.Read(bulk.BinaryData["noise"])
			w.create(bulk)
			want = append(want, "add "+bulk.Name+":red initial=false")
		}
		w.eventually(func(t *assert.CollectT) {
			require.NoError(t, c.Get(w.ctx, client.ObjectKey{Namespace: w.a, Name: "bulk-19"}, &corev1.ConfigMap{}))
		})
		w.hear(calls, want...)
	})
}

func TestAnInformerIsASharedIndexInformer(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		cm := w.configMap(w.a, "one", "red")
		c := w.started(cache.Options{DefaultLabelSelector: labels.SelectorFromSet(labels.Set(w.mine))})
		require.NoError(t, c.IndexField(w.ctx, cm, "colour", byColour))
		for _, f := range w.forms(configMapKind) {
			inf := w.informer(c, f.object()).(toolscache.SharedIndexInformer)
			require.Equal(t, []string{w.a + "/one"}, inf.GetStore().ListKeys())
			require.NotEmpty(t, inf.LastSyncResourceVersion())
		}
		red, err := w.informer(c, cm).(toolscache.SharedIndexInformer).GetIndexer().IndexKeys("field:colour", w.a+"/red")
		require.NoError(t, err)
		require.Equal(t, []string{w.a + "/one"}, red)
		require.EqualError(t, c.List(w.ctx, &corev1.ConfigMapList{}, client.Continue("token")), "continue list option is not supported by the cache")
		require.EqualError(t, c.Start(w.ctx), "informer already started")
	})
}

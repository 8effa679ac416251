package clientgo_test

import (
	"context"
	"fmt"
	"math"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/kubeskiff/skiff/contrib/clientgo"
	"github.com/kubeskiff/skiff/contrib/clientgo/internal/adapt"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/internal/testing/faultproxy"
	skiff "github.com/kubeskiff/skiff/rest"
)

const patience = 2 * time.Minute

func TestMain(m *testing.M) {
	klog.SetLogger(logr.Discard())
	os.Exit(m.Run())
}

// bothFactories holds client-go's factory and Skiff's to the same expectations.
func bothFactories(t *testing.T, test func(*testing.T, *world)) {
	t.Parallel()
	for name, stock := range map[string]bool{"stock": true, "skiff": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.stock = stock
			test(t, w)
		})
	}
}

// world is one test's share of the server: two namespaces, and a label value that
// no other test uses.
type world struct {
	t      *testing.T
	ctx    context.Context
	stock  bool
	config *rest.Config // for the informers
	admin  kubernetes.Interface
	a, b   string
}

func newWorld(t *testing.T) *world {
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	t.Cleanup(cancel)
	config := toConfig(t, clustertest.Config(t))
	return &world{
		t: t, ctx: ctx, config: config, admin: kubernetes.NewForConfigOrDie(config),
		a: clustertest.Namespace(t), b: clustertest.Namespace(t),
	}
}

func toConfig(t *testing.T, cfg *skiff.Config) *rest.Config {
	config, err := clientgo.ToConfig(cfg)
	require.NoError(t, err)
	return config
}

// mine selects the world's objects.
func (w *world) mine(list *metav1.ListOptions) { list.LabelSelector = "world=" + w.a }

// factory returns one that has not started. Unless opts has list options of its
// own, it caches only the world's objects.
func (w *world) factory(opts clientgo.Options) informers.SharedInformerFactory {
	if opts.TweakListOptions == nil {
		opts.TweakListOptions = w.mine
	}
	if w.stock {
		return informers.NewSharedInformerFactoryWithOptions(kubernetes.NewForConfigOrDie(w.config), opts.Resync,
			informers.WithNamespace(opts.Namespace), informers.WithTweakListOptions(opts.TweakListOptions),
			informers.WithCustomResyncConfig(opts.CustomResync), informers.WithTransform(opts.Transform))
	}
	f, err := clientgo.NewSharedInformerFactory(w.config, opts)
	require.NoError(w.t, err)
	return f
}

// sync starts a factory and waits for its informers.
func (w *world) sync(f informers.SharedInformerFactory) {
	w.t.Helper()
	f.StartWithContext(w.ctx)
	require.NoError(w.t, f.WaitForCacheSyncWithContext(w.ctx).AsError())
}

// outages routes the informers through a proxy. The function that it returns makes
// changes while they are cut off, and has the server forget those, forcing a relist.
func (w *world) outages() (unseen func(changes func())) {
	proxy, routed := faultproxy.Route(w.t, clustertest.Config(w.t))
	w.config = toConfig(w.t, routed)
	var oldest atomic.Int64 // the version from which a watch can resume
	w.config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return adapt.RoundTripper(func(req *http.Request) (*http.Response, error) {
			query := req.URL.Query()
			from, _ := strconv.ParseInt(query.Get("resourceVersion"), 10, 64)
			if query.Has("watch") && !query.Has("sendInitialEvents") && from < oldest.Load() {
				return emptyReply(req, http.StatusGone), nil
			}
			return next.RoundTrip(req)
		})
	})
	return func(changes func()) {
		oldest.Store(math.MaxInt64)
		proxy.Refuse(true)
		proxy.Cut()
		w.eventually(func(c *assert.CollectT) { require.Zero(c, proxy.Open()) })
		changes()
		version, err := strconv.ParseInt(w.settle(), 10, 64)
		require.NoError(w.t, err)
		oldest.Store(version)
		proxy.Refuse(false)
	}
}

func emptyReply(req *http.Request, code int) *http.Response {
	return &http.Response{StatusCode: code, Header: http.Header{}, Body: http.NoBody, Request: req}
}

// settle waits until the server's watch cache has every config map so far, and
// returns that version. client-go's lists may be as old as that cache is.
func (w *world) settle() (version string) {
	client := w.admin.CoreV1().ConfigMaps(w.a)
	w.eventually(func(c *assert.CollectT) {
		latest, err := client.List(w.ctx, metav1.ListOptions{})
		require.NoError(c, err)
		version = latest.ResourceVersion
		_, err = client.List(w.ctx, metav1.ListOptions{ResourceVersion: version, ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan})
		require.NoError(c, err)
	})
	return version
}

func (w *world) meta(namespace, name, colour string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"world": w.a, "colour": colour}}
}

func (w *world) create(namespace, name, colour string) *corev1.ConfigMap {
	cm := &corev1.ConfigMap{ObjectMeta: w.meta(namespace, name, colour), Data: map[string]string{"colour": colour}}
	cm, err := w.admin.CoreV1().ConfigMaps(namespace).Create(w.ctx, cm, metav1.CreateOptions{})
	require.NoError(w.t, err)
	return cm
}

func (w *world) paint(cm *corev1.ConfigMap, colour string) *corev1.ConfigMap {
	cm = cm.DeepCopy()
	cm.Labels["colour"], cm.Data["colour"] = colour, colour
	cm, err := w.admin.CoreV1().ConfigMaps(cm.Namespace).Update(w.ctx, cm, metav1.UpdateOptions{})
	require.NoError(w.t, err)
	return cm
}

func (w *world) delete(cm *corev1.ConfigMap) {
	require.NoError(w.t, w.admin.CoreV1().ConfigMaps(cm.Namespace).Delete(w.ctx, cm.Name, metav1.DeleteOptions{}))
}

func (w *world) eventually(check func(*assert.CollectT)) {
	w.t.Helper()
	require.EventuallyWithT(w.t, check, patience, 10*time.Millisecond)
}

// names returns the sorted names in a result, or else its error's text.
func names[T any](objects []T, err error) (names []string) {
	if err != nil {
		return []string{err.Error()}
	}
	for _, obj := range objects {
		names = append(names, any(obj).(metav1.Object).GetName())
	}
	slices.Sort(names)
	return names
}

func byColour(obj any) ([]string, error) {
	return []string{obj.(metav1.Object).GetLabels()["colour"]}, nil
}

// recorder is a handler that puts each call into words.
type recorder chan string

func (w *world) record(inf cache.SharedInformer) recorder {
	r := make(recorder, 1000)
	_, err := inf.AddEventHandler(r)
	require.NoError(w.t, err)
	return r
}

func describe(obj any) string {
	return obj.(metav1.Object).GetName() + ":" + obj.(metav1.Object).GetLabels()["colour"]
}

func (r recorder) OnAdd(obj any, initial bool) {
	r <- fmt.Sprintf("add %s initial=%t", describe(obj), initial)
}

func (r recorder) OnUpdate(old, obj any) { r <- "update " + describe(old) + " " + describe(obj) }

func (r recorder) OnDelete(obj any) {
	if tombstone, ok := obj.(cache.DeletedFinalStateUnknown); ok {
		r <- "lost " + tombstone.Key + " " + describe(tombstone.Obj)
	} else {
		r <- "delete " + describe(obj)
	}
}

// next waits for the next n calls.
func (w *world) next(r recorder, n int) (calls []string) {
	w.t.Helper()
	for range n {
		calls = append(calls, receive(w, r))
	}
	return calls
}

func (w *world) hear(r recorder, want ...string) {
	w.t.Helper()
	require.Equal(w.t, want, w.next(r, len(want)))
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

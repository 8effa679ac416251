package controllerruntime_test

import (
	"context"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/fields"
	clientgo "k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubeskiff/skiff/internal/testing/clustertest"
)

func TestNothingIsReadBeforeStart(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		c := w.cache(only(w.a))
		notStarted := new(*cache.ErrCacheNotStarted)
		require.ErrorAs(t, c.Get(w.ctx, client.ObjectKey{Namespace: w.a, Name: "x"}, &corev1.ConfigMap{}), notStarted)
		require.ErrorAs(t, c.List(w.ctx, &corev1.ConfigMapList{}), notStarted)
		require.False(t, c.WaitForCacheSync(w.briefly()))

		inf, err := c.GetInformerForKind(w.ctx, configMapKind)
		require.NoError(t, err)
		require.False(t, inf.HasSynced())
		require.False(t, inf.IsStopped())

		w.run(c.Start)
		require.True(t, c.WaitForCacheSync(w.ctx))
		require.True(t, inf.HasSynced())
		receive(w, inf.HasSyncedChecker().Done())
		require.ErrorContains(t, c.Start(w.briefly()), "informer already started")
	})
}

func (w *world) briefly() context.Context {
	ctx, cancel := context.WithTimeout(w.ctx, 200*time.Millisecond)
	w.t.Cleanup(cancel)
	return ctx
}

func TestStartReturnsOnceHandlersHave(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		w.configMap(w.a, "one", "red")
		c := w.cache(only(w.a))
		inf, entered := w.informer(c, &corev1.ConfigMap{}), make(chan struct{})
		var finished atomic.Bool
		_, err := inf.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: func(any) {
			close(entered)
			time.Sleep(200 * time.Millisecond)
			finished.Store(true)
		}})
		require.NoError(t, err)
		stop := w.run(c.Start)
		receive(w, entered)
		require.True(t, c.WaitForCacheSync(w.ctx))

		stop()
		require.True(t, finished.Load())
		require.True(t, inf.IsStopped())
		_, err = inf.AddEventHandler(newRecorder())
		require.ErrorContains(t, err, "stopped")
		require.ErrorContains(t, c.IndexField(w.ctx, &corev1.ConfigMap{}, "colour", byColour), "stopped")
		require.Equal(t, []string{"one"}, w.names(t, c, &corev1.ConfigMapList{}), "the last state stays readable")
	})
}

func TestStartAlsoWaitsForTheHandlersOfARemovedInformer(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		w.configMap(w.a, "one", "red")
		c := w.cache(only(w.a))
		stop := w.run(c.Start)
		require.True(t, c.WaitForCacheSync(w.ctx))
		removed := make(chan error, 1)
		var finished atomic.Bool
		_, err := w.informer(c, &corev1.ConfigMap{}).AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: func(any) {
			removed <- c.RemoveInformer(w.ctx, &corev1.ConfigMap{})
			time.Sleep(200 * time.Millisecond) // lets a cache that would not wait show it
			finished.Store(true)
		}})
		require.NoError(t, err)
		require.NoError(t, receive(w, removed))
		stop()
		require.True(t, finished.Load())
	})
}

func TestARemovedInformerStopsAndCanBeMadeAgain(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		c, forms := w.started(only(w.a, w.b)), w.forms(configMapKind)
		require.NoError(t, c.RemoveInformer(w.ctx, &corev1.Secret{}), "there is none")
		removed, kept := w.informer(c, forms["typed"].object()), w.informer(c, forms["metadata"].object())
		ofRemoved, _ := w.record(removed)
		ofKept, _ := w.record(kept)
		require.NoError(t, c.IndexField(w.ctx, &corev1.ConfigMap{}, "colour", byColour))

		require.NoError(t, c.RemoveInformer(w.ctx, &corev1.ConfigMap{}))
		w.eventually(func(c *assert.CollectT) { require.True(c, removed.IsStopped()) })
		w.configMap(w.a, "one", "red")
		w.hear(ofKept, "add one:red initial=false")
		require.Empty(t, ofRemoved)

		require.False(t, w.informer(c, &corev1.ConfigMap{}).IsStopped())
		require.NoError(t, c.IndexField(w.ctx, &corev1.ConfigMap{}, "colour", byColour), "indexes go with their informer")
		w.expect([]string{"one"}, c, client.MatchingFields{"colour": "red"})
	})
}

// becomeUser gives the world's caches a user who has no rights yet.
func (w *world) becomeUser() {
	user, err := clustertest.Cluster(w.t).User(w.a)
	require.NoError(w.t, err)
	w.config = clientGoConfig(user)
}

func (w *world) allowConfigMaps(namespace string) {
	name := w.meta(namespace, "reader", "none")
	w.create(&rbacv1.Role{ObjectMeta: name, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"list", "watch"}},
	}})
	w.create(&rbacv1.RoleBinding{
		ObjectMeta: name,
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: name.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: w.a}},
	})
}

func TestAMissingPermissionIsReportedAndOutwaited(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		w.configMap(w.a, "one", "red")
		w.becomeUser()
		failures := make(chan error, 1000)
		opts := only(w.a)
		opts.DefaultWatchErrorHandler = func(ctx context.Context, r *toolscache.Reflector, err error) {
			assert.Equal(t, "*v1.ConfigMap", r.TypeDescription())
			toolscache.DefaultWatchErrorHandler(ctx, r, err)
			failures <- err
		}
		c := w.started(opts)

		inf, err := c.GetInformer(w.ctx, &corev1.ConfigMap{}, cache.BlockUntilSynced(false))
		require.NoError(t, err)
		r, _ := w.record(inf)
		err = receive(w, failures)
		require.True(t, apierrors.IsForbidden(err), "%v", err)
		err = c.List(w.briefly(), &corev1.ConfigMapList{})
		require.True(t, apierrors.IsTimeout(err), "%v", err)
		_, err = c.GetInformer(w.briefly(), &corev1.ConfigMap{})
		require.True(t, apierrors.IsTimeout(err), "%v", err)
		require.False(t, c.WaitForCacheSync(w.briefly()))
		require.False(t, inf.IsStopped())

		w.allowConfigMaps(w.a)
		w.hear(r, "add one:red initial=true")
		w.expect([]string{"one"}, c)
	})
}

func TestReadingOneNamespaceNeedsNoPermissionElsewhere(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		w.configMap(w.a, "one", "red")
		w.becomeUser()
		w.allowConfigMaps(w.a)
		for _, opts := range []cache.Options{
			only(w.a, w.b),
			{DefaultFieldSelector: fields.OneTermEqualSelector("metadata.namespace", w.a)},
		} {
			c := w.started(opts)
			w.expect([]string{"one"}, c, client.InNamespace(w.a))
			require.True(t, c.WaitForCacheSync(w.ctx))
		}
	})
}

func TestWatchesGoThroughTheGivenHTTPClient(t *testing.T) {
	bothCaches(t, func(t *testing.T, w *world) {
		w.configMap(w.a, "one", "red")
		inner, err := clientgo.TransportFor(w.config)
		require.NoError(t, err)
		watches := make(chan *http.Request, 100)
		opts := only(w.a)
		opts.HTTPClient = &http.Client{Transport: roundTripper(func(req *http.Request) (*http.Response, error) {
			if req.URL.Query().Has("watch") {
				watches <- req
			}
			req = req.Clone(req.Context())
			req.URL.Path, req.URL.RawPath = strings.TrimPrefix(req.URL.Path, "/prefix"), ""
			return inner.RoundTrip(req)
		})}
		w.config = &clientgo.Config{Host: w.config.Host + "/prefix", ContentConfig: clientgo.ContentConfig{ContentType: "application/json"}}

		w.expect([]string{"one"}, w.started(opts))
		req := receive(w, watches)
		require.Equal(t, "/prefix/api/v1/namespaces/"+w.a+"/configmaps", req.URL.Path)
		require.NotContains(t, req.Header.Get("Accept"), "protobuf")
	})
}

package informers_test

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/clientset/typed"
	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/internal/testing/faultproxy"
	"github.com/kubeskiff/skiff/listers"
	"github.com/kubeskiff/skiff/rest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func configMap(name, app string) *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": app}}, Data: map[string]string{"app": app}}
}

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, time.Minute, 20*time.Millisecond)
}

func TestARefusedFirstListIsReturned(t *testing.T) {
	ctx := t.Context()
	nobody := clustertest.ClientFor(t, must(clustertest.Cluster(t).User("nobody")))
	inf := informers.Start(ctx, corev1client.New(nobody).Secrets(""), informers.Options{})
	handler := inf.AddHandler(ctx, informers.Handler[*corev1.Secret]{})
	_, err := inf.Lister(ctx)
	require.True(t, apierrors.IsForbidden(err), "%v", err)
	require.True(t, apierrors.IsForbidden(handler.WaitSynced(ctx)))
	for _, err = range inf.Events(ctx) {
		require.True(t, apierrors.IsForbidden(err), "%v", err)
	}
	require.True(t, inf.Status().Stopped)
}

func TestATypeThatCannotWorkFailsLister(t *testing.T) {
	type broken struct {
		metav1.TypeMeta   `json:",inline"`
		metav1.ObjectMeta `json:"metadata"`
		Data              map[float64]string `json:"data"`
	}
	source := typed.For[*broken](clustertest.Client(t), corev1client.ConfigMapResource)
	_, err := informers.Start(t.Context(), source, informers.Options{}).Lister(t.Context())
	require.ErrorContains(t, err, "float64")
}

func TestAHandlerIsCalledForEachKindOfChange(t *testing.T) {
	ctx, maps := t.Context(), corev1client.New(clustertest.Client(t)).ConfigMaps(clustertest.Namespace(t))
	calls := make(chan string, 3)
	handler := informers.Start(ctx, maps, informers.Options{}).AddHandler(ctx, informers.Handler[*corev1.ConfigMap]{
		OnAdd:    func(cm *corev1.ConfigMap) { calls <- "add " + cm.Data["app"] },
		OnUpdate: func(old, cm *corev1.ConfigMap) { calls <- "update " + old.Data["app"] + " " + cm.Data["app"] },
		OnDelete: func(cm *corev1.ConfigMap) { calls <- "delete " + cm.Data["app"] },
	})
	require.NoError(t, handler.WaitSynced(ctx))
	must(maps.Create(ctx, configMap("a", "web"), rest.CreateOptions{}))
	must(maps.Update(ctx, configMap("a", "db"), rest.UpdateOptions{}))
	require.NoError(t, maps.Delete(ctx, "a", rest.DeleteOptions{}))
	require.Equal(t, []string{"add web", "update web db", "delete db"}, []string{<-calls, <-calls, <-calls})
}

func TestASyncWhileTheFirstListConnectsCostsNoRequest(t *testing.T) {
	cfg, dialing, proceed := clustertest.Config(t), make(chan struct{}), make(chan struct{})
	cfg.Dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		close(dialing)
		<-proceed
		return new(net.Dialer).DialContext(ctx, network, address)
	}
	var requests atomic.Int32
	cfg.Observe = func(context.Context, rest.Attempt) { requests.Add(1) }
	inf := informers.Start(t.Context(), corev1client.New(clustertest.ClientFor(t, cfg)).Namespaces(), informers.Options{})
	<-dialing
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, inf.Sync(ended), context.Canceled)
	close(proceed)
	must(inf.Lister(t.Context()))
	require.EqualValues(t, 1, requests.Load())
}

func TestAnOptionalInformerWaitsForItsCRD(t *testing.T) {
	ctx, group := t.Context(), clustertest.Namespace(t)+".example.com"
	gadgets := typed.For[*metav1.PartialObjectMetadata](clustertest.Client(t), typed.Resource{Group: group, Version: "v1", Kind: "Gadget", Plural: "gadgets"})
	_, err := informers.Start(ctx, gadgets, informers.Options{}).Lister(ctx)
	require.ErrorIs(t, err, rest.ErrNotServed)

	inf := informers.Start(ctx, gadgets, informers.Options{Optional: true})
	eventually(t, func(t *assert.CollectT) { assert.ErrorIs(t, inf.Status().LastError, rest.ErrNotServed) })
	clustertest.InstallCRD(t, clustertest.Config(t), fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.%[1]s}
spec:
  group: %[1]s
  scope: Cluster
  names: {kind: Gadget, plural: gadgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`, group))
	require.Zero(t, must(inf.Lister(ctx)).Len())
	require.NoError(t, inf.Status().LastError)
}

func TestOptionsShapeTheCache(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		for _, contentType := range []string{"", rest.ContentTypeJSON} {
			cfg.ContentType = contentType
			ctx, core := t.Context(), corev1client.New(clustertest.ClientFor(t, cfg))
			spaces := []string{clustertest.NamespaceOn(t, cfg), clustertest.NamespaceOn(t, cfg), clustertest.NamespaceOn(t, cfg)}
			for _, namespace := range spaces {
				must(core.ConfigMaps(namespace).Create(ctx, configMap("a", "web"), rest.CreateOptions{}))
			}
			want := must(core.ConfigMaps(spaces[0]).Get(ctx, "a", rest.GetOptions{}))
			read := func(opts informers.Options) *corev1.ConfigMap {
				return must(must(informers.Start(ctx, core.ConfigMaps(spaces[0]), opts).Lister(ctx)).Get("a"))
			}
			require.Equal(t, want, read(informers.Options{}))

			metadata := must(must(informers.StartMetadata(ctx, core.ConfigMaps(spaces[0]), informers.Options{}).Lister(ctx)).Get("a"))
			require.Equal(t, &metav1.PartialObjectMetadata{TypeMeta: want.TypeMeta, ObjectMeta: want.ObjectMeta}, metadata)

			want.ManagedFields = nil
			require.Equal(t, want, read(informers.Options{DropManagedFields: true}))
			want.Data = nil
			require.Equal(t, want, read(informers.Options{DropManagedFields: true, Transform: func(obj metav1.Object) error {
				obj.(*corev1.ConfigMap).Data = nil
				return nil
			}}))

			two := must(informers.Start(ctx, core.ConfigMaps(""), informers.Options{Namespaces: spaces[:2]}).Lister(ctx))
			require.ElementsMatch(t, []types.NamespacedName{{Namespace: spaces[0], Name: "a"}, {Namespace: spaces[1], Name: "a"}}, two.Keys(labels.Everything()))
			_, err := two.Namespace(spaces[2]).Get("a")
			require.ErrorContains(t, err, "does not cover")
			_, err = two.Get("a")
			require.ErrorContains(t, err, "call Namespace first")
			_, err = two.Namespace(spaces[1]).Get("b")
			require.True(t, apierrors.IsNotFound(err))
		}
	})
}

// replayed is the state that a subscriber's events lead to.
type replayed struct {
	mu       sync.Mutex
	versions map[types.NamespacedName]string
}

func replay(ctx context.Context, t *testing.T, inf *informers.Informer[*corev1.ConfigMap], pause time.Duration) *replayed {
	r := &replayed{versions: map[types.NamespacedName]string{}}
	events := inf.Events(ctx)
	go func() {
		for event, err := range events {
			if err != nil {
				return
			}
			r.mu.Lock()
			known, present := r.versions[event.Key]
			assert.Equal(t, event.Type != watch.Added, present, "%s %s", event.Type, event.Key)
			if event.Type == watch.Modified {
				assert.Equal(t, known, event.OldView().ResourceVersion)
			}
			if r.versions[event.Key] = event.View().ResourceVersion; event.Type == watch.Deleted {
				delete(r.versions, event.Key)
			}
			r.mu.Unlock()
			time.Sleep(pause)
		}
	}()
	return r
}

func versions(objects []*corev1.ConfigMap, app string) map[types.NamespacedName]string {
	byKey := map[types.NamespacedName]string{}
	for _, cm := range objects {
		if app == "" || cm.Data["app"] == app {
			byKey[types.NamespacedName{Namespace: cm.Namespace, Name: cm.Name}] = cm.ResourceVersion
		}
	}
	return byKey
}

func TestCacheIndexAndSubscribersEqualTheServerAfterChaos(t *testing.T) {
	ctx, direct := t.Context(), corev1client.New(clustertest.Client(t))
	spaces, apps := []string{clustertest.Namespace(t), clustertest.Namespace(t)}, []string{"web", "db", "hidden"}
	proxy, cfg := faultproxy.Route(t, clustertest.Config(t))
	var expiring atomic.Bool
	cfg.WrapTransport = func(next http.RoundTripper) http.RoundTripper { return forcedExpiry{&expiring, next} }
	cfg.Logger = slog.New(slog.DiscardHandler)
	const selector = "app in (web, db)"
	inf := informers.Start(ctx, corev1client.New(clustertest.ClientFor(t, cfg)).ConfigMaps(""),
		informers.Options{Namespaces: spaces, LabelSelector: selector, ViewBytes: 8 << 10})
	subscribers := []*replayed{replay(ctx, t, inf, 0), replay(ctx, t, inf, 2*time.Millisecond)}
	lister := must(inf.Lister(ctx))

	writing, stop := context.WithCancel(ctx)
	var writers sync.WaitGroup
	for seed := range uint64(3) {
		writers.Go(func() {
			for dice := rand.New(rand.NewPCG(seed, 1)); writing.Err() == nil; time.Sleep(time.Millisecond) {
				client, cm := direct.ConfigMaps(spaces[dice.IntN(2)]), configMap(fmt.Sprint("cm-", dice.IntN(12)), apps[dice.IntN(3)])
				switch dice.IntN(4) { // writes that collide fail, and change nothing
				case 0:
					_ = client.Delete(ctx, cm.Name, rest.DeleteOptions{})
				case 1:
					_, _ = client.Create(ctx, cm, rest.CreateOptions{})
				default:
					_, _ = client.Update(ctx, cm, rest.UpdateOptions{})
				}
				lister.View().List(labels.Everything())
			}
		})
	}
	var byApp listers.Index[*corev1.ConfigMap, string]
	for round := range 8 {
		relists := inf.Status().Relists
		expiring.Store(round%2 == 1)
		proxy.Cut()
		if round == 3 {
			byApp = listers.NewIndex(lister, func(cm *corev1.ConfigMap) []string { return []string{cm.Data["app"]} })
			subscribers = append(subscribers, replay(ctx, t, inf, 0))
		}
		time.Sleep(200 * time.Millisecond)
		eventually(t, func(t *assert.CollectT) {
			assert.NoError(t, inf.Status().LastError)
			assert.GreaterOrEqual(t, inf.Status().Relists, relists+round%2)
		})
	}
	stop()
	writers.Wait()

	var truth []*corev1.ConfigMap
	for _, namespace := range spaces {
		for cm, err := range direct.ConfigMaps(namespace).All(ctx, rest.ListOptions{LabelSelector: selector}) {
			truth = append(truth, must(cm, err))
		}
	}
	require.NotEmpty(t, truth)
	eventually(t, func(t *assert.CollectT) {
		assert.ElementsMatch(t, truth, lister.List(labels.Everything()))
		for _, app := range apps {
			assert.Equal(t, versions(truth, app), versions(byApp.List(app), ""))
		}
		for _, s := range subscribers {
			s.mu.Lock()
			assert.Equal(t, versions(truth, ""), maps.Clone(s.versions))
			s.mu.Unlock()
		}
	})
}

// forcedExpiry turns resumed watches away, as a server that has forgotten their
// version does.
type forcedExpiry struct {
	armed *atomic.Bool
	next  http.RoundTripper
}

func (f forcedExpiry) RoundTrip(req *http.Request) (*http.Response, error) {
	if f.armed.Load() && req.URL.Query().Has("resourceVersion") {
		return &http.Response{StatusCode: http.StatusGone, Body: http.NoBody, Request: req}, nil
	}
	return f.next.RoundTrip(req)
}

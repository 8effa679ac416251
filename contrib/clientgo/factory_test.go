package clientgo_test

import (
	"context"
	"io"
	"net/http"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/kubeskiff/skiff/contrib/clientgo"
	"github.com/kubeskiff/skiff/contrib/clientgo/informer"
	"github.com/kubeskiff/skiff/contrib/clientgo/internal/adapt"
)

// eachKind calls visit with the typed informer of every chain like Core().V1().Pods().
func eachKind(from reflect.Value, visit func(typed reflect.Value)) {
	for method, call := range from.Methods() {
		if method.Type.NumOut() != 1 || call.Type().NumIn() != 0 {
			continue
		}
		switch name := method.Type.Out(0).Name(); {
		case name == "Interface":
			eachKind(call.Call(nil)[0], visit)
		case strings.HasPrefix(name, "Typed"):
			visit(call.Call(nil)[0])
		}
	}
}

func TestEveryBuiltInKindIsSkiffsAndAsksForWhatClientGoDoes(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	var asked [][]string
	for _, w.stock = range []bool{true, false} {
		paths := make(chan string, 10_000)
		w.config = &rest.Config{Host: "http://server.invalid", QPS: -1, Transport: adapt.RoundTripper(func(req *http.Request) (*http.Response, error) {
			paths <- req.URL.Path + " " + req.URL.Query().Get("labelSelector")
			<-req.Context().Done()
			return nil, req.Context().Err()
		})}
		f, kinds := w.factory(clientgo.Options{Namespace: "web"}), 0
		eachKind(reflect.ValueOf(f), func(typed reflect.Value) {
			kinds++
			typed.MethodByName("Lister").Call(nil)
			indexer := typed.MethodByName("Informer").Call(nil)[0].Interface().(cache.SharedIndexInformer).GetIndexer()
			ours := reflect.TypeOf(indexer).Elem().PkgPath() == reflect.TypeFor[informer.Informer]().PkgPath()
			require.Equal(t, !w.stock, ours, "%s", typed.Type())
		})
		require.Greater(t, kinds, 100)
		ctx, stop := context.WithCancel(w.ctx)
		f.StartWithContext(ctx)
		distinct := sets.New[string]() // an informer that tires of waiting asks again
		for len(distinct) < kinds {
			distinct.Insert(receive(w, paths))
		}
		asked = append(asked, sets.List(distinct))
		stop()
		f.Shutdown()
	}
	require.Equal(t, asked[0], asked[1])
}

func TestOptionsChooseWhatIsCached(t *testing.T) {
	bothFactories(t, func(t *testing.T, w *world) {
		x := w.create(w.a, "x", "red")
		w.create(w.a, "y", "red")
		w.create(w.a, "z", "blue")
		w.create(w.b, "other", "red")
		f := w.factory(clientgo.Options{Namespace: w.a, TweakListOptions: func(list *metav1.ListOptions) {
			list.LabelSelector, list.FieldSelector, list.AllowWatchBookmarks = "colour=red", "metadata.name!=y", true
		}})
		r := w.record(f.Core().V1().ConfigMaps().Informer())
		w.sync(f)
		w.paint(x, "blue")
		w.hear(r, "add x:red initial=true", "delete x:red")
	})
}

func TestAClusterScopedKindIgnoresTheNamespace(t *testing.T) {
	bothFactories(t, func(t *testing.T, w *world) {
		f := w.factory(clientgo.Options{Namespace: w.a, TweakListOptions: func(list *metav1.ListOptions) { list.FieldSelector = "metadata.name=" + w.b }})
		namespaces := f.Core().V1().Namespaces()
		lister := namespaces.Lister()
		w.sync(f)
		require.Equal(t, []string{w.b}, names(lister.List(labels.Everything())))
		require.Equal(t, []string{w.b}, names(namespaces.Informer().GetIndexer().ByIndex(cache.NamespaceIndex, "")))
		_, err := lister.Get(w.b)
		require.NoError(t, err)

		generic, err := f.ForResource(corev1.SchemeGroupVersion.WithResource("namespaces"))
		require.NoError(t, err)
		require.Equal(t, []string{w.b}, names(generic.Lister().ByNamespace("").List(labels.Everything())))
		_, err = generic.Lister().ByNamespace("").Get(w.b)
		require.True(t, apierrors.IsNotFound(err), "%v", err)
	})
}

func TestInformersRunOnlyOnceUsedAndStarted(t *testing.T) {
	bothFactories(t, func(t *testing.T, w *world) {
		f := w.factory(clientgo.Options{})
		f.Core().V1().Secrets()
		first := f.Core().V1().ConfigMaps().Informer()
		require.Empty(t, f.WaitForCacheSync(w.ctx.Done()))
		w.sync(f)
		second := f.Core().V1().Services().Informer()
		require.Equal(t, map[reflect.Type]bool{reflect.TypeFor[*corev1.ConfigMap](): true}, f.WaitForCacheSync(w.ctx.Done()))
		require.False(t, second.HasSynced())
		w.sync(f)
		require.True(t, second.HasSynced())

		require.Same(t, first.GetStore(), f.Core().V1().ConfigMaps().Informer().GetStore())
		require.EqualError(t, first.SetTransform(nil), "informer has already started")
		require.EqualError(t, first.SetWatchErrorHandler(nil), "informer has already started")
	})
}

// The scheduler gives pods a selector of their own in this way.
func TestAnInformerThatTheProgramRegistersIsRespected(t *testing.T) {
	bothFactories(t, func(t *testing.T, w *world) {
		w.create(w.a, "x", "red")
		w.create(w.b, "y", "red")
		f := w.factory(clientgo.Options{})
		f.InformerFor(&corev1.ConfigMap{}, func(client kubernetes.Interface, resync time.Duration) cache.SharedIndexInformer {
			return coreinformers.NewFilteredConfigMapInformer(client, w.b, resync, nil, w.mine)
		})
		lister := f.Core().V1().ConfigMaps().Lister()
		w.sync(f)
		require.Equal(t, []string{"y"}, names(lister.List(colour("red"))))
	})
}

func TestATransformShapesWhatListersIndexesAndHandlersSee(t *testing.T) {
	bothFactories(t, func(t *testing.T, w *world) {
		cm := w.create(w.a, "one", "red")
		f := w.factory(clientgo.Options{Transform: func(obj any) (any, error) {
			slim := &corev1.ConfigMap{ObjectMeta: *obj.(*corev1.ConfigMap).ObjectMeta.DeepCopy()}
			slim.Labels["colour"] = "dark" + strings.TrimPrefix(slim.Labels["colour"], "dark")
			slim.APIVersion, slim.Kind = "v1", "ConfigMap"
			return slim, nil
		}})
		configMaps := f.Core().V1().ConfigMaps()
		require.NoError(t, configMaps.Informer().AddIndexers(cache.Indexers{"colour": byColour}))
		r := w.record(configMaps.Informer())
		w.sync(f)
		listed, err := configMaps.Lister().List(colour("darkred"))
		require.Equal(t, []string{"one"}, names(listed, err))
		require.Empty(t, listed[0].Data)
		require.Equal(t, "ConfigMap", listed[0].Kind)
		require.Equal(t, []string{"darkred"}, configMaps.Informer().GetIndexer().ListIndexFuncValues("colour"))
		w.delete(w.paint(cm, "blue"))
		w.hear(r, "add one:darkred initial=true", "update one:darkred one:darkblue", "delete one:darkblue")
	})
}

// failures sets an informer's watch error handler.
func (w *world) failures(inf cache.SharedInformer) <-chan error {
	failures := make(chan error, 1000)
	require.NoError(w.t, inf.SetWatchErrorHandler(func(r *cache.Reflector, err error) {
		assert.NotEmpty(w.t, r.TypeDescription())
		failures <- err
	}))
	return failures
}

func TestARefusedListIsReportedAndOutwaited(t *testing.T) {
	bothFactories(t, func(t *testing.T, w *world) {
		w.create(w.a, "one", "red")
		w.config = rest.CopyConfig(w.config)
		w.config.Impersonate.UserName = w.a
		f := w.factory(clientgo.Options{Namespace: w.a})
		inf := f.Core().V1().ConfigMaps().Informer()
		failures, r := w.failures(inf), w.record(inf)
		f.StartWithContext(w.ctx)
		for range 2 {
			err := receive(w, failures)
			require.True(t, apierrors.IsForbidden(err), "%v", err)
			require.ErrorContains(t, err, "failed to list *v1.ConfigMap: configmaps is forbidden")
		}
		require.False(t, inf.HasSynced() || inf.IsStopped())

		_, err := w.admin.RbacV1().RoleBindings(w.a).Create(w.ctx, &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: "reader"},
			RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: w.a}},
		}, metav1.CreateOptions{})
		require.NoError(t, err)
		w.hear(r, "add one:red initial=true")
	})
}

// Some handlers end the program, which a reset connection is no reason for.
func TestABrokenWatchIsReportedOnlyIfItCannotBeOpenedAgain(t *testing.T) {
	bothFactories(t, func(t *testing.T, w *world) {
		bodies := make(chan io.Closer, 100)
		var unavailable atomic.Bool
		w.config.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return adapt.RoundTripper(func(req *http.Request) (*http.Response, error) {
				if unavailable.Load() {
					return emptyReply(req, http.StatusServiceUnavailable), nil
				}
				resp, err := next.RoundTrip(req)
				if err == nil && req.URL.Query().Has("watch") && resp.StatusCode == http.StatusOK {
					bodies <- resp.Body
				}
				return resp, err
			})
		})
		f := w.factory(clientgo.Options{})
		inf := f.Core().V1().ConfigMaps().Informer()
		failures, r := w.failures(inf), w.record(inf)
		w.sync(f)
		receive(w, bodies).Close()
		reopened := receive(w, bodies)
		w.create(w.a, "one", "red")
		w.hear(r, "add one:red initial=false")
		require.Empty(t, failures)

		unavailable.Store(true)
		reopened.Close()
		err := receive(w, failures)
		require.True(t, apierrors.IsServiceUnavailable(err), "%v", err)
	})
}

// The other tests are of where Skiff's factory departs from client-go's.

func TestListOptionsThatCannotBeHonouredAreRefused(t *testing.T) {
	for want, tweak := range map[string]func(*metav1.ListOptions){
		"changes Limit":               func(list *metav1.ListOptions) { list.Limit = 10 },
		"changes ResourceVersion":     func(list *metav1.ListOptions) { list.ResourceVersion = "0" },
		"changes TimeoutSeconds":      func(list *metav1.ListOptions) { list.TimeoutSeconds = new(int64(5)) },
		"changes AllowWatchBookmarks": func(list *metav1.ListOptions) { list.AllowWatchBookmarks = false },
		"the label selector":          func(list *metav1.ListOptions) { list.LabelSelector = "a in b" },
		"the field selector":          func(list *metav1.ListOptions) { list.FieldSelector = "a" },
	} {
		_, err := clientgo.NewSharedInformerFactory(&rest.Config{}, clientgo.Options{TweakListOptions: tweak})
		require.ErrorContains(t, err, want)
	}
	_, err := clientgo.NewSharedInformerFactory(nil, clientgo.Options{})
	require.ErrorContains(t, err, "the config is nil")
}

func TestATransformToAnotherTypeIsAnErrorAndNotAnEmptyCache(t *testing.T) {
	w := newWorld(t)
	w.create(w.a, "one", "red")
	for _, result := range []any{&metav1.PartialObjectMetadata{}, nil, (*corev1.ConfigMap)(nil)} {
		f := w.factory(clientgo.Options{Transform: func(any) (any, error) { return result, nil }})
		inf := f.Core().V1().ConfigMaps().Informer()
		failures := w.failures(inf)
		f.StartWithContext(w.ctx)
		require.ErrorContains(t, receive(w, failures), "needs a non-nil *v1.ConfigMap")
		require.False(t, inf.HasSynced())
	}
}

func TestTheStoreRefusesWrites(t *testing.T) {
	f, err := clientgo.NewSharedInformerFactory(&rest.Config{}, clientgo.Options{})
	require.NoError(t, err)
	store, pod := f.Core().V1().Pods().Informer().GetStore(), &corev1.Pod{}
	for _, err := range []error{store.Add(pod), store.Update(pod), store.Delete(pod), store.Replace(nil, "")} {
		require.ErrorContains(t, err, "only the server changes Skiff's cache")
	}
}

func TestAListerDecodesOnlyWhatItSelects(t *testing.T) {
	w := newWorld(t)
	for _, name := range strings.Split("abcdefghijklmnopqrst", "") {
		w.create(w.a, name, "red")
	}
	f := w.factory(clientgo.Options{})
	lister, blue := f.Core().V1().ConfigMaps().Lister().ConfigMaps(w.a), colour("blue")
	w.sync(f)
	calls := 0
	spy := spySelector{blue, func(set labels.Labels) {
		calls++
		_, decoded := set.(labels.Set)
		require.False(t, decoded, "the labels are those of a decoded object")
	}}
	require.Empty(t, names(lister.List(spy)))
	require.Equal(t, 20, calls)
}

type spySelector struct {
	labels.Selector
	see func(labels.Labels)
}

func (s spySelector) Matches(set labels.Labels) bool {
	s.see(set)
	return s.Selector.Matches(set)
}

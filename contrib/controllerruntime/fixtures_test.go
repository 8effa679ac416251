package controllerruntime_test

import (
	"context"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	clientgo "k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	skiffcache "github.com/kubeskiff/skiff/contrib/controllerruntime"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

const patience = 2 * time.Minute

func TestMain(m *testing.M) {
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	os.Exit(m.Run())
}

var caches = map[string]cache.NewCacheFunc{"stock": cache.New, "skiff": skiffcache.NewCache}

// bothCaches holds the stock cache and Skiff's to the same expectations.
func bothCaches(t *testing.T, test func(*testing.T, *world)) {
	t.Parallel()
	for name, newCache := range caches {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, newWorld(t, newCache))
		})
	}
}

// world is one test's share of the server: two namespaces, and a label value
// that no other test uses.
type world struct {
	t        *testing.T
	ctx      context.Context
	newCache cache.NewCacheFunc
	config   *clientgo.Config // for the cache
	scheme   *runtime.Scheme
	admin    client.Client
	a, b     string
	mine     client.MatchingLabels
}

func newWorld(t *testing.T, newCache cache.NewCacheFunc) *world {
	ctx, cancel := context.WithTimeout(t.Context(), 2*patience)
	t.Cleanup(cancel)
	w := &world{
		t: t, ctx: ctx, newCache: newCache, config: clientGoConfig(clustertest.Config(t)), scheme: runtime.NewScheme(),
		a: clustertest.Namespace(t), b: clustertest.Namespace(t),
	}
	w.mine = client.MatchingLabels{"world": w.a}
	require.NoError(t, scheme.AddToScheme(w.scheme))
	w.scheme.AddKnownTypes(siteVersion, &Site{}, &SiteList{})
	metav1.AddToGroupVersion(w.scheme, siteVersion)

	var err error
	w.admin, err = client.New(w.config, client.Options{Scheme: w.scheme})
	require.NoError(t, err)
	return w
}

func clientGoConfig(c *rest.Config) *clientgo.Config {
	return &clientgo.Config{
		Host: c.Host, BearerToken: c.BearerToken, QPS: -1,
		TLSClientConfig: clientgo.TLSClientConfig{CAData: c.CAData, CertData: c.CertData, KeyData: c.KeyData, ServerName: c.ServerName},
	}
}

// cache returns a cache that has not started.
func (w *world) cache(opts cache.Options) cache.Cache {
	opts.Scheme = w.scheme
	c, err := w.newCache(w.config, opts)
	require.NoError(w.t, err)
	return c
}

// run starts something, and returns the function that stops it and waits for it.
func (w *world) run(start func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(w.ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		assert.NoError(w.t, start(ctx))
	}()
	stop = func() { cancel(); <-done }
	w.t.Cleanup(stop)
	return stop
}

// started returns a running cache.
func (w *world) started(opts cache.Options) cache.Cache {
	c := w.cache(opts)
	w.run(c.Start)
	require.True(w.t, c.WaitForCacheSync(w.ctx))
	return c
}

// only restricts a cache to the given namespaces.
func only(namespaces ...string) cache.Options {
	opts := cache.Options{DefaultNamespaces: map[string]cache.Config{}}
	for _, namespace := range namespaces {
		opts.DefaultNamespaces[namespace] = cache.Config{}
	}
	return opts
}

// meta gives an object the world's label, and a label for its colour.
func (w *world) meta(namespace, name, colour string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"world": w.a, "colour": colour}}
}

func (w *world) configMap(namespace, name, colour string) *corev1.ConfigMap {
	cm := &corev1.ConfigMap{ObjectMeta: w.meta(namespace, name, colour), Data: map[string]string{"colour": colour}}
	w.create(cm)
	return cm
}

func (w *world) create(obj client.Object) { require.NoError(w.t, w.admin.Create(w.ctx, obj)) }

func (w *world) delete(obj client.Object) { require.NoError(w.t, w.admin.Delete(w.ctx, obj)) }

func (w *world) paint(cm *corev1.ConfigMap, colour string) {
	cm.Labels["colour"], cm.Data["colour"] = colour, colour
	require.NoError(w.t, w.admin.Update(w.ctx, cm))
}

// names lists, and returns the sorted names.
func (w *world) names(t require.TestingT, from client.Reader, list client.ObjectList, opts ...client.ListOption) (names []string) {
	require.NoError(t, from.List(w.ctx, list, opts...))
	require.NoError(t, meta.EachListItem(list, func(item runtime.Object) error {
		names = append(names, item.(client.Object).GetName())
		return nil
	}))
	slices.Sort(names)
	return names
}

// expect waits until a list of config maps gives the wanted names.
func (w *world) expect(want []string, from client.Reader, opts ...client.ListOption) {
	w.t.Helper()
	w.eventually(func(c *assert.CollectT) { require.Equal(c, want, w.names(c, from, &corev1.ConfigMapList{}, opts...)) })
}

// settle waits until the server's watch cache has every config map so far. The stock
// cache's relists may be as old as that cache is.
func (w *world) settle() {
	w.eventually(func(c *assert.CollectT) {
		var list corev1.ConfigMapList
		require.NoError(c, w.admin.List(w.ctx, &list, client.InNamespace(w.a)))
		fresh := &metav1.ListOptions{ResourceVersion: list.ResourceVersion, ResourceVersionMatch: metav1.ResourceVersionMatchNotOlderThan}
		require.NoError(c, w.admin.List(w.ctx, &list, &client.ListOptions{Namespace: w.a, Raw: fresh}))
	})
}

func (w *world) eventually(check func(*assert.CollectT)) {
	w.t.Helper()
	require.EventuallyWithT(w.t, check, patience, 10*time.Millisecond)
}

var configMapKind = corev1.SchemeGroupVersion.WithKind("ConfigMap")

// form makes empty objects and lists in one of a kind's three forms.
type form struct {
	object func() client.Object
	list   func() client.ObjectList
}

func (w *world) forms(kind schema.GroupVersionKind) map[string]form {
	listKind := kind.GroupVersion().WithKind(kind.Kind + "List")
	registered := func(kind schema.GroupVersionKind) runtime.Object {
		obj, err := w.scheme.New(kind)
		require.NoError(w.t, err)
		return obj
	}
	return map[string]form{
		"typed": {
			func() client.Object { return registered(kind).(client.Object) },
			func() client.ObjectList { return registered(listKind).(client.ObjectList) },
		},
		"unstructured": {
			func() client.Object { return ofKind(&unstructured.Unstructured{}, kind) },
			func() client.ObjectList { return ofKind(&unstructured.UnstructuredList{}, listKind) },
		},
		"metadata": {
			func() client.Object { return ofKind(&metav1.PartialObjectMetadata{}, kind) },
			func() client.ObjectList { return ofKind(&metav1.PartialObjectMetadataList{}, listKind) },
		},
	}
}

func ofKind[T runtime.Object](obj T, kind schema.GroupVersionKind) T {
	obj.GetObjectKind().SetGroupVersionKind(kind)
	return obj
}

var siteVersion = schema.GroupVersion{Group: "example.com", Version: "v1"}

const siteCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: sites.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Site, plural: sites}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
`

func (w *world) installSites() { clustertest.InstallCRD(w.t, clustertest.Config(w.t), siteCRD) }

// Site is a custom kind, written as kubebuilder would.
type Site struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   SiteSpec   `json:"spec,omitempty"`
	Status SiteStatus `json:"status,omitempty"`
}

type SiteSpec struct {
	Title  string `json:"title,omitempty"`
	Secret string `json:"secret,omitempty"`
}

type SiteStatus struct {
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`
}

func (s *Site) DeepCopyObject() runtime.Object {
	clone := *s
	s.DeepCopyInto(&clone.ObjectMeta)
	return &clone
}

type SiteList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Site `json:"items"`
}

func (l *SiteList) DeepCopyObject() runtime.Object {
	clone := &SiteList{TypeMeta: l.TypeMeta, ListMeta: *l.DeepCopy()}
	for i := range l.Items {
		clone.Items = append(clone.Items, *l.Items[i].DeepCopyObject().(*Site))
	}
	return clone
}

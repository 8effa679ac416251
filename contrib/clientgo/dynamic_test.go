package clientgo_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/listers"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"

	"github.com/kubeskiff/skiff/contrib/clientgo"
	"github.com/kubeskiff/skiff/contrib/clientgo/internal/adapt"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
)

var configMaps = corev1.SchemeGroupVersion.WithResource("configmaps")

func (w *world) dynamicFactory() dynamicinformer.DynamicSharedInformerFactory {
	if w.stock {
		return dynamicinformer.NewFilteredDynamicSharedInformerFactory(dynamic.NewForConfigOrDie(w.config), 0, w.a, w.mine)
	}
	f, err := clientgo.NewDynamicSharedInformerFactory(w.config, clientgo.Options{Namespace: w.a, TweakListOptions: w.mine})
	require.NoError(w.t, err)
	return f
}

func (w *world) metadataFactory() metadatainformer.SharedInformerFactory {
	if w.stock {
		return metadatainformer.NewFilteredSharedInformerFactory(metadata.NewForConfigOrDie(w.config), 0, w.a, w.mine)
	}
	f, err := clientgo.NewMetadataSharedInformerFactory(w.config, clientgo.Options{Namespace: w.a, TweakListOptions: w.mine})
	require.NoError(w.t, err)
	return f
}

func TestDynamicAndMetadataInformersFollowTheServer(t *testing.T) {
	bothFactories(t, func(t *testing.T, w *world) {
		// Without streaming lists, the items of a built-in kind do not state it.
		w.config.Wrap(func(next http.RoundTripper) http.RoundTripper {
			return adapt.RoundTripper(func(req *http.Request) (*http.Response, error) {
				if req.URL.Query().Has("sendInitialEvents") {
					return emptyReply(req, http.StatusUnprocessableEntity), nil
				}
				return next.RoundTrip(req)
			})
		})
		cm := w.create(w.a, "one", "red")
		w.create(w.b, "elsewhere", "red")
		w.settle()
		var recorders []recorder
		var cached []runtime.Object
		for _, f := range []dynamicinformer.DynamicSharedInformerFactory{w.dynamicFactory(), w.metadataFactory()} {
			inf := f.ForResource(configMaps)
			require.Same(t, inf.Informer(), f.ForResource(configMaps).Informer())
			recorders = append(recorders, w.record(inf.Informer()))
			f.Start(w.ctx.Done())
			f.Start(w.ctx.Done())
			require.Equal(t, map[schema.GroupVersionResource]bool{configMaps: true}, f.WaitForCacheSync(w.ctx.Done()))
			require.Equal(t, []string{"one"}, names(inf.Lister().List(colour("red"))))
			obj, err := inf.Lister().ByNamespace(w.a).Get("one")
			require.NoError(t, err)
			cached = append(cached, obj)
		}
		read, err := dynamic.NewForConfigOrDie(w.config).Resource(configMaps).Namespace(w.a).Get(w.ctx, "one", metav1.GetOptions{})
		require.NoError(t, err)
		require.Equal(t, read, cached[0])
		require.Equal(t, cm.ObjectMeta, cached[1].(*metav1.PartialObjectMetadata).ObjectMeta)

		w.delete(w.paint(cm, "blue"))
		for _, r := range recorders {
			w.hear(r, "add one:red initial=true", "update one:red one:blue", "delete one:blue")
		}
	})
}

// Site is a custom kind, written as for code-generator.
type Site struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Title string `json:"title,omitempty"`
}

func (s *Site) DeepCopyObject() runtime.Object {
	clone := *s
	s.DeepCopyInto(&clone.ObjectMeta)
	return &clone
}

// sites names a resource in a group of the world's own.
func (w *world) sites() schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: w.a + ".example.com", Version: "v1", Resource: "sites"}
}

// installSites installs the CRD, and creates one site.
func (w *world) installSites() {
	group := w.sites().Group
	clustertest.InstallCRD(w.t, clustertest.Config(w.t), `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: sites.`+group+`}
spec:
  group: `+group+`
  scope: Namespaced
  names: {kind: Site, plural: sites}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`)
	site := &unstructured.Unstructured{Object: map[string]any{"apiVersion": group + "/v1", "kind": "Site", "title": "Home"}}
	site.SetName("home")
	site.SetLabels(map[string]string{"world": w.a, "colour": "red"})
	_, err := dynamic.NewForConfigOrDie(w.config).Resource(w.sites()).Namespace(w.a).Create(w.ctx, site, metav1.CreateOptions{})
	require.NoError(w.t, err)
}

func TestADynamicInformerOutwaitsItsCRD(t *testing.T) {
	bothFactories(t, func(t *testing.T, w *world) {
		f := w.dynamicFactory()
		sites := f.ForResource(w.sites())
		failures, r := w.failures(sites.Informer()), w.record(sites.Informer())
		f.Start(w.ctx.Done())
		err := receive(w, failures)
		require.True(t, apierrors.IsNotFound(err) && !meta.IsNoMatchError(err), "%v", err)
		require.ErrorContains(t, err, "failed to list "+w.sites().String())
		w.installSites()
		require.Contains(t, receive(w, r), "add home:red")
		obj, err := sites.Lister().ByNamespace(w.a).Get("home")
		require.NoError(t, err)
		require.Equal(t, "Site", obj.GetObjectKind().GroupVersionKind().Kind)
	})
}

// client-go's own factory and listers come from the same generator as a custom kind's.
func TestAGeneratedFactoryTakesTheInformerOfACustomKind(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.stock = true
	w.installSites()
	config, factory, sitesResource := w.config, w.factory(clientgo.Options{}), w.sites()

	sites, err := clientgo.NewInformer(config, sitesResource, &Site{}, clientgo.Options{})
	require.NoError(t, err)
	factory.InformerFor(&Site{}, func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer { return sites })
	w.sync(factory)

	lister := listers.NewNamespaced(listers.New[*Site](sites.GetIndexer(), sitesResource.GroupResource()), w.a)
	found, err := lister.List(colour("red"))
	require.Equal(t, []string{"home"}, names(found, err))
	require.Equal(t, "Home", found[0].Title)
}

package clientgo

import (
	"fmt"
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// NewSharedInformerFactory returns client-go's factory of built-in kinds, with
// Skiff's cache behind each informer. It does not contact the server.
func NewSharedInformerFactory(config *rest.Config, opts Options) (informers.SharedInformerFactory, error) {
	var clientset kubernetes.Interface
	s, err := newSource(config, &metav1.PartialObjectMetadata{}, opts)
	if err == nil {
		clientset, err = kubernetes.NewForConfig(config)
	}
	if err != nil {
		return nil, fmt.Errorf("create the informer factory: %w", err)
	}
	stock := informers.NewSharedInformerFactoryWithOptions(clientset, opts.Resync,
		informers.WithNamespace(opts.Namespace), informers.WithTweakListOptions(opts.TweakListOptions),
		informers.WithCustomResyncConfig(opts.CustomResync), informers.WithTransform(opts.Transform))
	return &factory{stock, s}, nil
}

// factory is client-go's own, which shares, starts and stops the informers. The
// generated methods only register Skiff's informer for a kind before that factory
// can make its own, and wrap the listers. So an informer that a program registers
// first, through InformerFor, is respected as it always was.
type factory struct {
	informers.SharedInformerFactory
	source source
}

// kind describes a built-in resource.
type kind struct {
	goType     reflect.Type
	namespaced bool
}

// register makes sure that a built-in resource has an informer.
func (f *factory) register(resource schema.GroupVersionResource) {
	k, known := builtIn[resource]
	if !known {
		return
	}
	f.InformerFor(reflect.Zero(k.goType).Interface().(runtime.Object), func(kubernetes.Interface, time.Duration) cache.SharedIndexInformer {
		return f.source.newInformer(resource, reflect.New(k.goType.Elem()).Interface().(runtime.Object), k.namespaced)
	})
}

func (f *factory) ForResource(resource schema.GroupVersionResource) (informers.GenericInformer, error) {
	f.register(resource)
	stock, err := f.SharedInformerFactory.ForResource(resource)
	if err != nil {
		return nil, err
	}
	return genericInformer{stock.Informer(), resource.GroupResource()}, nil
}

// stockInformer is one of client-go's typed informers, such as TypedPodInformer.
type stockInformer[I, L any] interface {
	Informer() cache.SharedIndexInformer
	TypedInformer() I
	Lister() L
}

// typedInformer is a stockInformer that registers Skiff's informer when it is first
// used, and not before, which is when client-go's would register its own.
type typedInformer[I, L any] struct {
	factory  *factory
	resource schema.GroupVersionResource
	stock    stockInformer[I, L]
	wrap     func(L, cache.Indexer) L
}

func newTypedInformer[I, L any](f *factory, resource schema.GroupVersionResource, stock stockInformer[I, L], wrap func(L, cache.Indexer) L) typedInformer[I, L] {
	return typedInformer[I, L]{f, resource, stock, wrap}
}

func (t typedInformer[I, L]) registered() stockInformer[I, L] {
	t.factory.register(t.resource)
	return t.stock
}

func (t typedInformer[I, L]) Informer() cache.SharedIndexInformer { return t.registered().Informer() }
func (t typedInformer[I, L]) TypedInformer() I                    { return t.registered().TypedInformer() }

func (t typedInformer[I, L]) Lister() L {
	return t.wrap(t.registered().Lister(), t.stock.Informer().GetIndexer())
}

package clientgo

import (
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/cache"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/contrib/clientgo/informer"
)

// getter is the part of client-go's listers that needs no change.
type getter[T any] interface {
	Get(name string) (T, error)
}

// lister is client-go's lister of one namespace, or of a cluster-scoped kind, with
// a List that hands the selector to Skiff.
type lister[T typed.Object] struct {
	getter[T]
	indexer   cache.Indexer
	namespace string
}

func (l lister[T]) List(selector labels.Selector) ([]T, error) {
	return informer.List[T](l.indexer, l.namespace, selector)
}

// genericInformer is an informers.GenericInformer.
type genericInformer struct {
	informer cache.SharedIndexInformer
	resource schema.GroupResource
}

func (g genericInformer) Informer() cache.SharedIndexInformer { return g.informer }

func (g genericInformer) Lister() cache.GenericLister {
	indexer := g.informer.GetIndexer()
	stock := cache.NewGenericLister(indexer, g.resource)
	return genericLister{objectLister{stock, indexer, ""}, stock}
}

type genericLister struct {
	objectLister
	stock cache.GenericLister
}

func (l genericLister) ByNamespace(namespace string) cache.GenericNamespaceLister {
	return objectLister{l.stock.ByNamespace(namespace), l.indexer, namespace}
}

// objectLister is lister for objects of any type.
type objectLister struct {
	getter[runtime.Object]
	indexer   cache.Indexer
	namespace string
}

func (l objectLister) List(selector labels.Selector) ([]runtime.Object, error) {
	type object interface {
		typed.Object
		runtime.Object
	}
	found, err := informer.List[object](l.indexer, l.namespace, selector)
	objects := make([]runtime.Object, len(found))
	for i, obj := range found {
		objects[i] = obj
	}
	return objects, err
}

package listers

import (
	"iter"

	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/cache/store"
	"github.com/kubeskiff/skiff/internal/codec"
)

// Index finds cached objects by keys of type K. It is a small value, safe for
// concurrent use, and changes in the same instant as the cache.
type Index[T typed.Object, K comparable] struct {
	lister Lister[T]
	index  *store.Index[K]
}

// NewIndex indexes the objects of a lister, present and future, under the keys
// that keysOf gives. The index lasts as long as the informer, so make it once.
//
// The function is called once for each version of an object, perhaps from
// several goroutines, and must not change the object. The informer waits for it.
func NewIndex[T typed.Object, K comparable](lister Lister[T], keysOf func(T) []K) Index[T, K] {
	lister.access = 0 // objects are shared only through the index's own View
	return Index[T, K]{lister, store.NewIndex(lister.store(), func(obj codec.Object) []K { return keysOf(obj.(T)) })}
}

// Namespace returns the index for one namespace, or for all if it is "".
func (ix Index[T, K]) Namespace(namespace string) Index[T, K] {
	ix.lister = ix.lister.Namespace(namespace)
	return ix
}

// View returns an index whose objects are shared and must not be changed.
func (ix Index[T, K]) View() Index[T, K] {
	ix.lister = ix.lister.View()
	return ix
}

// List returns the objects under a key.
func (ix Index[T, K]) List(key K) []T { return ix.lister.objects(ix.entries(key)) }

// All yields the objects under a key, decoding each only when it is reached.
func (ix Index[T, K]) All(key K) iter.Seq[T] {
	return func(yield func(T) bool) { ix.lister.each(ix.entries(key), yield) }
}

// Keys returns the names of the objects under a key. It decodes nothing.
func (ix Index[T, K]) Keys(key K) []types.NamespacedName { return keys(ix.entries(key)) }

func (ix Index[T, K]) entries(key K) []*store.Entry {
	ix.lister.store().NoteRead()
	return ix.index.Select(ix.lister.namespace, key)
}

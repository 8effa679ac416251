package informers

import (
	"context"
	"reflect"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/cache/store"
	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/verbs"
	"github.com/kubeskiff/skiff/listers"
)

// Source is any typed client that can watch, such as cs.CoreV1().Pods("").
type Source[T typed.Object] interface {
	Collection() typed.Collection[T]
}

// Informer is a running cache of objects of type T. It is safe for concurrent use.
type Informer[T typed.Object] struct{ cache *cache }

// Start begins to cache what source lists, and stops when ctx ends. It does not
// wait: [Informer.Lister] does, and returns any error.
func Start[T typed.Object](ctx context.Context, source Source[T], opts Options) *Informer[T] {
	return &Informer[T]{startCache(ctx, endpointOf(source.Collection()), opts)}
}

// StartMetadata is Start for the objects' metadata alone, which is all that the
// server then sends.
func StartMetadata[T typed.Object](ctx context.Context, source Source[T], opts Options) *Informer[*metav1.PartialObjectMetadata] {
	c := source.Collection()
	metadata := typed.Collection[*metav1.PartialObjectMetadata]{Client: c.Client, Resource: c.Resource, Namespace: c.Namespace}
	return Start(ctx, metadata, opts)
}

func endpointOf[T typed.Object](c typed.Collection[T]) *verbs.Endpoint {
	return verbs.New(c.Client, verbs.Resource(c.Resource), c.Namespace, codec.TypeOf(reflect.TypeOf(c.Prototype)))
}

// Resource returns what the informer caches.
func (inf *Informer[T]) Resource() typed.Resource { return typed.Resource(inf.cache.endpoint.Resource) }

// Shard returns the share of the objects that the informer caches.
func (inf *Informer[T]) Shard() Shard { return inf.cache.opts.Shard }

// Untyped returns the same informer, for code that handles informers of many types.
func (inf *Informer[T]) Untyped() *Informer[typed.Object] { return &Informer[typed.Object]{inf.cache} }

// Lister returns the cache once it is complete and holds every write that the
// informer's client has finished, so call it again after writing. With nothing
// to wait for it costs next to nothing.
//
// If the server refuses the first list, and the informer is not Optional, it
// returns that error at once. It also fails once the informer has stopped.
func (inf *Informer[T]) Lister(ctx context.Context) (listers.Lister[T], error) {
	if err := inf.cache.waitCurrent(ctx); err != nil {
		return listers.Lister[T]{}, err
	}
	var lister listers.Lister[T]
	store.Bind(&lister, inf.cache.store)
	if namespaces := inf.cache.namespaces; len(namespaces) == 1 {
		return lister.Namespace(namespaces[0]), nil
	}
	return lister, nil
}

// Status describes an informer at one moment.
type Status struct {
	// Synced is set once the cache has been complete.
	Synced bool
	// Optional repeats the option: such an informer may stay unsynced for good.
	Optional bool
	// Stopped is set once the informer has ended. LastError then says why.
	Stopped bool
	// LastError is why the cache is not following the server, or nil while it is.
	LastError error
	// LastContact is when the server was last heard from, on the watch that has
	// been silent longest. A healthy watch hears from it about once a minute.
	LastContact time.Time
	// Fallback is why the last list came in pages rather than streamed, if it did.
	Fallback error
	// Relists counts the full lists after the first.
	Relists int
	// Undecodable names the objects whose latest version does not decode.
	Undecodable []types.NamespacedName
	// Objects counts the cached objects.
	Objects int
	// Bytes estimates the memory of the packed objects, and ViewBytes that of the
	// decoded ones beside them.
	Bytes, ViewBytes int64
	// Backlog counts the changes that the slowest subscriber has yet to take.
	Backlog int
}

// Status describes the informer now.
func (inf *Informer[T]) Status() Status { return inf.cache.status() }

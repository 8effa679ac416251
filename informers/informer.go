package informers

import (
	"context"
	"reflect"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/cache"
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
type Informer[T typed.Object] struct {
	handle
	lister listers.Lister[T]
}

type handle = cache.Handle

func newInformer[T typed.Object](c *cache.Cache) *Informer[T] {
	inf := &Informer[T]{handle: cache.HandleOf(c)}
	store.Bind(&inf.lister, c.Store)
	if namespaces := c.Config.Namespaces; len(namespaces) == 1 {
		inf.lister = inf.lister.Namespace(namespaces[0])
	}
	return inf
}

func (inf *Informer[T]) cache() *cache.Cache { return cache.Of(inf) }

// Start begins to cache what source lists, and stops when ctx ends. It does not
// wait: [Informer.Lister] does, and returns any error.
func Start[T typed.Object](ctx context.Context, source Source[T], opts Options) *Informer[T] {
	return newInformer[T](cache.Start(ctx, endpointOf(source.Collection()), opts.config()))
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
func (inf *Informer[T]) Resource() typed.Resource {
	return typed.Resource(inf.cache().Endpoint.Resource)
}

// Shard returns the share of the objects that the informer caches.
func (inf *Informer[T]) Shard() Shard {
	s := inf.cache().Config.Shard
	return Shard{Index: s.Index, Count: s.Count, By: ShardBy(s.By)}
}

// Untyped returns the same informer, for code that handles informers of many types.
func (inf *Informer[T]) Untyped() *Informer[typed.Object] {
	return newInformer[typed.Object](inf.cache())
}

// Lister returns the cache once it is complete and shows every write that the
// informer's client has finished. From then on no key shows an older state, so call
// it again after writing. With nothing to wait for it costs next to nothing.
//
// If the server refuses the first list, and the informer is not Optional, it
// returns that error at once. It also fails once the informer has stopped. With a
// reconcile's context it fails rather than wait for a stalled informer.
func (inf *Informer[T]) Lister(ctx context.Context) (listers.Lister[T], error) {
	inf.cache().NoteLister()
	if err := inf.cache().WaitCurrent(ctx); err != nil {
		return listers.Lister[T]{}, err
	}
	return inf.lister, nil
}

// Sync returns once the cache has everything that the server had at the call,
// whoever wrote it. It fails as Lister does. It asks the server, and may list the
// metadata of every object, so it is for occasions such as becoming the leader.
func (inf *Informer[T]) Sync(ctx context.Context) error {
	inf.cache().Sync()
	return inf.cache().WaitCurrent(ctx)
}

// Served reports whether the informer can list its resource: not while the CRD or
// the permission is missing. It waits for the server's first answer, and after that
// returns at once. Any other refusal is an error.
func (inf *Informer[T]) Served(ctx context.Context) (bool, error) { return inf.cache().Served(ctx) }

// Hold keeps the informer running until release is called, even if its context
// ends first, so that work under way can go on reading it. Once the informer has
// stopped, or would have but for a hold, ending is called with the reason, in a
// goroutine of its own.
func (inf *Informer[T]) Hold(ending func(error)) (release func()) {
	unhold, cancel := inf.cache().Hold(), inf.cache().AfterUnwanted(ending)
	return sync.OnceFunc(func() {
		cancel()
		unhold()
	})
}

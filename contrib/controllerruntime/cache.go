package controllerruntime

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientgo "k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/kubeskiff/skiff/contrib/clientgo/informer"
	"github.com/kubeskiff/skiff/informers"
)

// NewCache is a [cache.NewCacheFunc], for a manager's NewCache option. It fails
// if opts has a setting that the cache cannot honour.
func NewCache(config *clientgo.Config, opts cache.Options) (cache.Cache, error) {
	return WithViewBytes(informers.UnlimitedViewBytes)(config, opts)
}

// WithViewBytes returns NewCache with a cap on the memory of each kind's
// objects that are kept decoded. Those serve repeated reads that set
// UnsafeDisableDeepCopy, or that are of custom kinds. A negative number means no cap.
func WithViewBytes(viewBytes int64) cache.NewCacheFunc {
	return func(config *clientgo.Config, opts cache.Options) (cache.Cache, error) {
		c := &skiffCache{viewBytes: viewBytes, started: make(chan struct{}), informers: map[kind]*kindCache{}}
		var err error
		c.options, err = newOptions(config, opts)
		if err == nil {
			c.client, err = informer.NewClient(config, c.options.HTTPClient)
		}
		if err != nil {
			return nil, fmt.Errorf("create the Skiff cache: %w", err)
		}
		return c, nil
	}
}

// skiffCache is a cache.Cache: informers for each kind that was asked for.
type skiffCache struct {
	options   *options
	client    *informer.Client
	viewBytes int64
	started   chan struct{}
	running   sync.WaitGroup // the informers, removed ones included

	mu        sync.RWMutex // guards the rest, and the closing of started
	informers map[kind]*kindCache
	stopped   bool
}

// kind is a kind in one of its three forms, which are cached apart.
type kind struct {
	schema.GroupVersionKind
	form form
}

type form int

const (
	typedForm form = iota
	unstructuredForm
	metadataForm
)

// kindOf returns the kind of an object or of a list.
func (c *skiffCache) kindOf(obj runtime.Object) (k kind, err error) {
	switch obj.(type) {
	case runtime.Unstructured:
		k.form = unstructuredForm
	case *metav1.PartialObjectMetadata, *metav1.PartialObjectMetadataList:
		k.form = metadataForm
	}
	k.GroupVersionKind, err = apiutil.GVKForObject(obj, c.options.Scheme)
	return k, err
}

// prototype returns an empty object of a kind.
func (c *skiffCache) prototype(k kind) (client.Object, error) {
	switch k.form {
	case unstructuredForm:
		return &unstructured.Unstructured{}, nil
	case metadataForm:
		return &metav1.PartialObjectMetadata{}, nil
	}
	made, err := c.options.Scheme.New(k.GroupVersionKind)
	if err != nil {
		return nil, err
	}
	obj, ok := made.(client.Object)
	if !ok {
		return nil, fmt.Errorf("cannot cache %s: %s has no object metadata", k, reflect.TypeOf(made))
	}
	return obj, nil
}

func (c *skiffCache) lookup(k kind) *kindCache {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.informers[k]
}

// informerFor returns a kind's informers, making them if need be.
func (c *skiffCache) informerFor(k kind) (*kindCache, error) {
	if inf := c.lookup(k); inf != nil {
		return inf, nil
	}
	inf, err := newKindCache(c, k) // may ask the server, so it holds no lock
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if existing := c.informers[k]; existing != nil {
		return existing, nil
	}
	c.informers[k] = inf
	if c.stopped {
		inf.stop(errStopped)
	}
	return inf, nil
}

func (c *skiffCache) GetInformer(ctx context.Context, obj client.Object, opts ...cache.InformerGetOption) (cache.Informer, error) {
	k, err := c.kindOf(obj)
	if err != nil {
		return nil, err
	}
	return c.getInformer(ctx, k, opts)
}

func (c *skiffCache) GetInformerForKind(ctx context.Context, gvk schema.GroupVersionKind, opts ...cache.InformerGetOption) (cache.Informer, error) {
	return c.getInformer(ctx, kind{gvk, typedForm}, opts)
}

func (c *skiffCache) getInformer(ctx context.Context, k kind, opts []cache.InformerGetOption) (cache.Informer, error) {
	inf, err := c.informerFor(k)
	if err != nil {
		return nil, err
	}
	var get cache.InformerGetOptions
	for _, opt := range opts {
		opt(&get)
	}
	inf.scopes.need()
	if block := get.BlockUntilSynced; c.isStarted() && (block == nil || *block) {
		if err := inf.scopes.wait(ctx); err != nil {
			return nil, err
		}
	}
	return inf.informer, nil
}

var (
	errStopped = errors.New("the cache has stopped")
	errRemoved = errors.New("the informer was removed")
)

func (c *skiffCache) RemoveInformer(_ context.Context, obj client.Object) error {
	k, err := c.kindOf(obj)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if inf := c.informers[k]; inf != nil {
		inf.stop(errRemoved)
		delete(c.informers, k)
	}
	return nil
}

// Start runs the informers until ctx ends, then waits for running handlers.
func (c *skiffCache) Start(ctx context.Context) error {
	c.mu.Lock()
	if c.isStarted() {
		c.mu.Unlock()
		return errors.New("informer already started") // the stock cache's words, which callers match
	}
	close(c.started)
	c.mu.Unlock()
	c.neededScopes().need()

	<-ctx.Done()
	c.mu.Lock()
	c.stopped = true
	for _, inf := range c.informers {
		inf.stop(errStopped)
	}
	c.mu.Unlock()
	c.running.Wait()
	return nil
}

func (c *skiffCache) isStarted() bool {
	select {
	case <-c.started:
		return true
	default:
		return false
	}
}

func (c *skiffCache) WaitForCacheSync(ctx context.Context) bool {
	select {
	case <-c.started:
	case <-ctx.Done():
		return false
	}
	for _, s := range c.neededScopes() {
		if s.wait(ctx) != nil && !errors.Is(context.Cause(s.kind.life), errRemoved) {
			return false
		}
	}
	return true
}

func (c *skiffCache) neededScopes() (needed scopes) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	for _, inf := range c.informers {
		for _, s := range inf.scopes {
			if s.needed.Load() {
				needed = append(needed, s)
			}
		}
	}
	return needed
}

// NeedLeaderElection tells a manager to fill the cache on standbys too.
func (c *skiffCache) NeedLeaderElection() bool { return false }

func (c *skiffCache) IndexField(ctx context.Context, obj client.Object, field string, valuesOf client.IndexerFunc) error {
	inf, err := c.GetInformer(ctx, obj, cache.BlockUntilSynced(false))
	if err != nil {
		return err
	}
	return inf.AddIndexers(toolscache.Indexers{fieldIndexName(field): fieldIndexFunc(valuesOf)})
}

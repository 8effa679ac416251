package clientgo

import (
	"fmt"
	"maps"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

// NewDynamicSharedInformerFactory returns client-go's factory of informers on
// unstructured objects, with Skiff's cache behind each.
func NewDynamicSharedInformerFactory(config *rest.Config, opts Options) (dynamicinformer.DynamicSharedInformerFactory, error) {
	return newResourceFactory(config, &unstructured.Unstructured{}, opts)
}

// NewMetadataSharedInformerFactory returns client-go's factory of informers on the
// objects' metadata alone, with Skiff's cache behind each.
func NewMetadataSharedInformerFactory(config *rest.Config, opts Options) (metadatainformer.SharedInformerFactory, error) {
	return newResourceFactory(config, &metav1.PartialObjectMetadata{}, opts)
}

// resourceFactory shares one informer for each resource, all with one Go type.
type resourceFactory struct {
	source  source
	example runtime.Object
	running sync.WaitGroup

	mu           sync.Mutex // guards the rest
	all, started map[schema.GroupVersionResource]cache.SharedIndexInformer
	shutDown     bool
}

func newResourceFactory(config *rest.Config, example runtime.Object, opts Options) (dynamicinformer.DynamicSharedInformerFactory, error) {
	s, err := newSource(config, example, opts)
	if err != nil {
		return nil, fmt.Errorf("create the informer factory: %w", err)
	}
	return &resourceFactory{source: s, example: example, all: map[schema.GroupVersionResource]cache.SharedIndexInformer{}}, nil
}

func (f *resourceFactory) ForResource(resource schema.GroupVersionResource) informers.GenericInformer {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.all[resource] == nil {
		f.all[resource] = f.source.newInformer(resource, f.example, true)
	}
	return genericInformer{f.all[resource], resource.GroupResource()}
}

func (f *resourceFactory) Start(stop <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.shutDown {
		return
	}
	for resource, inf := range f.all {
		if f.started[resource] == nil {
			f.running.Go(func() { inf.Run(stop) })
		}
	}
	f.started = maps.Clone(f.all)
}

func (f *resourceFactory) WaitForCacheSync(stop <-chan struct{}) map[schema.GroupVersionResource]bool {
	f.mu.Lock()
	started := f.started // replaced, never changed
	f.mu.Unlock()
	synced := map[schema.GroupVersionResource]bool{}
	for resource, inf := range started {
		synced[resource] = cache.WaitFor(wait.ContextForChannel(stop), "", inf.HasSyncedChecker())
	}
	return synced
}

func (f *resourceFactory) Shutdown() {
	f.mu.Lock()
	f.shutDown = true
	f.mu.Unlock()
	f.running.Wait()
}

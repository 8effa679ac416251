package controllerruntime

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubeskiff/skiff/contrib/clientgo/informer"
)

// kindCache holds one kind: a scope for each namespace of its selection.
type kindCache struct {
	cache       *skiffCache
	resource    schema.GroupResource
	namespaced  bool
	scopes      scopes
	byNamespace map[string]*scope // has the keys of a selection
	informer    cache.Informer    // covers all the scopes

	life context.Context
	end  context.CancelCauseFunc
	mu   sync.Mutex // keeps a scope from starting once life has ended
}

func newKindCache(c *skiffCache, k kind) (*kindCache, error) {
	prototype, err := c.prototype(k)
	if err != nil {
		return nil, err
	}
	prototype.GetObjectKind().SetGroupVersionKind(k.GroupVersionKind)
	mapping, err := c.options.Mapper.RESTMapping(k.GroupKind(), k.Version)
	if err != nil {
		return nil, err
	}
	kc := &kindCache{
		cache: c, resource: mapping.Resource.GroupResource(), namespaced: mapping.Scope.Name() == meta.RESTScopeNameNamespace,
		byNamespace: map[string]*scope{},
	}
	kc.life, kc.end = context.WithCancelCause(klog.NewContext(context.Background(), log.Log.WithName("skiff")))

	selection := c.options.selectionFor(k.GroupVersionKind, kc.namespaced)
	opts := informer.Options{Resource: mapping.Resource, Object: prototype, ClusterScoped: !kc.namespaced}
	if c.viewBytes >= 0 {
		opts.ViewBytes = max(c.viewBytes/int64(len(selection)), 1)
	}
	for namespace, config := range selection {
		opts.Namespace = namespace
		s := newScope(kc, opts, config)
		kc.scopes, kc.byNamespace[namespace] = append(kc.scopes, s), s
	}
	if len(kc.scopes) == 1 {
		kc.informer = kc.scopes[0].Informer // a SharedIndexInformer, as operators assert
	} else {
		kc.informer = &multiInformer{scopes: kc.scopes, synced: allSynced(kc.life, kc.scopes)}
	}
	return kc, nil
}

// scopeOf returns the scope that covers a namespace.
func (kc *kindCache) scopeOf(namespace string) (*scope, error) {
	if s := kc.byNamespace[namespace]; s != nil {
		return s, nil
	}
	if s := kc.byNamespace[cache.AllNamespaces]; s != nil {
		return s, nil
	}
	return nil, fmt.Errorf("read %s in namespace %q: unknown namespace for the cache; add it to DefaultNamespaces or ByObject",
		kc.resource, namespace)
}

// run starts a scope's informer. After stop, that only marks it as stopped.
func (kc *kindCache) run(s *scope) {
	kc.mu.Lock()
	defer kc.mu.Unlock()
	if kc.life.Err() != nil {
		s.RunWithContext(kc.life)
		return
	}
	kc.cache.running.Go(func() { s.RunWithContext(kc.life) })
}

func (kc *kindCache) stop(cause error) {
	kc.mu.Lock()
	defer kc.mu.Unlock()
	kc.end(cause)
}

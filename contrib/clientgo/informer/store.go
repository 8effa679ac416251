package informer

import (
	"errors"
	"strings"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/labels"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/cache/store"
	"github.com/kubeskiff/skiff/listers"
)

// indexer is an informer's [toolscache.Indexer]. It is empty until the informer
// has synced.
type indexer struct {
	informer *Informer
	indexes  atomic.Pointer[map[string]index] // replaced, never changed
}

// store returns nil until the informer has synced.
func (ix *indexer) store() *store.Store {
	if c := ix.informer.complete.Load(); c != nil {
		return c.Store
	}
	return nil
}

func (ix *indexer) inNamespace(namespace string) []*store.Entry {
	if s := ix.store(); s != nil {
		return s.Select(namespace, nil)
	}
	return nil
}

func (ix *indexer) views(entries []*store.Entry) []any {
	s, objects := ix.store(), make([]any, len(entries))
	for i, e := range entries {
		objects[i] = s.Object(e, store.Shared|store.Scan)
	}
	return objects
}

func keyOf(e *store.Entry) string { return toolscache.NewObjectName(e.Namespace, e.Name).String() }

func keysOf(entries []*store.Entry) []string {
	keys := make([]string, len(entries))
	for i, e := range entries {
		keys[i] = keyOf(e)
	}
	return keys
}

func (ix *indexer) List() []any        { return ix.views(ix.inNamespace("")) }
func (ix *indexer) ListKeys() []string { return keysOf(ix.inNamespace("")) }

func (ix *indexer) Get(obj any) (item any, exists bool, _ error) {
	key, err := toolscache.DeletionHandlingMetaNamespaceKeyFunc(obj)
	if err != nil {
		return nil, false, toolscache.KeyError{Obj: obj, Err: err}
	}
	return ix.GetByKey(key)
}

func (ix *indexer) GetByKey(key string) (item any, exists bool, _ error) {
	s := ix.store()
	if s == nil {
		return nil, false, nil
	}
	namespace, name, namespaced := strings.Cut(key, "/")
	if !namespaced || namespace == "" {
		namespace, name = "", key
	}
	e, err := s.Get(namespace, name)
	if e == nil || err != nil {
		return nil, false, err
	}
	return s.Object(e, store.Shared), true, nil
}

func (ix *indexer) LastStoreSyncResourceVersion() string {
	return ix.informer.LastSyncResourceVersion()
}

var errReadOnly = errors.New("only the server changes Skiff's cache; to lay your own writes over it, use client-go's MutationCache")

func (ix *indexer) readOnly() error { return ix.informer.explain("write to the store of", errReadOnly) }

func (ix *indexer) Add(any) error               { return ix.readOnly() }
func (ix *indexer) Update(any) error            { return ix.readOnly() }
func (ix *indexer) Delete(any) error            { return ix.readOnly() }
func (ix *indexer) Replace([]any, string) error { return ix.readOnly() }
func (ix *indexer) Bookmark(string)             { utilruntime.HandleError(ix.readOnly()) }

// Resync does nothing, as on the store of client-go's informers.
func (ix *indexer) Resync() error { return nil }

// List returns the shared objects whose labels match, in a namespace or, if that
// is "", in all. The indexer of an [Informer] decodes no others, whereas client-go's
// listers take every object and then match. With any other indexer, List does that.
func List[T typed.Object](from toolscache.Indexer, namespace string, selector labels.Selector) (objects []T, err error) {
	ix, ours := from.(*indexer)
	if !ours {
		err = toolscache.ListAllByNamespace(from, namespace, selector, func(obj any) { objects = append(objects, obj.(T)) })
		return objects, err
	}
	s := ix.store()
	if s == nil || labels.MatchesNothing(selector) {
		return nil, nil
	}
	var lister listers.Lister[T]
	store.Bind(&lister, s)
	objects = lister.Namespace(namespace).View().List(selector)
	if len(objects) == 0 {
		return nil, nil // as client-go does
	}
	return objects, nil
}

// Lister returns Skiff's own lister, which can also give copies. It reports false
// until the informer has synced.
func (inf *Informer) Lister() (lister listers.Lister[typed.Object], synced bool) {
	s := inf.indexer.store()
	store.Bind(&lister, s)
	return lister, s != nil
}

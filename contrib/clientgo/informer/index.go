package informer

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	toolscache "k8s.io/client-go/tools/cache"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/cache/store"
	"github.com/kubeskiff/skiff/internal/codec"
)

// index is one named index. That of namespaces needs no entries of its own, since
// the store is arranged by namespace.
type index struct {
	valuesOf toolscache.IndexFunc
	entries  *store.Index[string] // nil until the informer is running
}

// AddIndexers adds indexes, which cover the objects that are there already.
func (inf *Informer) AddIndexers(indexers toolscache.Indexers) error {
	inf.mu.Lock()
	defer inf.mu.Unlock()
	if inf.stopped {
		return fmt.Errorf("indexer was not added because %w", errStopped)
	}
	if taken := sets.KeySet(*inf.indexer.indexes.Load()).Intersection(sets.KeySet(indexers)); len(taken) > 0 {
		return fmt.Errorf("indexer conflict: %v", taken) // client-go's words, which callers match
	}
	inf.indexer.build(indexers)
	return nil
}

// build records indexers, and fills them if the informer is running. It needs the
// informer's lock.
func (ix *indexer) build(indexers toolscache.Indexers) {
	indexes := maps.Clone(*ix.indexes.Load())
	for name, valuesOf := range indexers {
		built := index{valuesOf: valuesOf}
		if c := ix.informer.cache; c != nil && name != toolscache.NamespaceIndex {
			built.entries = store.NewIndex(c.Store, func(obj codec.Object) []string {
				values, err := valuesOf(obj)
				if err != nil { // client-go panics too: the index would be wrong
					panic(fmt.Errorf("index %s under %q: %w", toolscache.MetaObjectToName(obj), name, err))
				}
				return values
			})
		}
		indexes[name] = built
	}
	ix.indexes.Store(&indexes)
}

func (ix *indexer) AddIndexers(indexers toolscache.Indexers) error {
	return ix.informer.AddIndexers(indexers)
}

func (ix *indexer) GetIndexers() toolscache.Indexers {
	indexers := toolscache.Indexers{}
	for name, index := range *ix.indexes.Load() {
		indexers[name] = index.valuesOf
	}
	return indexers
}

func (ix *indexer) named(name string) (index, error) {
	found, ok := (*ix.indexes.Load())[name]
	if !ok {
		return found, errors.New("Index with name " + name + " does not exist") // in client-go's words
	}
	return found, nil
}

// under returns the entries that an index has under a value.
func (ix *indexer) under(name, value string) ([]*store.Entry, error) {
	synced := ix.store() != nil // read first, since the indexes are built by then
	index, err := ix.named(name)
	switch {
	case err != nil || !synced:
		return nil, err
	case name == toolscache.NamespaceIndex:
		entries := ix.inNamespace(value)
		if len(entries) > 0 && entries[0].Namespace != value { // to the store, "" means all
			return nil, nil
		}
		return entries, nil
	}
	return index.entries.Select("", value), nil
}

func (ix *indexer) ByIndex(name, value string) ([]any, error) {
	entries, err := ix.under(name, value)
	if err != nil {
		return nil, err
	}
	return ix.views(entries), nil
}

func (ix *indexer) IndexKeys(name, value string) ([]string, error) {
	entries, err := ix.under(name, value)
	if err != nil {
		return nil, err
	}
	keys := keysOf(entries)
	slices.Sort(keys)
	return keys, nil
}

func (ix *indexer) Index(name string, obj any) ([]any, error) {
	index, err := ix.named(name)
	if err != nil {
		return nil, err
	}
	values, err := index.valuesOf(obj)
	if err != nil {
		return nil, err
	}
	if len(values) == 1 {
		return ix.ByIndex(name, values[0])
	}
	union := map[types.NamespacedName]*store.Entry{}
	for _, value := range values {
		entries, _ := ix.under(name, value) // an index is never removed
		for _, e := range entries {
			union[e.Key()] = e
		}
	}
	return ix.views(slices.Collect(maps.Values(union))), nil
}

func (ix *indexer) ListIndexFuncValues(name string) []string {
	synced := ix.store() != nil
	index, err := ix.named(name)
	switch {
	case err != nil || !synced:
		return []string{}
	case name == toolscache.NamespaceIndex:
		namespaces := sets.New[string]()
		for _, e := range ix.inNamespace("") {
			namespaces.Insert(e.Namespace)
		}
		return namespaces.UnsortedList()
	}
	return index.entries.Keys()
}

// ByIndex yields the objects that an index has under a value, and decodes each only
// when it is reached. Unless they are shared, they are the caller's own copies.
func (inf *Informer) ByIndex(name, value string, shared bool) (iter.Seq[typed.Object], error) {
	entries, err := inf.indexer.under(name, value)
	access := store.Scan
	if shared {
		access |= store.Shared
	}
	return func(yield func(typed.Object) bool) {
		for _, e := range entries {
			if !yield(inf.indexer.store().Object(e, access)) {
				return
			}
		}
	}, err
}

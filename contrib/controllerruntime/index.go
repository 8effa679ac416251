package controllerruntime

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/fields"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubeskiff/skiff/listers"
)

// Field indexes have the stock cache's names and values, which AddIndexers
// lets a program see. An object is filed under its namespace and under all.

func fieldIndexName(field string) string { return "field:" + field }

func fieldIndexValue(namespace, value string) string {
	return cmp.Or(namespace, "__all_namespaces") + "/" + value
}

func fieldIndexFunc(valuesOf client.IndexerFunc) toolscache.IndexFunc {
	return func(cached any) (filed []string, _ error) {
		obj := cached.(client.Object)
		for _, value := range valuesOf(obj) {
			filed = append(filed, fieldIndexValue("", value))
			if namespace := obj.GetNamespace(); namespace != "" {
				filed = append(filed, fieldIndexValue(namespace, value))
			}
		}
		return filed, nil
	}
}

// index is one named index of a scope. Those that are added together share a
// Skiff index, so that building them decodes each object once.
type index struct {
	name     string
	valuesOf toolscache.IndexFunc
	shared   listers.Index[client.Object, indexKey]
}

type indexKey struct{ name, value string }

func (s *scope) addIndexes(indexers toolscache.Indexers) {
	if len(indexers) == 0 {
		return
	}
	indexers = maps.Clone(indexers)
	shared := listers.NewIndex(s.lister, func(obj client.Object) (keys []indexKey) {
		for name, valuesOf := range indexers {
			for _, value := range (index{name: name, valuesOf: valuesOf}).values(obj) {
				keys = append(keys, indexKey{name, value})
			}
		}
		return keys
	})
	for name, valuesOf := range indexers {
		s.indexes.Store(name, index{name, valuesOf, shared})
	}
}

// values panics on an error, as client-go does: the index would be wrong.
func (ix index) values(obj client.Object) []string {
	values, err := ix.valuesOf(obj)
	if err != nil {
		panic(fmt.Errorf("index %s under %q: %w", client.ObjectKeyFromObject(obj), ix.name, err))
	}
	return values
}

// byFields yields the objects that meet every requirement. It looks up the
// first, and checks what it finds against the others.
func (s *scope) byFields(namespace string, requirements fields.Requirements, shared bool) (iter.Seq[client.Object], error) {
	indexes, values := make([]index, len(requirements)), make([]string, len(requirements))
	for i, r := range requirements {
		ix, ok := s.indexes.Load(fieldIndexName(r.Field))
		if !ok {
			return nil, fmt.Errorf("index with name %s does not exist; add it with IndexField", fieldIndexName(r.Field))
		}
		indexes[i], values[i] = ix.(index), fieldIndexValue(namespace, r.Value)
	}
	first := indexes[0].shared
	if shared {
		first = first.View()
	}
	return filter(first.All(indexKey{indexes[0].name, values[0]}), func(obj client.Object) bool {
		for i := 1; i < len(indexes); i++ {
			if !slices.Contains(indexes[i].values(obj), values[i]) {
				return false
			}
		}
		return true
	}), nil
}

func filter(objects iter.Seq[client.Object], keep func(client.Object) bool) iter.Seq[client.Object] {
	return func(yield func(client.Object) bool) {
		objects(func(obj client.Object) bool { return !keep(obj) || yield(obj) })
	}
}

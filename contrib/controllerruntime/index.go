package controllerruntime

import (
	"cmp"
	"fmt"
	"iter"
	"slices"

	"k8s.io/apimachinery/pkg/fields"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubeskiff/skiff/clientset/typed"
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

// byFields yields the objects that meet every requirement. It looks up the
// first, and checks what it finds against the others.
func (s *scope) byFields(namespace string, requirements fields.Requirements, shared bool) (iter.Seq[typed.Object], error) {
	first, others := requirements[0], requirements[1:]
	objects, err := s.ByIndex(fieldIndexName(first.Field), fieldIndexValue(namespace, first.Value), shared)
	if err != nil {
		return nil, err
	}
	indexers := s.GetIndexer().GetIndexers()
	for _, r := range others {
		if indexers[fieldIndexName(r.Field)] == nil {
			return nil, fmt.Errorf("index with name %s does not exist", fieldIndexName(r.Field))
		}
	}
	return filter(objects, func(obj typed.Object) bool {
		for _, r := range others {
			values, _ := indexers[fieldIndexName(r.Field)](obj) // it did not fail when it indexed the object
			if !slices.Contains(values, fieldIndexValue(namespace, r.Value)) {
				return false
			}
		}
		return true
	}), nil
}

func filter(objects iter.Seq[typed.Object], keep func(typed.Object) bool) iter.Seq[typed.Object] {
	return func(yield func(typed.Object) bool) {
		objects(func(obj typed.Object) bool { return !keep(obj) || yield(obj) })
	}
}

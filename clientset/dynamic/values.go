package dynamic

import (
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// at returns the value at a path, or zero if there is none of that type.
func at[T any](value any, path ...string) T {
	for _, name := range path {
		members, _ := value.(map[string]any)
		value = members[name]
	}
	typed, _ := value.(T)
	return typed
}

func remove(members map[string]any, names ...string) {
	for _, name := range names {
		delete(members, name)
	}
}

// removeWithin removes keys from a member, and the member if that empties it.
func removeWithin(members map[string]any, name string, keys ...string) {
	inner := at[map[string]any](members, name)
	remove(inner, keys...)
	if len(inner) == 0 {
		delete(members, name)
	}
}

// removeItems removes items from a member that is a list, and the member if that empties it.
func removeItems(members map[string]any, name string, unwanted func(any) bool) {
	if items := slices.DeleteFunc(at[[]any](members, name), unwanted); len(items) > 0 {
		members[name] = items
	} else {
		delete(members, name)
	}
}

// kindOf returns an object's kind with its group, as in "Deployment.apps".
func kindOf(obj *unstructured.Unstructured) string {
	return obj.GroupVersionKind().GroupKind().String()
}

func groupKindOf(apiVersion, kind string) schema.GroupKind {
	return schema.FromAPIVersionAndKind(apiVersion, kind).GroupKind()
}

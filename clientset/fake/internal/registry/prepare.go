package registry

import (
	"encoding/base64"
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeskiff/skiff/clientset/fake/internal/kinds"
)

// prepareCreate discards what a client may not set on a new object, and sets
// what the server owns.
func prepareCreate(kind *kinds.Kind, obj *Object) {
	if kind.Has("status") && kind.Resource() != nodes {
		delete(obj.Object, "status")
	}
	switch kind.Resource().String() {
	case "pods", "persistentvolumes", "persistentvolumeclaims":
		set(obj, "Pending", "status", "phase")
	case "namespaces":
		activate(obj)
	}
	canonicalize(kind, obj)
}

// activate gives a namespace the phase and the finalizer of a new one.
func activate(namespace *Object) {
	set(namespace, string(corev1.NamespaceActive), "status", "phase")
	finalizers, _ := get(namespace, "spec", "finalizers").([]any)
	if own := any(string(corev1.FinalizerKubernetes)); !slices.Contains(finalizers, own) {
		set(namespace, append(finalizers, own), "spec", "finalizers")
	}
}

// canonicalize makes the changes that a server makes on every write.
func canonicalize(kind *kinds.Kind, obj *Object) {
	switch kind.Resource() {
	case namespaces:
		set(obj, obj.GetName(), "metadata", "labels", corev1.LabelMetadataName)
	case secrets:
		plain, _, _ := unstructured.NestedStringMap(obj.Object, "stringData")
		for key, value := range plain {
			set(obj, base64.StdEncoding.EncodeToString([]byte(value)), "data", key)
		}
		delete(obj.Object, "stringData")
	}
}

// ignoredFields lists what a write to the target can neither change nor own.
func ignoredFields(t Target) [][]string {
	switch resource := t.Kind.Storage(); {
	case t.Subresource == "" && t.Kind.Has("status"), t.Subresource == "finalize":
		return [][]string{{"status"}}
	case t.Subresource != "status":
		return nil
	case t.Kind.StatusOnly:
		return [][]string{{"spec"}, {"metadata"}}
	case resource == deployments:
		return [][]string{{"spec"}, {"metadata", "labels"}}
	case resource == pods:
		return [][]string{{"spec"}, {"metadata", "ownerReferences"}}
	}
	return [][]string{{"spec"}}
}

// prepareUpdate returns the object that results when a client sends wanted to
// the target. It may change wanted, but not old.
func prepareUpdate(t Target, old, wanted *Object) *Object {
	only := func(path ...string) *Object {
		obj := old.DeepCopy()
		obj.SetManagedFields(wanted.GetManagedFields())
		set(obj, get(wanted, path...), path...)
		return obj
	}
	switch t.Subresource {
	case "approval":
		return only("status", "conditions")
	case "ephemeralcontainers":
		return only("spec", "ephemeralContainers")
	case "resize":
		return resize(only("spec", "resources"), wanted)
	case "status":
		if t.Kind.StatusOnly {
			return only("status")
		}
	}
	for _, path := range ignoredFields(t) {
		set(wanted, get(old, path...), path...)
	}
	if t.Kind.Resource() == namespaces && t.Subresource != "finalize" {
		set(wanted, get(old, "spec"), "spec")
	}
	canonicalize(t.Kind, wanted)
	return wanted
}

// resize gives pod's containers the resources of their namesakes in wanted.
func resize(pod, wanted *Object) *Object {
	for _, list := range []string{"containers", "initContainers"} {
		for _, container := range items(pod, "spec", list) {
			for _, resized := range items(wanted, "spec", list) {
				if container["name"] == resized["name"] {
					container["resources"], container["resizePolicy"] = resized["resources"], resized["resizePolicy"]
				}
			}
		}
	}
	return pod
}

// newGeneration reports whether the change from old to obj counts as one of intent.
func newGeneration(kind *kinds.Kind, old, obj *Object) bool {
	intent := func(obj *Object) map[string]any {
		content := maps.Clone(obj.Object)
		delete(content, "metadata")
		if kind.Has("status") {
			delete(content, "status")
		}
		switch kind.Storage().String() {
		case "deployments.apps":
			content["metadata"] = obj.GetAnnotations()
		case "endpointslices.discovery.k8s.io":
			content["metadata"] = obj.GetLabels()
		}
		return content
	}
	return kind.Generation && !reflect.DeepEqual(intent(old), intent(obj))
}

// get returns the value at a path, or nil.
func get(obj *Object, path ...string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(obj.Object, path...)
	return value
}

// items returns the objects in the list at a path.
func items(obj *Object, path ...string) (objects []map[string]any) {
	list, _ := get(obj, path...).([]any)
	for _, item := range list {
		if object, ok := item.(map[string]any); ok {
			objects = append(objects, object)
		}
	}
	return objects
}

// set puts a copy of value at a path, in place of whatever is in the way.
// A nil value removes the field.
func set(obj *Object, value any, path ...string) {
	if value == nil {
		unstructured.RemoveNestedField(obj.Object, path...)
	} else if unstructured.SetNestedField(obj.Object, value, path...) != nil {
		last := len(path) - 1
		set(obj, map[string]any{path[last]: value}, path[:last]...)
	}
}

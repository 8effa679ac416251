package kinds

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kjson "sigs.k8s.io/json"

	"github.com/kubeskiff/skiff/clientset/fake/internal/openapi"
)

// Decode reads a JSON object in the form in which the server stores it, so
// that equal objects compare equal. It drops fields that the kind lacks and
// returns an error for each, and for each duplicate, in unknown.
func (k *Kind) Decode(data []byte) (obj *unstructured.Unstructured, unknown []error, err error) {
	decode := k.decodeBuiltin
	if k.Custom() {
		decode = k.decodeCustom
	}
	content, unknown, err := decode(data)
	if err != nil {
		return nil, nil, err
	}
	obj = &unstructured.Unstructured{Object: content}
	if version := obj.GetAPIVersion(); version != "" && version != k.GroupVersion().String() {
		return nil, nil, fmt.Errorf("its apiVersion is %s, not %s", version, k.GroupVersion())
	}
	if kind := obj.GetKind(); kind != "" && kind != k.Kind {
		return nil, nil, fmt.Errorf("its kind is %s, not %s", kind, k.Kind)
	}
	obj.SetGroupVersionKind(k.GroupVersionKind)
	return obj, unknown, nil
}

// Normalize is Decode for a value in memory, which it leaves unchanged.
func (k *Kind) Normalize(value any) (*unstructured.Unstructured, error) {
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	obj, _, err := k.Decode(data)
	return obj, err
}

// Default returns obj with the defaults of the kind's CRD. The result may be obj
// itself, or share parts with it.
func (k *Kind) Default(obj *unstructured.Unstructured) *unstructured.Unstructured {
	if !k.Custom() {
		return obj
	}
	content, _ := openapi.Default(obj.Object, k.schema)
	return &unstructured.Unstructured{Object: content}
}

// Empty returns the object with which a new one is compared to find its owners' fields.
func (k *Kind) Empty() *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	if !k.Custom() {
		// The zero value of an API type always converts.
		obj.Object, _ = runtime.DefaultUnstructuredConverter.ToUnstructured(k.New())
	}
	obj.SetGroupVersionKind(k.GroupVersionKind)
	return obj
}

func (k *Kind) decodeBuiltin(data []byte) (map[string]any, []error, error) {
	value := k.New()
	unknown, err := kjson.UnmarshalStrict(data, value)
	if err != nil {
		return nil, nil, err
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(value)
	return content, unknown, err
}

func (k *Kind) decodeCustom(data []byte) (map[string]any, []error, error) {
	var content map[string]any
	duplicates, err := kjson.UnmarshalStrict(data, &content)
	if err != nil {
		return nil, nil, err
	}
	head, err := json.Marshal(map[string]any{
		"apiVersion": content["apiVersion"], "kind": content["kind"], "metadata": content["metadata"],
	})
	if err != nil {
		return nil, nil, err
	}
	var meta metav1.PartialObjectMetadata
	unknown, err := kjson.UnmarshalStrict(head, &meta)
	if err != nil {
		return nil, nil, err
	}
	if meta.APIVersion == "" || meta.Kind == "" {
		return nil, nil, errors.New("a custom object needs an apiVersion and a kind")
	}
	content["metadata"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(&meta.ObjectMeta)
	return content, append(append(duplicates, unknown...), openapi.Prune(content, k.schema)...), err
}

// eventFields pairs the fields of a core Event with their names in events.k8s.io.
var eventFields = [][2]string{
	{"involvedObject", "regarding"},
	{"message", "note"},
	{"reportingComponent", "reportingController"},
	{"source", "deprecatedSource"},
	{"firstTimestamp", "deprecatedFirstTimestamp"},
	{"lastTimestamp", "deprecatedLastTimestamp"},
	{"count", "deprecatedCount"},
}

// Convert returns a stored object in this kind's version. The result may be
// obj itself, or share parts with it.
func (k *Kind) Convert(obj *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	from := obj.GroupVersionKind()
	if from == k.GroupVersionKind {
		return obj, nil
	}
	isEvent := k.Storage() == corev1.Resource("events")
	switch {
	case k.Custom() && !k.relabels:
		return nil, apierrors.NewBadRequest(fmt.Sprintf("%s %q needs a conversion webhook to get from %s to %s; give the in-memory server your hooks with Admit, or use package testcluster",
			k.Kind, obj.GetName(), from.GroupVersion(), k.GroupVersion()))
	case !k.relabels && !isEvent:
		return nil, Unsupported("cannot convert %s %q from %s to %s", k.Kind, obj.GetName(), from.GroupVersion(), k.GroupVersion())
	}
	converted := &unstructured.Unstructured{Object: maps.Clone(obj.Object)}
	converted.SetGroupVersionKind(k.GroupVersionKind)
	if isEvent {
		// Give each field both its names; Normalize keeps the right one.
		for _, names := range eventFields {
			for i, name := range names {
				if value, ok := obj.Object[name]; ok {
					converted.Object[names[1-i]] = value
				}
			}
		}
	}
	return k.Normalize(converted.Object)
}

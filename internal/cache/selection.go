package cache

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/verbs"
	"github.com/kubeskiff/skiff/rest"
)

// Selection says which objects belong in a cache.
type Selection struct {
	// Namespaces is sorted once the cache has started. None means all.
	Namespaces                   []string
	LabelSelector, FieldSelector string
	Shard                        Shard

	labels labels.Selector
	fields fields.Requirements
}

// check parses the selection, and completes it from the endpoint.
func (s *Selection) check(e *verbs.Endpoint) (err error) {
	s.Namespaces = slices.Compact(slices.Sorted(slices.Values(s.Namespaces)))
	switch {
	case e.Namespace != "" && len(s.Namespaces) > 0 && !slices.Equal(s.Namespaces, []string{e.Namespace}):
		return errors.New(`Options.Namespaces needs a client for all namespaces, such as Pods("")`)
	case e.Namespace != "":
		s.Namespaces = []string{e.Namespace}
	case slices.Equal(s.Namespaces, []string{metav1.NamespaceAll}):
		s.Namespaces = nil
	case slices.Contains(s.Namespaces, metav1.NamespaceAll):
		return errors.New("Options.Namespaces holds an empty name beside others")
	}
	if s.labels, err = labels.Parse(s.LabelSelector); err != nil {
		return fmt.Errorf("Options.LabelSelector: %w", err)
	}
	selector, err := fields.ParseSelector(s.FieldSelector)
	if err != nil {
		return fmt.Errorf("Options.FieldSelector: %w", err)
	}
	s.fields = selector.Requirements()
	return s.Shard.check(e.Resource.Namespaced)
}

func (s *Selection) listOptions() rest.ListOptions {
	return rest.ListOptions{LabelSelector: s.LabelSelector, FieldSelector: s.FieldSelector, ShardSelector: s.Shard.selector()}
}

// revocable reports whether an object can leave the selection and come back.
func (s *Selection) revocable() bool {
	return !s.labels.Empty() || len(s.fields) > 0 || s.Shard.Count > 1 && s.Shard.By == ByOwner
}

// membership is an object's place in a selection, as far as the client can tell.
type membership int

const (
	outside membership = iota
	undecided
	inside
)

// A fieldReader returns the value of a selectable field, if it is known.
type fieldReader func(path string) (value string, known bool)

func (s *Selection) placeOf(obj metav1.Object, field fieldReader) membership {
	id := codec.Identity{Namespace: obj.GetNamespace(), Name: obj.GetName(), UID: obj.GetUID()}
	var owner *codec.Owner
	if ref := metav1.GetControllerOfNoCopy(obj); ref != nil {
		owner = &codec.Owner{UID: ref.UID}
	}
	if !s.labels.Matches(labels.Set(obj.GetLabels())) || !s.Shard.contains(id, owner) {
		return outside
	}
	return s.placeByFields(id, field)
}

// placeWithoutMetadata is placeOf for an object whose labels and owner are not known.
func (s *Selection) placeWithoutMetadata(id codec.Identity, field fieldReader) membership {
	place := s.placeByFields(id, field)
	switch sharded := s.Shard.Count > 1; {
	case sharded && (s.Shard.By == ByOwner || id.UID == ""):
		return min(place, undecided)
	case !s.Shard.contains(id, nil):
		return outside
	case !s.labels.Empty():
		return min(place, undecided)
	}
	return place
}

func (s *Selection) placeByFields(id codec.Identity, field fieldReader) membership {
	place := inside
	for _, term := range s.fields {
		var value string
		known := true
		switch term.Field {
		case metav1.ObjectNameField:
			value, known = id.Name, id.Name != ""
		case "metadata.namespace":
			value = id.Namespace
		default:
			value, known = field(term.Field)
		}
		if !known {
			place = undecided
		} else if (value == term.Value) == (term.Operator == selection.NotEquals) {
			return outside
		}
	}
	return place
}

func noFields(string) (string, bool) { return "", false }

// textFields reads the fields of obj that hold text. A server takes those from the
// same path, while it derives some of the others.
func textFields(obj metav1.Object) fieldReader {
	return func(path string) (string, bool) {
		if u, ok := obj.(*unstructured.Unstructured); ok {
			text, found, _ := unstructured.NestedString(u.Object, strings.Split(path, ".")...)
			return text, found
		}
		value := reflect.ValueOf(obj)
		for name := range strings.SplitSeq(path, ".") {
			value = fieldByJSONName(reflect.Indirect(value), name)
		}
		if value.Kind() != reflect.String {
			return "", false
		}
		return value.String(), true
	}
}

func fieldByJSONName(value reflect.Value, name string) reflect.Value {
	if value.Kind() == reflect.Struct {
		for field, member := range value.Fields() {
			if tagged, _, _ := strings.Cut(field.Tag.Get("json"), ","); tagged == name {
				return member
			}
		}
	}
	return reflect.Value{}
}

package prune

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeskiff/skiff/internal/codec"
)

// Body is what an apply sends.
type Body struct {
	// JSON is compact, and the same for equal objects.
	JSON []byte
	// zeros holds the paths of the implicit zeros: the fields that are sent
	// although their Go value is zero, and that the caller has not named.
	zeros paths
	// empties holds the paths of the empty lists and maps that a create would leave out.
	empties paths
}

// Of returns the body for the struct that obj points to. The fields at the paths
// in zero are written even if the rule leaves them out. Unless only is nil,
// nothing else is written but the fields at its paths and the object's identity.
func Of(obj any, rule Rule, zero, only []string) (body Body, err error) {
	var (
		v    = reflect.ValueOf(obj)
		root = planFor(v.Type())
		m    marks
	)
	_, isMap := obj.(*unstructured.Unstructured)
	if isMap {
		root, zero = planFor(reflect.TypeFor[any]()), nil
	}
	m.zero, err = parsePaths(root, "Zero", zero)
	if err != nil {
		return Body{}, err
	}
	m.only, err = parsePaths(root, "Only", only)
	if err != nil {
		return Body{}, err
	}

	if isMap {
		body.JSON, err = codec.MarshalJSON(obj) // it holds only what was set
	} else {
		body, err = encode(root, v, rule, m.orNil())
	}
	if err != nil || only == nil {
		return body, err
	}

	for i, path := range m.only {
		if isMap && pick(body.JSON, paths{path}, nil, "") == nil { // there is no type to show a misspelling
			return Body{}, fmt.Errorf("the path %q in ApplyOptions.Only: the object has nothing there", only[i])
		}
	}
	kept := slices.Concat(m.only, m.zero, identity)
	body.JSON = pick(body.JSON, kept, v.Type(), "")
	body.zeros = slices.DeleteFunc(body.zeros, func(zero []string) bool { return !kept.cover(zero) })
	body.empties = nil // their indexes may have changed
	return body, nil
}

// Whole returns obj as a create or an update sends it.
func Whole(obj any) ([]byte, error) {
	body, err := Of(obj, plain, nil, nil)
	return body.JSON, err
}

// Tidy returns obj as a person would write it in a manifest.
func Tidy(obj any) ([]byte, error) {
	body, err := Of(obj, tidy, nil, nil)
	return body.JSON, err
}

// identity says which object is meant, and on which conditions.
var identity = paths{
	{"apiVersion"}, {"kind"}, {"metadata", "name"}, {"metadata", "namespace"}, {"metadata", "uid"}, {"metadata", "resourceVersion"},
}

// HasZeros reports whether the body has an implicit zero: a field that is sent
// only because its Go type cannot leave it out.
func (b Body) HasZeros() bool { return len(b.zeros) > 0 }

// IsZero reports whether the value at a path is an implicit zero, or part of one.
func (b Body) IsZero(path []string) bool { return b.zeros.cover(path) }

// Empties returns the paths of the empty lists and maps that a create would leave out.
func (b Body) Empties() [][]string { return b.empties }

// MetadataOnly returns the body without its implicit zeros, if it has some and
// they are all that it has beside its kind and metadata. Otherwise it returns nil.
func (b Body) MetadataOnly() []byte {
	if !slices.ContainsFunc(b.zeros, func(zero []string) bool { return len(zero) == 1 }) {
		return nil
	}
	for name := range codec.Names(b.JSON) {
		if name != "apiVersion" && name != "kind" && name != "metadata" && !b.IsZero([]string{name}) {
			return nil
		}
	}
	members := codec.Members(b.JSON)
	maps.DeleteFunc(members, func(name string, _ codec.Raw) bool { return b.IsZero([]string{name}) })
	return codec.JoinMembers(members)
}

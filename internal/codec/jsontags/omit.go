package jsontags

import (
	"reflect"
	"slices"
	"strings"
)

// Omits reports whether the options of a field's tag leave a value out.
//
// In a [Sparse] object, the structs of Kubernetes have omitzero in place of
// omitempty: a zero struct is left out, and an empty list or map is kept.
func (f *Field) Omits(v reflect.Value, sparse bool) bool {
	switch {
	case f.OmitZero && f.isZero(v):
		return true
	case !f.OmitEmpty:
		return false
	case sparse && f.Upstream:
		return v.IsZero()
	}
	switch v.Kind() {
	case reflect.Struct:
		return false
	case reflect.Slice, reflect.Map, reflect.Array:
		return v.Len() == 0
	}
	return v.IsZero()
}

type zeroer interface{ IsZero() bool }

func (f *Field) isZero(v reflect.Value) bool {
	if !f.ownZero {
		return v.IsZero()
	}
	for v.Kind() == reflect.Pointer && !v.IsNil() {
		v = v.Elem()
	}
	return v.Kind() == reflect.Pointer || PointerTo(v).(zeroer).IsZero()
}

// isUpstream reports whether a struct's field is one of Kubernetes' own. That
// leaves out managedFields, where an empty list tells a server to forget them.
func isUpstream(owner reflect.Type, f reflect.StructField) bool {
	path := owner.PkgPath()
	return strings.HasPrefix(path, "k8s.io/api/") || path == "k8s.io/apimachinery/pkg/apis/meta/v1" && f.Name != "ManagedFields"
}

// Sparse reports whether a kind's struct has the tag skiff:"sparse". With it
// skiffgen vouches that no default of the schema depends on an empty value inside
// a struct of Kubernetes.
func Sparse(t reflect.Type) bool { return Declares(t, "sparse") }

// Declares reports whether a kind's struct has a word in the skiff tag of its TypeMeta.
func Declares(t reflect.Type, word string) bool {
	if t.Kind() != reflect.Struct {
		return false
	}
	typeMeta, _ := t.FieldByName("TypeMeta")
	return len(typeMeta.Index) == 1 && slices.Contains(strings.Split(typeMeta.Tag.Get("skiff"), ","), word)
}

// Extra returns the index of the field in which a generated struct keeps its other
// members and its nulls, or -1. For the rest, its methods follow its tags.
func Extra(t reflect.Type) int {
	if t.Kind() != reflect.Struct || !SelfDecoding(t) {
		return -1
	}
	for f := range t.Fields() {
		if f.IsExported() && f.Type.Name() == "Fields" && f.Type.PkgPath() == "github.com/kubeskiff/skiff/apis/extra" {
			return f.Index[0]
		}
	}
	return -1
}

// PointerTo returns a pointer to v or to a copy of it, which has all its methods.
func PointerTo(v reflect.Value) any {
	if v.CanAddr() {
		return v.Addr().Interface()
	}
	pointer := reflect.New(v.Type())
	pointer.Elem().Set(v)
	return pointer.Interface()
}

package model

import (
	"reflect"

	"github.com/kubeskiff/skiff/internal/gen/source"
	"github.com/kubeskiff/skiff/internal/gen/upstream"
)

// fits reports whether a Go type of Kubernetes can stand for t: it has a place
// of the right type for every member, and writes nothing that the schema refuses.
// The types of k8s.io/api do not contain themselves, so the walk ends.
func fits(t *Type, goType reflect.Type) bool {
	if t.Form == Pointer {
		// Here it is a nullable element, or an optional field's own pointer.
		t = t.Elem
	}
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	name := upstream.NameOf(goType)
	switch t.Form {
	case Slice:
		return goType.Kind() == reflect.Slice && t.Elem.Form != Pointer && fits(t.Elem, goType.Elem())
	case Map:
		return goType.Kind() == reflect.Map && t.Elem.Form != Pointer && fits(t.Elem, goType.Elem())
	case Struct:
		known := upstream.Named(name)
		return known != nil && goType.Kind() == reflect.Struct && fitsStruct(t, known)
	case Enum:
		return goType.Kind() == reflect.String
	}
	switch t.Name {
	case name:
		return true
	case source.Name{Path: source.Meta, Name: "Time"}:
		return name == source.Name{Path: source.Meta, Name: "MicroTime"}
	case source.Name{Name: "byte"}:
		return goType.Kind() == reflect.Uint8
	case source.Name{Name: "int32"}:
		return goType.Kind() == reflect.Int32 || goType.Kind() == reflect.Int64
	case source.Name{Name: "int64"}:
		// Generators in other languages leave out the format of an int32.
		return goType.Kind() == reflect.Int64 || goType.Kind() == reflect.Int32 && t.anyWidth
	}
	return t.Name == source.Name{Name: goType.Kind().String()}
}

func fitsStruct(t *Type, known *upstream.Type) bool {
	if t.Kind != nil || t.Extra != "" || len(t.Fields) > len(known.Fields) {
		return false
	}
	for _, f := range t.Fields {
		goField := known.Field(f.Key)
		if goField == nil || !fits(f.Type, goField.Type) || !fitsZero(f, goField) {
			return false
		}
	}
	for _, goField := range known.Fields {
		if goField.Required && goField.Type.Kind() != reflect.Pointer && t.field(goField.Key) == nil {
			return false
		}
	}
	return true
}

// fitsZero reports whether it is harmless that a field without a pointer cannot
// tell its zero from no value.
func fitsZero(f Field, goField *upstream.Field) bool {
	switch kind := goField.Type.Kind(); {
	case canBeNil(goField.Type) || kind == reflect.Struct:
		return true
	case goField.Required:
		return !f.Optional || !f.refusesZero
	default:
		// A default would replace a false or a 0. To Kubernetes, "" does mean the default.
		return !f.defaultsToNonZero || f.refusesZero || kind == reflect.String
	}
}

func canBeNil(goType reflect.Type) bool {
	return goType.Kind() == reflect.Pointer || goType.Kind() == reflect.Slice || goType.Kind() == reflect.Map
}

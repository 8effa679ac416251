package model

import (
	"reflect"
	"slices"

	"github.com/kubeskiff/skiff/internal/gen/source"
	"github.com/kubeskiff/skiff/internal/gen/upstream"
)

// fits reports whether a struct of Kubernetes can stand for t: it has a place of the
// right type for every member, and what it writes means what it read.
func fits(t *Type, known *upstream.Type) bool {
	return new(fitCheck).holdsStruct(t, known, "")
}

// fitsButFor is like fits, but allows optional members that the type lacks, as
// a schema from a later Kubernetes has. It returns their paths, such as ".env.origin".
func fitsButFor(t *Type, known *upstream.Type) (lacking []string, ok bool) {
	c := fitCheck{mayLack: true}
	ok = c.holds(t, known.Go, "")
	return c.lacking, ok
}

// A fitCheck walks a schema's type and a Go type side by side.
// The types of k8s.io/api do not contain themselves, so the walk ends.
type fitCheck struct {
	mayLack bool
	lacking []string
}

func (c *fitCheck) holds(t *Type, goType reflect.Type, path string) bool {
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
		return goType.Kind() == reflect.Slice && t.Elem.Form != Pointer && c.holds(t.Elem, goType.Elem(), path)
	case Map:
		return goType.Kind() == reflect.Map && t.Elem.Form != Pointer && c.holds(t.Elem, goType.Elem(), path)
	case Struct:
		known := upstream.Named(name)
		return known != nil && goType.Kind() == reflect.Struct && c.holdsStruct(t, known, path)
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

func (c *fitCheck) holdsStruct(t *Type, known *upstream.Type, path string) bool {
	if t.Kind != nil || t.hasOthers {
		return false
	}
	lacking := 0
	for _, f := range t.Fields {
		switch goField := known.Field(f.Key); {
		case goField != nil:
			if !c.holds(f.Type, goField.Type, path+"."+f.Key) || !fitsZero(f, goField, path != "") {
				return false
			}
		case c.mayLack && f.Optional:
			lacking++
			c.lacking = append(c.lacking, path+"."+f.Key)
		default:
			return false
		}
	}
	for _, goField := range known.Fields {
		if goField.Required && goField.Type.Kind() != reflect.Pointer && t.field(goField.Key) == nil {
			return false
		}
	}
	// With mostly other members, it is another thing and not a later release.
	return 2*lacking <= len(t.Fields)
}

// fitsZero reports whether it is harmless that a field without a pointer cannot
// tell its zero from no value. Nested says that its struct is part of a larger match.
func fitsZero(f Field, goField *upstream.Field, nested bool) bool {
	kind := goField.Type.Kind()
	switch {
	case kind == reflect.Pointer, goField.Required && (!f.Optional || canBeNil(goField.Type)):
		return true
	case kind == reflect.Struct && f.Optional:
		return allowsEmptyStruct(f)
	case kind == reflect.Struct:
		// A sparse object leaves the zero out, which only matters if that was a valid value.
		t := f.Type.Base()
		return f.refusesZero || t.Name.Path == source.Meta || slices.ContainsFunc(t.Fields, func(f Field) bool { return !f.Optional })
	case goField.Required:
		// The zero is written in place of no value.
		return !f.refusesZero && !f.defaultsToNonZero
	// From here on, the zero is left out.
	case f.refusesZero:
		return true
	case f.defaultsToNonZero:
		// Where the default is Kubernetes' own, "" means just that.
		return goField.DefaultsTo(f.defaultText)
	case f.Optional:
		return true
	}
	// A later k8s.io/api marks more fields than package upstream knows of. Authors
	// cannot change the inner parts of what they embed, so there a description tells.
	return goField.MarkedRequired || nested && kind == reflect.String && isSimilar(f.Doc, goField.Doc)
}

// allowsEmptyStruct reports whether an empty struct and no value mean the same: it
// neither displaces a default nor brings one in.
func allowsEmptyStruct(f Field) bool {
	t := f.Type.Base()
	hasDefault := func(f Field) bool { return f.defaultsToNonZero }
	return !hasDefault(f) && !slices.ContainsFunc(t.Fields, hasDefault) && (t.Form != Struct || !f.refusesZero)
}

func canBeNil(goType reflect.Type) bool {
	return goType.Kind() == reflect.Pointer || goType.Kind() == reflect.Slice || goType.Kind() == reflect.Map
}

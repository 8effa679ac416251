// Package jsontags says which JSON members a Go type has, by the rules of
// encoding/json. The codec, and packages prune and carry, walk values with it.
package jsontags

import (
	"encoding"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/go-json-experiment/json"
)

// Field is a struct field that has a JSON name. Its Index leads through any
// embedded structs.
type Field struct {
	reflect.StructField
	Member string
	// The options of the tag: omitempty, omitzero and string.
	OmitEmpty, OmitZero, Quoted bool
	// Named is set if the tag gives the name.
	Named bool
	// Upstream is set if a struct of Kubernetes declares the field.
	Upstream bool

	ownZero bool // the type has an IsZero method
}

var cache sync.Map // of reflect.Type to []Field

// Fields returns the members of a struct type, in a slice that callers share.
func Fields(t reflect.Type) []Field {
	if fields, ok := cache.Load(t); ok {
		return fields.([]Field)
	}
	all := collect(t, nil, []reflect.Type{t})
	fields := slices.DeleteFunc(slices.Clone(all), func(f Field) bool { return slices.ContainsFunc(all, f.hiddenBy) })
	cache.Store(t, fields)
	return fields
}

func collect(t reflect.Type, index []int, outer []reflect.Type) (fields []Field) {
	for f := range t.Fields() {
		f.Index = slices.Concat(index, f.Index)
		tag := f.Tag.Get("json")
		options := strings.Split(tag, ",")
		name, options := options[0], options[1:]
		if !validName(name) {
			name = ""
		}
		inner := Indirect(f.Type)
		switch {
		case tag == "-":
		case f.Anonymous && name == "" && inner.Kind() == reflect.Struct:
			if !slices.Contains(outer, inner) {
				fields = append(fields, collect(inner, f.Index, append(outer, inner))...)
			}
		case f.IsExported() || f.Anonymous && inner.Kind() == reflect.Struct:
			field := Field{
				StructField: f, Member: name, Named: name != "",
				OmitEmpty: slices.Contains(options, "omitempty"),
				OmitZero:  slices.Contains(options, "omitzero"),
				Quoted:    slices.Contains(options, "string"),
				ownZero:   Has[zeroer](inner), Upstream: isUpstream(t, f),
			}
			if !field.Named {
				field.Member = f.Name
			}
			fields = append(fields, field)
		}
	}
	return fields
}

// validName reports whether encoding/json accepts a name from a tag.
func validName(name string) bool {
	return !strings.ContainsFunc(name, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("!#$%&()*+-./:;<=>?@[]^_{|}~ ", r)
	})
}

// hiddenBy settles a clash of names: the shallower field wins, then the tagged
// one, and otherwise neither.
func (f Field) hiddenBy(other Field) bool {
	switch {
	case f.Member != other.Member || slices.Equal(f.Index, other.Index):
		return false
	case len(f.Index) != len(other.Index):
		return len(f.Index) > len(other.Index)
	}
	return !f.Named || other.Named
}

// Indirect returns the type at the end of any pointers.
func Indirect(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// SelfEncoding reports whether a type has a method that writes its JSON, so
// that its fields say nothing about its members.
func SelfEncoding(t reflect.Type) bool {
	return Has[json.Marshaler](t) || Has[encoding.TextMarshaler](t)
}

// SelfDecoding reports whether a type has a method that reads its JSON.
func SelfDecoding(t reflect.Type) bool {
	return Has[json.Unmarshaler](t) || Has[encoding.TextUnmarshaler](t)
}

// Has reports whether a type, or a pointer to it, has the methods of I.
func Has[I any](t reflect.Type) bool { return reflect.PointerTo(t).Implements(reflect.TypeFor[I]()) }

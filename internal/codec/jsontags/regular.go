package jsontags

import (
	"encoding"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// Regular reports whether version 2 of package json, given the options of
// version 1, treats every value of a type as version 1 does. Version 2 refuses
// many tags that version 1 overlooks, and gives others a meaning. The answer
// errs towards false.
func Regular(t reflect.Type) bool {
	regular := true
	Walk(t, func(t reflect.Type) bool {
		regular = regular && regularMethods(t)
		if SelfEncoding(t) && SelfDecoding(t) {
			return false
		}
		regular = regular && regularShape(t)
		return regular
	})
	return regular
}

func regularMethods(t reflect.Type) bool {
	switch {
	case Has[json.MarshalerTo](t) && !Has[json.Marshaler](t),
		Has[json.UnmarshalerFrom](t) && !Has[json.Unmarshaler](t),
		Has[encoding.TextAppender](t) && !Has[encoding.TextMarshaler](t):
		return false // version 1 does not know these methods
	case t.Kind() != reflect.Struct:
		return true
	case t.Name() == "" && SelfDecoding(t):
		return false // nor does it look for methods on a struct without a name
	}
	// Version 2 would prefer a promoted method of its own to the struct's.
	for f := range t.Fields() {
		if f.Anonymous && (Has[json.MarshalerTo](Indirect(f.Type)) || Has[json.UnmarshalerFrom](Indirect(f.Type))) {
			return false
		}
	}
	return true
}

func regularShape(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Struct:
		return regularStruct(t)
	case reflect.Interface:
		return t == reflect.TypeFor[any]()
	case reflect.Pointer:
		return t.Name() == ""
	case reflect.Map:
		return t.Key().Kind() == reflect.String && !SelfEncoding(t.Key()) && !SelfDecoding(t.Key())
	case reflect.Slice:
		return t.Elem().Kind() != reflect.Uint8 || t.Elem() == reflect.TypeFor[byte]()
	}
	return !Unsupported(t) && t.PkgPath() != "encoding/json" // version 2 takes a Number for a string
}

func regularStruct(t reflect.Type) bool {
	members := Fields(t)
	if t.NumField() > 0 && len(members) == 0 || len(members) != len(collect(t, nil, []reflect.Type{t})) {
		return false // it has no members, or some that clash
	}
	for f := range t.Fields() {
		if !regularField(f) {
			return false
		}
	}
	return true
}

func regularField(f reflect.StructField) bool {
	tag, tagged := f.Tag.Lookup("json")
	options := strings.Split(tag, ",")
	name, options := options[0], options[1:]
	switch inner := Indirect(f.Type); {
	case tag == "-":
		return true
	case f.Anonymous && name == "":
		return inner.Kind() == reflect.Struct && (f.IsExported() || inner == f.Type) &&
			!SelfEncoding(inner) && !SelfDecoding(inner) && (tag == "" || tag == ",inline")
	case !f.IsExported():
		return !tagged && !f.Anonymous
	}
	for i, option := range options {
		if !harmless(option) || slices.Contains(options[:i], option) {
			return false
		}
	}
	return name == "" || validName(name)
}

var (
	word = regexp.MustCompile(`^[A-Za-z]+$`)
	// reserved matches the options of version 2, which it refuses in any other spelling.
	reserved = regexp.MustCompile(`(?i)^(case|embed|format|omitempty|omitzero|string)$`)
)

func harmless(option string) bool {
	return option == "omitempty" || option == "omitzero" || word.MatchString(option) && !reserved.MatchString(option)
}

// Unsupported reports whether no JSON value but null decodes into a type.
func Unsupported(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Chan, reflect.Func, reflect.Complex64, reflect.Complex128, reflect.UnsafePointer:
		return !SelfDecoding(t)
	case reflect.Interface:
		return t.NumMethod() > 0
	case reflect.Map:
		key := t.Key()
		textOrInteger := key.Kind() == reflect.String || reflect.Int <= key.Kind() && key.Kind() <= reflect.Uintptr
		return !textOrInteger && !Has[encoding.TextUnmarshaler](key) && !SelfDecoding(t)
	}
	return false
}

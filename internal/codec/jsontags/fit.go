package jsontags

import (
	"encoding"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// Fit says whether version 2 of package json, given the options of version 1,
// treats every value of a type as version 1 does.
type Fit int

const (
	// Regular types fit.
	Regular Fit = iota
	// Sloppy types have tags that version 2 refuses. They fit if it is told to
	// report errors as version 1 does, which takes it another pass over the input.
	Sloppy
	// Irregular types have tags, shapes or methods that the versions may read differently.
	Irregular
)

// FitOf returns the worst fit of anything in a type. It errs towards Irregular.
func FitOf(t reflect.Type) (fit Fit) {
	Walk(t, func(t reflect.Type) bool {
		switch {
		case !regularMethods(t):
			fit = Irregular
		case SelfEncoding(t) && SelfDecoding(t):
			return false
		case t.Kind() == reflect.Struct:
			fit = max(fit, structFit(t))
		case !regularShape(t):
			fit = Irregular
		}
		return fit != Irregular
	})
	return fit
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

func structFit(t reflect.Type) (fit Fit) {
	members := Fields(t)
	if t.NumField() > 0 && len(members) == 0 || len(members) != len(collect(t, nil, []reflect.Type{t})) {
		return Irregular // it has no members, or some that clash
	}
	for f := range t.Fields() {
		fit = max(fit, fieldFit(f))
	}
	return fit
}

func fieldFit(f reflect.StructField) (fit Fit) {
	tag, tagged := f.Tag.Lookup("json")
	options := strings.Split(tag, ",")
	name, options := options[0], options[1:]
	switch inner := Indirect(f.Type); {
	case tag == "-":
		return Regular
	case f.Anonymous && name == "":
		if inner.Kind() != reflect.Struct || !f.IsExported() && inner != f.Type || SelfEncoding(inner) || SelfDecoding(inner) {
			return Irregular
		}
		if tag != "" && tag != ",inline" {
			fit = Sloppy
		}
	case !f.IsExported() && f.Anonymous, !validName(name):
		return Irregular
	case !f.IsExported() && tagged:
		return Sloppy
	}
	for i, option := range options {
		switch {
		case meaningful.MatchString(option) || !word.MatchString(option):
			return Irregular
		case slices.Contains(options[:i], option), misspelt.MatchString(option) && option != "omitempty" && option != "omitzero":
			fit = Sloppy
		}
	}
	return fit
}

// These sort the options of a tag by what version 2 makes of them.
var (
	meaningful = regexp.MustCompile(`(?i)^(case|embed|format|string)$`)
	word       = regexp.MustCompile(`^ *[A-Za-z]*$`)
	misspelt   = regexp.MustCompile(`(?i)^(| .*|omitempty|omitzero)$`)
)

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

package upstream

import (
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeskiff/skiff/internal/codec/jsontags"
	"github.com/kubeskiff/skiff/internal/gen/source"
)

// A Type is a struct or a named string of k8s.io/api or metav1.
type Type struct {
	Name  source.Name
	Go    reflect.Type
	Group string
	// Fields holds a struct's JSON members in the order of their protobuf
	// numbers, which is the order in which Kubernetes added them.
	Fields []Field
	// Holders holds the fields that have this type.
	Holders []Holder
	// StatusOnly says that the type is found only in the status of built-in kinds.
	StatusOnly bool

	unstable bool // an alpha or beta type, which is here only as a part of a stable one
}

// A Field is a JSON member of a struct.
type Field struct {
	Key, Name string
	Type      reflect.Type
	// Doc is empty for apiVersion, kind and metadata, where all kinds say the same.
	Doc string
	// Required says that the tag has neither omitempty nor omitzero.
	Required bool
	// MarkedRequired says that Kubernetes needs a value, though the tag leaves out an empty one.
	MarkedRequired bool

	numbers []int // in protobuf, through any embedded structs
}

var statedDefault = regexp.MustCompile(`(?i)\bdefaults? (?:is|to) ["']?([^\s"']*[^\s"'.,])`)

// DefaultsTo reports whether the field's description gives this text as its default.
func (f *Field) DefaultsTo(text string) bool {
	m := statedDefault.FindStringSubmatch(f.Doc)
	return m != nil && m[1] == text
}

// A Holder is a member of a struct.
type Holder struct {
	Parent *Type
	Key    string
}

// Field returns the member with this key, or nil.
func (t *Type) Field(key string) *Field {
	for i := range t.Fields {
		if t.Fields[i].Key == key {
			return &t.Fields[i]
		}
	}
	return nil
}

// NameOf returns the name of a Go type.
func NameOf(t reflect.Type) source.Name { return source.Name{Path: t.PkgPath(), Name: t.Name()} }

// Base returns t without its pointers, slices and maps.
func Base(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer || t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
		t = t.Elem()
	}
	return t
}

func fieldsOf(t reflect.Type) []Field {
	var fields []Field
	for _, member := range jsontags.Fields(t) {
		f := Field{Key: member.Member, Name: member.Name, Type: member.Type, Required: !member.OmitEmpty && !member.OmitZero}
		var declarer reflect.Type
		next := t
		for _, i := range member.Index {
			declarer, next = next, next.Field(i).Type
			f.numbers = append(f.numbers, protobufNumber(declarer.Field(i)))
		}
		f.MarkedRequired = slices.Contains(markedRequired, NameOf(declarer).String()+"."+f.Name)
		documented, ok := reflect.Zero(declarer).Interface().(interface{ SwaggerDoc() map[string]string })
		if ok && declarer.Name() != "TypeMeta" && f.Key != "metadata" {
			f.Doc = documented.SwaggerDoc()[f.Key]
		}
		fields = append(fields, f)
	}
	slices.SortStableFunc(fields, func(a, b Field) int { return slices.Compare(a.numbers, b.numbers) })
	return fields
}

// protobufNumber reads a tag such as "bytes,2,opt", and returns 0 if there is none.
func protobufNumber(field reflect.StructField) int {
	_, rest, _ := strings.Cut(field.Tag.Get("protobuf"), ",")
	digits, _, _ := strings.Cut(rest, ",")
	number, _ := strconv.Atoi(digits)
	return number
}

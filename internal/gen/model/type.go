package model

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeskiff/skiff/internal/gen/naming"
	"github.com/kubeskiff/skiff/internal/gen/source"
	"github.com/kubeskiff/skiff/internal/gen/upstream"
)

// A Form is a sort of Go type.
type Form int

// The forms of a Type.
const (
	Plain    Form = iota // declared elsewhere, and copied by assignment
	External             // declared elsewhere, with DeepCopy methods
	Enum
	Struct
	Pointer
	Slice
	Map
)

// A Type is a Go type. In a finished Package, each struct and enum is one *Type.
type Type struct {
	Form Form
	Name source.Name // of all but a pointer, slice or map
	Elem *Type       // of a pointer, slice or map
	Doc  string

	Values []Value // of an enum
	Fields []Field // of a struct
	// Extra names a struct's field for the members that its other fields cannot
	// hold. It is empty if there are none.
	Extra string
	// Untagged holds the keys that are declared, but that no struct tag can spell.
	Untagged []string
	// Kind is set for the struct of a whole object.
	Kind *Kind
	// Uses holds the fields that have this struct or enum in their type.
	Uses []Use

	// What the schema says.
	reference  string // the key of its definition, if it is one
	definition string // the Go name for that
	chosen     bool   // x-go-name gives that name
	authored   string // the Go name in the description of an element of a list or map
	atomic     bool   // by x-kubernetes-map-type
	hasOthers  bool   // it asks for Extra itself, and not just by being in a CRD that prunes nothing
	anyWidth   bool   // an integer with no format, and no bound beyond 32 bits

	// What earlier output and pins say.
	pin        *pin
	renamed    bool // the pin gives it a name that it did not have
	changed    bool // a member, at some depth, has another type than it had
	keepsExtra bool // Extra is the name that it had

	mergedInto *Type
}

// A Kind holds what only the struct of a whole object has.
type Kind struct {
	Name           string // the name that its struct has, unless that is taken
	List           string // the name of its list type
	MetadataNumber int    // in protobuf, or 0
	FromCRD        bool

	stated string // the kind as the input spells it
}

// A Field is a field of a struct.
type Field struct {
	Name, Key string
	Type      *Type
	Optional  bool
	Doc       string
	Number    int // in protobuf, or 0
	// Partial says that only some uses of the struct have the field.
	Partial bool

	conflicting       bool // the uses of the struct give it different types
	earlierName       string
	pointerChosen     bool // by x-go-pointer
	refusesZero       bool
	defaultsToNonZero bool
	defaultText       string // the default, if it is a string
	// zeroIsUnset says that nothing is lost if the zero stands for no value.
	zeroIsUnset bool
}

// A Value is a constant of an enum.
type Value struct {
	Name, Text  string
	earlierName string
}

// A Use is a field of a struct.
type Use struct {
	Parent *Type
	Field  *Field
}

// An Alias is a second name for a type that several kinds share.
type Alias struct {
	Name string
	Type *Type
}

func named(form Form, path, name string) *Type {
	return &Type{Form: form, Name: source.Name{Path: path, Name: name}}
}

func wrap(form Form, elem *Type) *Type { return &Type{Form: form, Elem: elem} }

// anyJSON returns the type for a value that the schema leaves open.
func anyJSON() *Type { return named(External, source.Runtime, "RawExtension") }

func nilable(t *Type) *Type {
	if t.CanBeNil() {
		return t
	}
	return wrap(Pointer, t)
}

// Base returns t without its pointers, slices and maps.
func (t *Type) Base() *Type {
	for t.Elem != nil {
		t = t.Elem
	}
	return t
}

// CanBeNil reports whether t is a pointer, slice or map.
func (t *Type) CanBeNil() bool { return t.Elem != nil }

// EmbedsUpstream reports whether t has a struct of Kubernetes in it, at any depth.
func (t *Type) EmbedsUpstream() bool { return t.embedsUpstream(map[*Type]bool{}) }

func (t *Type) embedsUpstream(seen map[*Type]bool) bool {
	t = t.Base()
	if seen[t] {
		return false
	}
	seen[t] = true
	if known := upstream.Named(t.Name); known != nil {
		return len(known.Fields) > 0
	}
	return slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Type.embedsUpstream(seen) })
}

// withBase returns the pointers, slices and maps of t around another type.
func (t *Type) withBase(base *Type) *Type {
	if t.Elem == nil {
		return base
	}
	return wrap(t.Form, t.Elem.withBase(base))
}

func (t *Type) withoutPointer() *Type {
	if t.Form == Pointer {
		return t.Elem
	}
	return t
}

// isDeclared reports whether t is a type that the package declares.
func (t *Type) isDeclared() bool { return t.Form == Struct || t.Form == Enum }

func (t *Type) isAnyJSON() bool { return t.Name == anyJSON().Name }

// field returns the field with this key, or nil.
func (t *Type) field(key string) *Field {
	for i := range t.Fields {
		if t.Fields[i].Key == key {
			return &t.Fields[i]
		}
	}
	return nil
}

// stem returns what a field calls one of its values.
func (f *Field) stem() string {
	name := cmp.Or(f.Name, naming.Exported(f.Key))
	collection := f.Type.withoutPointer()
	if collection.Elem == nil {
		return name
	}
	// An element of infoList is an Info, but one of accessLists is an AccessList.
	if element, ok := strings.CutSuffix(name, "List"); ok && element != "" && collection.Form == Slice {
		name = element
	}
	return naming.Singular(name)
}

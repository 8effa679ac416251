package model

import "github.com/kubeskiff/skiff/internal/gen/source"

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

// A Type is a Go type. Two types of the same shape are the same *Type, unless
// they come from definitions with names of their own.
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

	id         int
	definition string // the name that the input gives it, if any
}

// A Kind holds what only the struct of a whole object has.
type Kind struct {
	List           string // the name of its list type
	MetadataNumber int    // in protobuf, or 0
}

// A Field is a field of a struct.
type Field struct {
	Name, Key string
	Type      *Type
	Optional  bool
	Doc       string
	Number    int // in protobuf, or 0
}

// A Value is a constant of an enum.
type Value struct{ Name, Text string }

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

// Base returns t without its pointers, slices and maps.
func (t *Type) Base() *Type {
	for t.Elem != nil {
		t = t.Elem
	}
	return t
}

// CanBeNil reports whether t is a pointer, slice or map.
func (t *Type) CanBeNil() bool { return t.Elem != nil }

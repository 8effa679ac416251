package pb

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/internal/codec/share"
)

// Message describes how a Go struct lies on the wire.
type Message struct {
	goType reflect.Type
	fields []field // by field number
}

// field is a struct field: values of one kind, held in one shape.
type field struct {
	value
	tag    uint64 // 0 if the number is not in use
	shape  shape
	offset uintptr
	name   string
	goType reflect.Type
	zero   any    // a nil pointer to goType; see valueAt
	shared bool   // read-only objects may have the value in common
	salt   uint64 // stands for goType
}

type shape uint8

const (
	single shape = iota
	optional
	repeated
	mapped // the value describes an entry: a message of Key and Value
	retired
)

type value struct {
	kind     kind
	size     uintptr
	message  *Message
	elemType reflect.Type
}

type kind uint8

// Kinds up to kindInt64 are varints. Kinds from kindMessage on have structure.
const (
	kindBool kind = iota
	kindInt32
	kindInt64
	kindString
	kindBytes
	kindMessage
	kindStrings // a named slice, which the wire wraps in a message
	kindTime
	kindQuantity
	kindMicroTime
	kindFields // a FieldsV1 that hides its bytes, under the build tag fieldsv1string
)

// tables memoises descriptions, so that types share those of their parts.
var tables = struct {
	sync.Mutex
	byType map[reflect.Type]*Message
}{byType: map[reflect.Type]*Message{}}

// Describe returns the description of a struct type with protobuf tags.
func Describe(t reflect.Type) (*Message, error) {
	tables.Lock()
	defer tables.Unlock()
	m, err := describeMessage(t)
	if err != nil {
		clear(tables.byType) // some entries may lead to the unfinished one
	}
	return m, err
}

func describeMessage(t reflect.Type) (*Message, error) {
	if m := tables.byType[t]; m != nil {
		return m, nil
	}
	m := &Message{goType: t, fields: make([]field, 0, t.NumField()+1)}
	tables.byType[t] = m
	for member := range t.Fields() {
		number := fieldNumber(member)
		if number == 0 {
			continue
		}
		if err := m.add(number, member); err != nil {
			return nil, fmt.Errorf("%s.%s: %w", t.Name(), member.Name, err)
		}
	}
	if t == reflect.TypeFor[metav1.ObjectMeta]() {
		// Servers before 1.25 send an empty clusterName with every object.
		m.fields[15] = field{tag: BytesTag(15), shape: retired, value: value{kind: kindString}}
	}
	return m, nil
}

// fieldNumber reads only the number from a tag. Wire types come from the Go
// types, because some upstream tags name the wrong one.
func fieldNumber(member reflect.StructField) int {
	_, rest, _ := strings.Cut(member.Tag.Get("protobuf"), ",")
	digits, _, _ := strings.Cut(rest, ",")
	number, _ := strconv.Atoi(digits)
	return number
}

func (m *Message) add(number int, member reflect.StructField) (err error) {
	t := member.Type
	f := field{offset: member.Offset, name: member.Name, goType: t}
	switch {
	case t.Kind() == reflect.Pointer:
		f.shape, t = optional, t.Elem()
	case t.Kind() == reflect.Slice && t.Elem().Kind() != reflect.Uint8 && !decodesItself(t):
		f.shape, t = repeated, t.Elem()
	case t.Kind() == reflect.Map && t.Key().Kind() == reflect.String:
		f.shape, t = mapped, reflect.StructOf([]reflect.StructField{
			{Name: "Key", Type: t.Key(), Tag: `protobuf:",1"`},
			{Name: "Value", Type: t.Elem(), Tag: `protobuf:",2"`},
		})
	}
	if f.value, err = describeValue(t); err != nil {
		return err
	}
	if f.shape == repeated || f.shape == mapped {
		f.zero = reflect.Zero(reflect.PointerTo(f.goType)).Interface()
	}
	// A pointer to a number costs less to make than to look up.
	f.shared, f.salt = !share.Own(f.name) && (f.shape != optional || f.kind > kindInt64), share.Salt(f.goType)
	f.tag = BytesTag(number)
	if f.kind <= kindInt64 {
		f.tag = uint64(number)<<3 | wireVarint
	}
	for len(m.fields) <= number {
		m.fields = append(m.fields, field{})
	}
	m.fields[number] = f
	return nil
}

func describeValue(t reflect.Type) (v value, err error) {
	v = value{elemType: t, size: t.Size()}
	switch k := t.Kind(); {
	case k == reflect.Bool:
		v.kind = kindBool
	case k == reflect.Int32:
		v.kind = kindInt32
	case k == reflect.Int64:
		v.kind = kindInt64
	case k == reflect.String:
		v.kind = kindString
	case k == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		v.kind = kindBytes
	case k == reflect.Slice && t.Elem().Kind() == reflect.String:
		v.kind = kindStrings
		v.message, err = describeMessage(reflect.TypeFor[stringList]())
	case t == reflect.TypeFor[metav1.Time]():
		v.kind = kindTime
		v.message, err = describeMessage(reflect.TypeFor[metav1.Timestamp]())
	case t == reflect.TypeFor[resource.Quantity]():
		v.kind = kindQuantity
	case k == reflect.Struct && (hasTags(t) || t.NumField() == 0):
		v.kind = kindMessage
		v.message, err = describeMessage(t)
	case t == reflect.TypeFor[metav1.MicroTime]():
		v.kind = kindMicroTime
	case t == reflect.TypeFor[metav1.FieldsV1]():
		v.kind = kindFields
	default:
		err = fmt.Errorf("%s has no protobuf form", t)
	}
	return v, err
}

type stringList struct {
	Items []string `protobuf:",1"`
}

func hasTags(t reflect.Type) bool {
	for member := range t.Fields() {
		if fieldNumber(member) != 0 {
			return true
		}
	}
	return false
}

func decodesItself(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[interface{ Unmarshal([]byte) error }]())
}

// lookup finds the field that a tag stands for. An unknown number gives nil.
func (m *Message) lookup(tag uint64) *field {
	if number := tag >> 3; number < uint64(len(m.fields)) && m.fields[number].tag != 0 {
		return &m.fields[number]
	}
	return nil
}

// Number returns the number of the named Go field, or 0 if it has none.
func (m *Message) Number(name string) int {
	for number, f := range m.fields {
		if f.name == name {
			return number
		}
	}
	return 0
}

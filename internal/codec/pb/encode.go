package pb

import (
	"encoding/binary"
	"reflect"
	"slices"
	"strings"
)

type marshaler interface{ Marshal() ([]byte, error) }

// Encode returns the wire form of the struct that from points to. It is for
// types that have tags but no generated Marshal method, which is faster.
func (m *Message) Encode(from any) ([]byte, error) {
	return m.encode(reflect.ValueOf(from).Elem())
}

func (m *Message) encode(v reflect.Value) (b []byte, err error) {
	for i := range m.fields {
		f := &m.fields[i]
		if f.tag == 0 || f.shape == retired {
			continue
		}
		for _, element := range f.elements(v.FieldByName(f.name)) {
			if b, err = f.appendValue(b, element); err != nil {
				return nil, err
			}
		}
	}
	return b, nil
}

// elements returns the addressable values that a field puts on the wire.
func (f *field) elements(v reflect.Value) (elements []reflect.Value) {
	switch f.shape {
	case optional:
		if !v.IsNil() {
			elements = append(elements, v.Elem())
		}
	case repeated:
		for i := range v.Len() {
			elements = append(elements, v.Index(i))
		}
	case mapped:
		for key, value := range v.Seq2() {
			entry := reflect.New(f.elemType).Elem()
			entry.Field(0).Set(key)
			entry.Field(1).Set(value)
			elements = append(elements, entry)
		}
		slices.SortFunc(elements, func(a, b reflect.Value) int {
			return strings.Compare(a.Field(0).String(), b.Field(0).String())
		})
	default:
		if f.kind != kindBytes || !v.IsNil() {
			elements = append(elements, v)
		}
	}
	return elements
}

func (f *field) appendValue(b []byte, v reflect.Value) (_ []byte, err error) {
	var data []byte
	switch f.kind {
	case kindBool:
		b = binary.AppendUvarint(b, f.tag)
		if v.Bool() {
			return append(b, 1), nil
		}
		return append(b, 0), nil
	case kindInt32, kindInt64:
		return binary.AppendUvarint(binary.AppendUvarint(b, f.tag), uint64(v.Int())), nil
	case kindString:
		data = []byte(v.String())
	case kindBytes:
		data = v.Bytes()
	case kindMessage:
		data, err = f.message.encode(v)
	default:
		data, err = v.Addr().Interface().(marshaler).Marshal()
	}
	return AppendField(b, int(f.tag>>3), data), err
}

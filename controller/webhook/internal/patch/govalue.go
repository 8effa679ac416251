package patch

import (
	"bytes"
	"maps"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/codec/jsontags"
)

// inside returns the value behind any pointers and interfaces. It is invalid if
// its parts say nothing about its JSON.
func inside(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	if v.IsValid() && jsontags.SelfEncoding(v.Type()) {
		return reflect.Value{}
	}
	return v
}

// memberOf returns the Go value behind a member, with its field if v is a struct.
func memberOf(v reflect.Value, name string) (reflect.Value, *jsontags.Field) {
	switch v := inside(v); {
	case v.Kind() == reflect.Map && v.Type().Key().Kind() == reflect.String:
		return v.MapIndex(reflect.ValueOf(name).Convert(v.Type().Key())), nil
	case v.Kind() == reflect.Struct:
		fields := jsontags.Fields(v.Type())
		if i := slices.IndexFunc(fields, func(f jsontags.Field) bool { return f.Member == name }); i >= 0 {
			member, _ := v.FieldByIndexErr(fields[i].Index) // invalid behind a nil embedded pointer
			return member, &fields[i]
		}
	}
	return reflect.Value{}, nil
}

func itemOf(v reflect.Value, i int) reflect.Value {
	if list := inside(v); list.Kind() == reflect.Slice || list.Kind() == reflect.Array {
		return list.Index(i)
	}
	return reflect.Value{}
}

func isPlainStruct(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !jsontags.SelfEncoding(t)
}

// orZero returns data, or the encoding of t's zero value if data is nil.
func orZero(data []byte, t reflect.Type) []byte {
	if data == nil {
		data, _ = codec.MarshalJSON(reflect.New(t).Interface()) // nil stays right if that fails
	}
	return data
}

// withoutPadding returns a new value without what only its encoding put there:
// nulls for nil fields, and zero structs that omitempty cannot leave out. A zero
// in a field without omitempty stays, since a schema may require it.
func withoutPadding(data []byte, v reflect.Value) []byte {
	var parts [][]byte
	switch {
	case !inside(v).IsValid():
	case isList(data):
		for i, item := range itemsOf(data) {
			parts = append(parts, withoutPadding(item, itemOf(v, i)))
		}
		return enclose("[", parts, "]")
	case isObject(data):
		members := membersOf(data)
		for _, name := range slices.Sorted(maps.Keys(members)) {
			member, field := memberOf(v, name)
			if field != nil && (isMissing(members[name]) || field.OmitEmpty && member.IsValid() && member.IsZero()) {
				continue
			}
			quoted, _ := jsontext.AppendQuote(nil, name) // fails only on bad UTF-8, which is gone by now
			parts = append(parts, slices.Concat(quoted, []byte(":"), withoutPadding(members[name], member)))
		}
		return enclose("{", parts, "}")
	}
	return data
}

func enclose(opening string, parts [][]byte, closing string) []byte {
	return slices.Concat([]byte(opening), bytes.Join(parts, []byte(",")), []byte(closing))
}

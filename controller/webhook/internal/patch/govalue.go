package patch

import (
	"reflect"
	"slices"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/codec/jsontags"
	"github.com/kubeskiff/skiff/internal/verbs/prune"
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

// withoutPadding returns a new value without what only its encoding put there.
func (d *differ) withoutPadding(data codec.Raw, v reflect.Value) codec.Raw {
	switch {
	case !inside(v).IsValid():
	case isList(data):
		items := codec.Items(data)
		for i, item := range items {
			items[i] = d.withoutPadding(item, itemOf(v, i))
		}
		return codec.JoinItems(items)
	case isObject(data):
		members := codec.Members(data)
		for name, value := range members {
			member, field := memberOf(v, name)
			members[name] = d.withoutPadding(value, member)
			if field != nil && d.isPadding(members[name], member, field) {
				delete(members, name)
			}
		}
		return codec.JoinMembers(members)
	}
	return data
}

// isPadding reports whether a field is null, or a zero that nothing requires. A
// custom kind's schema may require one that has no omitempty.
func (d *differ) isPadding(data codec.Raw, v reflect.Value, field *jsontags.Field) bool {
	zero := v.IsValid() && v.IsZero() || isPlainStruct(field.Type) && string(data) == "{}"
	return isMissing(data) || zero && (field.OmitEmpty || d.rule == prune.ZeroValues)
}

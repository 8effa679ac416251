package jsontags

import "reflect"

// Walk calls visit for t and for each type that JSON reaches from it, once
// each. It looks inside a type only if visit returns true.
func Walk(t reflect.Type, visit func(reflect.Type) bool) {
	seen := map[reflect.Type]bool{}
	var walk func(reflect.Type)
	walk = func(t reflect.Type) {
		if seen[t] {
			return
		}
		seen[t] = true
		if !visit(t) {
			return
		}
		switch t.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
			walk(t.Elem())
		case reflect.Struct:
			for f := range t.Fields() {
				if (f.IsExported() || f.Anonymous) && f.Tag.Get("json") != "-" {
					walk(f.Type)
				}
			}
		}
	}
	walk(t)
}

// Member returns the field or map entry in which a value of type t keeps a JSON
// member. Its Type is nil if there is none, or if t is nil.
//
// The fields of a type that encodes itself are taken at their word, since most
// such types only add to the usual encoding.
func Member(t reflect.Type, name string) (member Field) {
	if t == nil {
		return member
	}
	switch t = Indirect(t); t.Kind() {
	case reflect.Map:
		member.Type = t.Elem()
	case reflect.Struct:
		fields := Fields(t)
		for i := range fields {
			if fields[i].Member == name {
				return fields[i]
			}
		}
	}
	return member
}

// Item returns the type of a list's items, or nil if t is nil or not a list.
func Item(t reflect.Type) reflect.Type {
	if t == nil {
		return nil
	}
	t = Indirect(t)
	if t.Kind() != reflect.Slice && t.Kind() != reflect.Array {
		return nil
	}
	return t.Elem()
}

package share

import (
	"reflect"
	"sync"
)

// layout is what a walk needs to know of a type. The layouts of its parts are
// found on first use, since a type may contain itself.
type layout struct {
	salt   uint64
	size   int
	bytes  bool           // it is a slice of bytes
	elem   func() *layout // of a pointer, slice, array or map
	fields []field
}

type field struct {
	index  int
	own    bool
	hidden bool // decoding does not fill it in the usual way
	layout func() *layout
}

var layouts sync.Map // of reflect.Type to *layout

func layoutOf(t reflect.Type) *layout {
	if l, ok := layouts.Load(t); ok {
		return l.(*layout)
	}
	l := &layout{salt: Salt(t), size: int(t.Size()), bytes: isBytes(t)}
	l.elem = sync.OnceValue(func() *layout { return layoutOf(t.Elem()) })
	if t.Kind() == reflect.Struct {
		for member := range t.Fields() {
			settable := member.IsExported() || member.Anonymous && member.Type.Kind() == reflect.Struct
			l.fields = append(l.fields, field{
				index: member.Index[0], own: Own(member.Name),
				// Raw JSON lies in a byte slice that is tagged to be left out.
				hidden: !settable || member.Tag.Get("json") == "-" && !isBytes(member.Type),
				layout: sync.OnceValue(func() *layout { return layoutOf(member.Type) }),
			})
		}
	}
	layouts.Store(t, l)
	return l
}

func isBytes(t reflect.Type) bool {
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

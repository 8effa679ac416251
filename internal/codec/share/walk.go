package share

import (
	"encoding/binary"
	"math"
	"reflect"
	"sync"
)

// Share puts known parts in the place of a decoded object's equal ones, records
// the others, and cuts each slice's capacity to its length. Nobody else may have
// seen the object, which is a pointer to a struct.
func (b *Builder) Share(object any) {
	w := walkers.Get().(*walker)
	w.Builder = b
	root := reflect.ValueOf(object).Elem()
	for _, f := range layoutOf(root.Type()).fields {
		// The map of an unstructured object is the object itself.
		w.field(root, f, f.own || root.NumField() == 1)
	}
	w.Builder, w.content = nil, w.content[:0]
	walkers.Put(w)
}

// walker visits an object from its leaves up. Each value appends its content,
// and a part then replaces that with its key, so every byte is hashed once.
type walker struct {
	*Builder
	content []byte
}

var walkers = sync.Pool{New: func() any { return new(walker) }}

// A shorter string costs less than its place in a table.
const minText = 16

// value visits a settable value. With own set, the value itself is not shared.
func (w *walker) value(v reflect.Value, l *layout, own bool) {
	switch v.Kind() {
	case reflect.Struct:
		for _, f := range l.fields {
			w.field(v, f, f.own)
		}
	case reflect.Array:
		for i := range v.Len() {
			w.value(v.Index(i), l.elem(), false)
		}
	case reflect.String:
		if v.Len() >= minText {
			w.part(v, l, own)
			return
		}
		w.Spend(v.Len())
		w.hidden(v)
	case reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface:
		switch {
		case v.IsNil():
			w.content = append(w.content, 0)
		case v.Kind() == reflect.Interface:
			w.boxed(v, own)
		default:
			w.part(v, l, own)
		}
	default:
		w.hidden(v)
	}
}

func (w *walker) field(parent reflect.Value, f field, own bool) {
	if v := parent.Field(f.index); f.hidden {
		w.hidden(v)
	} else {
		w.value(v, f.layout(), own)
	}
}

func (w *walker) part(v reflect.Value, l *layout, own bool) {
	mark, start := w.Mark(), len(w.content)
	switch v.Kind() {
	case reflect.String:
		w.Spend(Allocation(v.Len()))
		w.content = append(w.content, v.String()...)
	case reflect.Pointer:
		w.Spend(Allocation(l.elem().size))
		w.value(v.Elem(), l.elem(), false)
	case reflect.Slice:
		w.slice(v, l)
	default:
		w.entries(v, l)
	}
	key := keyOfBytes(l.salt, w.content[start:])
	w.content = append(w.content[:start], 0xff) // neither nil nor a short string starts so
	w.number(key.low)
	w.number(key.high)
	if own {
		return
	}
	if known := w.Reuse(key, mark); known != nil {
		v.Set(reflect.ValueOf(known.Value))
	} else {
		w.Add(key, mark, Part{Value: v.Interface()})
	}
}

func (w *walker) slice(v reflect.Value, l *layout) {
	w.Spend(Allocation(v.Cap() * l.elem().size))
	v.SetCap(v.Len())
	w.number(uint64(v.Len()))
	if l.bytes {
		w.content = append(w.content, v.Bytes()...)
		return
	}
	for i := range v.Len() {
		w.value(v.Index(i), l.elem(), false)
	}
}

// entries visits a map. Its content is the sum of its entries' keys, which does
// not depend on their order.
func (w *walker) entries(v reflect.Value, l *layout) {
	w.Spend(MapAllocation(v.Len(), int(v.Type().Key().Size())+l.elem().size))
	name, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
	untyped := name.Kind() == reflect.String && value.Kind() == reflect.Interface
	var sum Key
	start := len(w.content)
	for entry := v.MapRange(); entry.Next(); {
		name.SetIterKey(entry)
		value.SetIterValue(entry)
		if untyped {
			w.text(name.String()) // the decoder has shared it
		} else {
			w.hidden(name)
		}
		w.value(value, l.elem(), untyped && Own(name.String()))
		v.SetMapIndex(name, value)
		key := keyOfBytes(0, w.content[start:])
		sum, w.content = Key{sum.low + key.low, sum.high + key.high}, w.content[:start]
	}
	w.number(sum.low)
	w.number(sum.high)
}

// boxed visits the value in an interface.
func (w *walker) boxed(v reflect.Value, own bool) {
	inner := v.Elem()
	l := layoutOf(inner.Type())
	w.content = append(w.content, 1)
	w.number(l.salt)
	switch kind := inner.Kind(); {
	case kind == reflect.String && inner.Len() < minText:
		w.Spend(l.size) // the decoder shares about half of these, with their boxes
		w.text(inner.String())
	case kind == reflect.String, kind == reflect.Slice, kind == reflect.Map:
		settable := reflect.New(inner.Type()).Elem()
		settable.Set(inner)
		if kind != reflect.Map {
			w.Spend(l.size)
		}
		w.value(settable, l, own)
		v.Set(settable)
	default:
		w.hidden(inner)
	}
}

// hidden visits a value that is only read. It follows no pointer, since a type's
// own decoding may have put anything there: it takes the address for the content.
// While a table has the part, that address cannot come to mean another value.
func (w *walker) hidden(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Bool && v.Bool():
		w.content = append(w.content, 1)
	case kind == reflect.Bool:
		w.content = append(w.content, 0)
	case v.CanInt():
		w.content = binary.AppendVarint(w.content, v.Int())
	case v.CanUint():
		w.number(v.Uint())
	case v.CanFloat():
		w.number(math.Float64bits(v.Float()))
	case v.CanComplex():
		w.number(math.Float64bits(real(v.Complex())))
		w.number(math.Float64bits(imag(v.Complex())))
	case kind == reflect.String:
		if v.Len() >= minText {
			w.Spend(Allocation(v.Len()))
		}
		w.text(v.String())
	case kind == reflect.Struct:
		for i := range v.NumField() {
			w.hidden(v.Field(i))
		}
	case kind == reflect.Array:
		for i := range v.Len() {
			w.hidden(v.Index(i))
		}
	case kind == reflect.Interface && v.IsNil():
		w.number(0)
	case kind == reflect.Interface:
		w.number(Salt(v.Elem().Type()))
		w.hidden(v.Elem())
	case kind == reflect.Slice:
		w.number(uint64(v.Len()))
		w.number(uint64(v.Pointer()))
	default:
		w.number(uint64(v.Pointer()))
	}
}

func (w *walker) text(s string) {
	w.content = append(binary.AppendUvarint(w.content, uint64(len(s))), s...)
}

func (w *walker) number(n uint64) { w.content = binary.LittleEndian.AppendUint64(w.content, n) }

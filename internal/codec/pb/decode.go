package pb

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"time"
	"unsafe"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/internal/codec/intern"
)

// maxDepth stops a recursive type from exhausting the stack.
const maxDepth = 200

var errDepth = errors.New("protobuf message is nested too deeply")

// Decode fills the struct that into points to, which must be of the described
// type. It reports whether data held a field that the type lacks.
func (m *Message) Decode(data []byte, into any) (unknown bool, err error) {
	return m.DecodeWith(data, into, Options{})
}

// DecodeWith is Decode for a value that may share memory with others.
func (m *Message) DecodeWith(data []byte, into any, opts Options) (unknown bool, err error) {
	target := reflect.ValueOf(into)
	if target.Kind() != reflect.Pointer || target.IsNil() || target.Type().Elem() != m.goType {
		return false, fmt.Errorf("cannot decode a %s into a %T", m.goType, into)
	}
	if opts.Builder != nil {
		return m.decodeShared(data, target, opts)
	}
	return m.run(data, target.UnsafePointer(), opts)
}

// Check reports what Decode would, without building anything.
func (m *Message) Check(data []byte) (unknown bool, err error) { return m.run(data, nil, Options{}) }

func (m *Message) run(data []byte, p unsafe.Pointer, opts Options) (unknown bool, err error) {
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	d.Options, d.unknown, d.depth = opts, false, 0
	err = d.message(m, data, p)
	d.Options = Options{}
	return d.unknown, err
}

// decoder walks a message. Wherever it is given a nil pointer it only checks,
// so checking and decoding cannot come to disagree.
type decoder struct {
	Options
	unknown     bool
	depth       int
	texts       intern.Table
	quantities  quantities
	stringEntry struct{ key, value string }
	amountEntry struct {
		key   string
		value resource.Quantity
	}
	timestamp metav1.Timestamp
	microTime metav1.MicroTime
	fields    metav1.FieldsV1
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

func (d *decoder) message(m *Message, b []byte, p unsafe.Pointer) (err error) {
	d.depth++
	if d.depth > maxDepth {
		return errDepth
	}
	for len(b) > 0 {
		tag, start, end := cutShort(b)
		if end == 0 {
			if tag, start, end, err = cutAny(b); err != nil {
				return err
			}
		}
		data, rest := b[start:end], b[end:]

		f := m.lookup(tag)
		switch {
		case f == nil:
			d.unknown = true
		case tag != f.tag:
			err = d.packed(f, tag, data, p)
		case p == nil && f.kind < kindMessage:
			// Any payload is a valid number, string or byte slice.
		case p != nil && f.kind == kindString && f.shape == single:
			if len(data) > 0 || len(*(*string)(unsafe.Add(p, f.offset))) > 0 { // most are empty
				*(*string)(unsafe.Add(p, f.offset)) = d.text(data)
			}
		case p != nil && d.Builder != nil && f.shape != single && f.shape != retired:
			rest, err = d.part(f, b, end, p)
		default:
			err = d.field(f, data, rest, p)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", f.name, err)
		}
		b = rest
	}
	d.depth--
	return nil
}

// field stores one value in the struct at p. The rest of the message tells how
// many more values of a slice or map follow, so that each is allocated once.
func (d *decoder) field(f *field, data, rest []byte, p unsafe.Pointer) error {
	if p == nil {
		return d.value(&f.value, data, nil)
	}
	p = unsafe.Add(p, f.offset)
	switch f.shape {
	case optional:
		slot := (*unsafe.Pointer)(p)
		if *slot == nil {
			*slot = f.allocate()
		}
		p = *slot
	case repeated:
		slice := (*sliceHeader)(p)
		if slice.len == slice.cap {
			more, _ := measureRun(f.tag, rest)
			f.valueAt(p).Grow(1 + more)
		}
		p = unsafe.Add(slice.data, uintptr(slice.len)*f.size)
		slice.len++
	case mapped:
		return d.entry(f, data, rest, p)
	case retired:
		return nil
	}
	return d.value(&f.value, data, p)
}

// packed reads a run of numbers under one tag, which is the only case where
// a field's wire type may differ from its Go type's.
func (d *decoder) packed(f *field, tag uint64, data []byte, p unsafe.Pointer) error {
	if f.shape != repeated || f.kind > kindInt64 || tag&7 != wireBytes {
		return errWireType
	}
	if d.Builder != nil {
		return errScattered
	}
	for len(data) > 0 {
		_, n := binary.Uvarint(data)
		if n <= 0 {
			return errTruncated
		}
		if err := d.field(f, data[:n], nil, p); err != nil {
			return err
		}
		data = data[n:]
	}
	return nil
}

func (d *decoder) value(v *value, data []byte, p unsafe.Pointer) error {
	switch v.kind {
	case kindMessage:
		return d.message(v.message, data, p)
	case kindStrings:
		if p != nil && *(*[]string)(p) == nil {
			*(*[]string)(p) = []string{}
		}
		return d.message(v.message, data, p)
	case kindTime:
		return d.time(v, data, (*metav1.Time)(p))
	case kindQuantity:
		return d.quantities.decode(data, (*resource.Quantity)(p))
	// These two are called by name. Through an interface, the linker would keep
	// the generated Unmarshal of every kind, a tenth of a program or more.
	case kindMicroTime:
		return cmp.Or((*metav1.MicroTime)(p), &d.microTime).Unmarshal(data)
	case kindFields:
		d.spend(len(data))
		return cmp.Or((*metav1.FieldsV1)(p), &d.fields).Unmarshal(data)
	}
	if p == nil {
		return nil
	}
	switch v.kind {
	case kindString:
		*(*string)(p) = d.text(data)
	case kindBytes:
		*(*[]byte)(p) = d.bytes(data)
	case kindBool:
		*(*bool)(p) = varint(data) != 0
	case kindInt32:
		*(*int32)(p) = int32(varint(data))
	case kindInt64:
		*(*int64)(p) = int64(varint(data))
	}
	return nil
}

// time drops the nanoseconds, as upstream does so that protobuf and JSON agree.
func (d *decoder) time(v *value, data []byte, into *metav1.Time) error {
	if into == nil || len(data) == 0 {
		return d.message(v.message, data, nil)
	}
	d.timestamp.Seconds = 0
	err := d.message(v.message, data, unsafe.Pointer(&d.timestamp))
	into.Time = time.Unix(d.timestamp.Seconds, 0)
	return err
}

// entry adds one entry to the map at p. The two commonest kinds of map, labels
// and resource lists, avoid reflection.
func (d *decoder) entry(f *field, data, rest []byte, p unsafe.Pointer) error {
	if *(*unsafe.Pointer)(p) == nil {
		more, _ := measureRun(f.tag, rest)
		f.valueAt(p).Set(reflect.MakeMapWithSize(f.goType, 1+more))
	}
	switch f.message.fields[2].kind {
	case kindString:
		e := &d.stringEntry
		e.key, e.value = "", ""
		err := d.message(f.message, data, unsafe.Pointer(e))
		(*(*map[string]string)(p))[e.key] = e.value
		return err
	case kindQuantity:
		e := &d.amountEntry
		e.key, e.value = "", resource.Quantity{}
		err := d.message(f.message, data, unsafe.Pointer(e))
		(*(*map[string]resource.Quantity)(p))[e.key] = e.value
		return err
	}
	e := reflect.New(f.elemType)
	err := d.message(f.message, data, e.UnsafePointer())
	value := e.Elem().Field(1)
	if value.Kind() == reflect.Slice && value.IsNil() {
		value = reflect.MakeSlice(value.Type(), 0, 0) // as upstream gives
	}
	f.valueAt(p).SetMapIndex(e.Elem().Field(0), value)
	return err
}

// measureRun counts the fields with the given tag that b starts with, and their bytes.
func measureRun(tag uint64, b []byte) (count, size int) {
	for size < len(b) && b[size]&0x7f == byte(tag&0x7f) {
		field, rest, err := Cut(b[size:])
		if err != nil || field.Tag != tag {
			break
		}
		count, size = count+1, len(b)-len(rest)
	}
	return count, size
}

func varint(data []byte) uint64 {
	n, _ := binary.Uvarint(data)
	return n
}

func (v *value) allocate() unsafe.Pointer {
	switch v.kind {
	case kindBool:
		return unsafe.Pointer(new(bool))
	case kindInt32:
		return unsafe.Pointer(new(int32))
	case kindInt64:
		return unsafe.Pointer(new(int64))
	case kindString:
		return unsafe.Pointer(new(string))
	}
	return reflect.New(v.elemType).UnsafePointer()
}

type sliceHeader struct {
	data     unsafe.Pointer
	len, cap int
}

// valueAt is reflect.NewAt(f.goType, p).Elem() without its search for the
// pointer type: it puts p into an interface that already has that type.
func (f *field) valueAt(p unsafe.Pointer) reflect.Value {
	boxed := f.zero
	(*[2]unsafe.Pointer)(unsafe.Pointer(&boxed))[1] = p
	return reflect.ValueOf(boxed).Elem()
}

package codec

import (
	"bytes"
	"errors"
	"math"
	"reflect"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/internal/codec/intern"
)

// A reader decodes an object from JSON, and notices in the same pass what its Go
// type would not write back. Package json has no place for that but hooks, which
// slow down every value.
//
// It builds only the common shapes, from the tokens of package jsontext, and
// hands the leaves to package json. At anything unusual it gives up, and the
// caller has that package decode the whole object, or say what is wrong with it.
type reader struct {
	dec     *jsontext.Decoder
	options json.Options // for the leaves
	sparse  bool
	strings intern.Table

	// sought holds the losses that the caller asks about, and that are not yet found.
	sought Loss
	// respelling is what another spelling counts as, in the part being read.
	respelling Loss
}

var (
	readers    = sync.Pool{New: func() any { return new(reader) }}
	errUnusual = errors.New("the value is left to package json")
)

// read fills the zero struct that into points to, and returns which of the sought losses it has.
func (f *jsonForm) read(data []byte, into any, sought Loss) (found Loss, _ error) {
	r := readers.Get().(*reader)
	defer readers.Put(r)
	r.options, r.sparse, r.sought, r.respelling = f.lenient, f.sparse, sought, Respells
	err := scan(data, func(dec *jsontext.Decoder) error {
		r.dec = dec
		if err := r.value(f.shape(), reflect.ValueOf(into).Elem()); err != nil {
			return err
		}
		return expectEnd(dec)
	})
	return sought &^ r.sought, err
}

func (r *reader) found(loss Loss) { r.sought &^= loss }

func (r *reader) seeks(loss Loss) bool { return r.sought&loss != 0 }

func (r *reader) value(s *shape, v reflect.Value) (err error) {
	switch {
	case s.kind == reflect.Struct && r.dec.PeekKind() == '{':
		return r.structure(s, v)
	case s.kind == reflect.Slice && r.dec.PeekKind() == '[':
		return r.list(s, v)
	case s.kind == reflect.Map && r.dec.PeekKind() == '{':
		return r.dictionary(s, v)
	case s.kind == reflect.Pointer && r.dec.PeekKind() != 'n':
		v.Set(reflect.New(s.elem.goType))
		return r.value(s.elem, v.Elem())
	case s.kind == reflect.Interface:
		*v.Addr().Interface().(*any), err = readUntyped(r.dec)
		return err
	}
	data, err := r.dec.ReadValue()
	if err != nil || r.scalar(s, v, data) {
		return err
	}
	return r.leaf(s, v, data)
}

func (r *reader) structure(s *shape, v reflect.Value) error {
	whole, missing, i := r.dec.StackDepth() == 0, s.always, -1
	_, err := r.dec.ReadToken()
	for err == nil && r.dec.PeekKind() != '}' {
		var name Raw
		name, err = r.dec.ReadValue()
		if err != nil {
			return err
		}
		i = s.find(name, i)
		switch {
		case s.extra >= 0 && (i < 0 || r.dec.PeekKind() == 'n'):
			err = r.extra(v.Field(s.extra), string(unquote(name)))
		case i < 0:
			r.found(Lacks)
			_, err = r.dec.ReadValue()
		default:
			f := &s.fields[i]
			if whole {
				r.respelling = f.respelling
			}
			if f.always {
				missing--
			}
			err = r.field(f, v)
		}
	}
	if whole {
		r.respelling = Respells
	}
	if missing > 0 {
		r.found(r.respelling)
	}
	if err != nil {
		return err
	}
	return expect(r.dec, '}')
}

func (r *reader) field(f *shapeField, v reflect.Value) error {
	for _, i := range f.Index {
		if v.Kind() == reflect.Pointer { // to an embedded struct
			if v.IsNil() {
				v.Set(reflect.New(v.Type().Elem()))
			}
			v = v.Elem()
		}
		v = v.Field(i)
	}
	if !v.IsZero() { // the name has come twice
		return errUnusual
	}
	err := r.value(f.shape, v)
	if r.seeks(r.respelling) && f.Omits(v, r.sparse) {
		r.found(r.respelling)
	}
	return err
}

// extra keeps a member in the Extra field of a generated struct.
func (r *reader) extra(fields reflect.Value, name string) error {
	data, err := r.dec.ReadValue()
	if fields.IsNil() {
		fields.Set(reflect.MakeMap(fields.Type()))
	}
	fields.SetMapIndex(reflect.ValueOf(name), reflect.ValueOf(bytes.Clone(data)))
	return err
}

func (r *reader) list(s *shape, v reflect.Value) error {
	err := elements(r.dec, func() error {
		n := v.Len()
		v.Grow(1)
		v.SetLen(n + 1)
		return r.value(s.elem, v.Index(n))
	})
	if v.IsNil() {
		v.Set(reflect.MakeSlice(s.goType, 0, 0))
	}
	return err
}

func (r *reader) dictionary(s *shape, v reflect.Value) error {
	v.Set(reflect.MakeMap(s.goType))
	key, entry := reflect.New(s.goType.Key()).Elem(), reflect.New(s.elem.goType).Elem()
	return members(r.dec, func(name []byte) error {
		key.SetString(r.strings.String(name))
		entry.SetZero()
		err := r.value(s.elem, entry)
		v.SetMapIndex(key, entry)
		return err
	})
}

// scalar sets a value that has only one spelling, and reports whether data is one.
func (r *reader) scalar(s *shape, v reflect.Value, data Raw) bool {
	switch kind := data.Kind(); {
	case s.kind == reflect.String && kind == '"':
		v.SetString(r.strings.String(unquote(data)))
	case s.kind == reflect.Bool && (kind == 't' || kind == 'f'):
		v.SetBool(kind == 't')
	case reflect.Int <= s.kind && s.kind <= reflect.Int64:
		n, err := strconv.ParseInt(string(data), 10, 64)
		if err != nil || v.OverflowInt(n) {
			return false
		}
		v.SetInt(n)
	case reflect.Uint <= s.kind && s.kind <= reflect.Uint64:
		n, err := strconv.ParseUint(string(data), 10, 64)
		if err != nil || v.OverflowUint(n) {
			return false
		}
		v.SetUint(n)
	case s.kind == reflect.Float64 && kind == '0':
		x, err := strconv.ParseFloat(string(data), 64)
		if math.Abs(x) >= 1<<53 { // its last digits may be gone
			r.found(Lacks)
		}
		v.SetFloat(x)
		return err == nil
	case s.isTime && len(data) == len(`"2006-01-02T15:04:05Z"`):
		t := v.Addr().Interface().(*metav1.Time)
		err := t.Time.UnmarshalJSON(data)
		t.Time = t.Local()
		return err == nil && !t.IsZero()
	default:
		return false
	}
	return true
}

// leaf has a value decoded, and then finds out what became of it.
func (r *reader) leaf(s *shape, v reflect.Value, data Raw) (err error) {
	into := v.Addr().Interface()
	if s.unmarshaler {
		err = into.(json.Unmarshaler).UnmarshalJSON(data)
	} else {
		err = json.Unmarshal(data, into, r.options)
	}
	switch kind := data.Kind(); {
	case err != nil:
	case kind == '{' || kind == '[':
		if !s.keepsEverything && r.seeks(Lacks) && dropsMembers(data, into) {
			r.found(Lacks)
		}
	case r.seeks(r.respelling) && !writes(into, data):
		r.found(r.respelling)
	}
	return err
}

// writes reports whether a value is encoded as the given scalar.
func writes(value any, scalar Raw) bool {
	var written Raw
	if marshaler, ok := value.(json.Marshaler); ok {
		written, _ = marshaler.MarshalJSON() // a failure writes something else
	} else {
		written, _ = json.Marshal(value, overlookingTags)
	}
	if written.Kind() == '"' && scalar.Kind() == '"' && !bytes.Equal(written, scalar) {
		return written.IsValid() && bytes.Equal(unquote(written), unquote(scalar))
	}
	return bytes.Equal(written, scalar)
}

package prune

import (
	"errors"
	"reflect"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeskiff/skiff/internal/codec"
)

// Rule says which struct fields are left out.
type Rule int

const (
	// ZeroValues leaves out each field whose Go value is zero, whatever its tag
	// says. That loses nothing where the server decodes into the same Go type.
	ZeroValues Rule = iota
	// Tags leaves out nulls and what the JSON tags allow. It is for custom
	// resources, whose schema may require a 0 or default a missing false to true.
	// Unlike in encoding/json, omitempty covers a struct with nothing in it.
	Tags
)

// maxDepth ends the walk of a value that contains itself.
const maxDepth = 2000

var errTooDeep = errors.New("the object nests too deeply; does it contain itself?")

// JSON encodes the struct that obj points to. The fields at the paths in zero
// are written even if the rule leaves them out.
func JSON(obj any, rule Rule, zero []string) ([]byte, error) {
	if u, ok := obj.(*unstructured.Unstructured); ok {
		return codec.MarshalJSON(u) // a map holds only what was set
	}
	v := reflect.ValueOf(obj)
	p := planFor(v.Type())
	forced, err := parsePaths(p, zero)
	if err != nil {
		return nil, err
	}
	e := encoder{rule: rule, out: make([]byte, 0, 1024)}
	e.value(p, v, forced)
	return e.out, e.err
}

type encoder struct {
	rule  Rule
	out   []byte
	depth int
	err   error
}

func (e *encoder) value(p *plan, v reflect.Value, forced paths) {
	if e.depth++; e.depth > maxDepth {
		e.err = errTooDeep
	}
	switch {
	case e.err != nil:
	case len(forced) == 0 && isNil(p, v):
		e.out = append(e.out, "null"...)
	default:
		e.present(p, v, forced)
	}
	e.depth--
}

func isNil(p *plan, v reflect.Value) bool {
	switch p.kind {
	case reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface:
		return v.IsNil()
	}
	return false
}

func (e *encoder) present(p *plan, v reflect.Value, forced paths) {
	switch p.kind {
	case reflect.String:
		e.text(v.String())
	case reflect.Bool:
		e.out = strconv.AppendBool(e.out, v.Bool())
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		e.out = strconv.AppendInt(e.out, v.Int(), 10)
	case reflect.Pointer:
		if v.IsNil() {
			v = reflect.New(p.elem.goType)
		}
		e.value(p.elem, v.Elem(), forced)
	case reflect.Interface:
		if v.IsNil() {
			e.leaf(v)
		} else {
			e.value(planFor(v.Elem().Type()), v.Elem(), nil)
		}
	case reflect.Struct:
		e.structure(p, v, forced)
	case reflect.Slice, reflect.Array:
		e.list(p, v, forced)
	case reflect.Map:
		e.dictionary(p, v, forced)
	default:
		e.leaf(v)
	}
}

func (e *encoder) structure(p *plan, v reflect.Value, forced paths) {
	e.out = append(e.out, '{')
	for i := range p.fields {
		f := &p.fields[i]
		value, err := v.FieldByIndexErr(f.Index)
		inner := forced.member(f.Member)
		if err != nil { // in an embedded struct whose pointer is nil
			value = reflect.Zero(f.Type)
		}
		if len(inner) > 0 && f.plan.indirect().elem != nil && value.IsZero() && !inner.endHere() {
			inner = nil // there are no items for the paths to go on to
		}
		if len(inner) == 0 && (err != nil || e.omits(f, value)) {
			continue
		}
		member := len(e.out)
		e.out = append(e.out, f.prefix...)
		start := len(e.out)
		e.value(f.plan, value, inner)
		switch written := e.out[start:]; {
		case len(inner) == 0 && e.withdraws(f, written):
			e.out = e.out[:member]
			continue
		case f.Quoted && quotable(f.Type) && e.err == nil:
			e.out = e.out[:start]
			e.text(string(written))
		}
		e.out = append(e.out, ',')
	}
	e.close('}')
}

// omits reports whether a field's Go value is reason to leave it out.
func (e *encoder) omits(f *field, v reflect.Value) bool {
	switch {
	case e.rule == ZeroValues:
		return v.IsZero()
	case f.OmitZero && (v.IsZero() && !f.ownZero || f.ownZero && saysZero(v)):
		return true
	case !f.OmitEmpty || f.plan.kind == reflect.Struct:
		return false
	}
	switch v.Kind() {
	case reflect.Slice, reflect.Map, reflect.Array:
		return v.Len() == 0
	}
	return v.IsZero()
}

func saysZero(v reflect.Value) bool {
	for v.Kind() == reflect.Pointer && !v.IsNil() {
		v = v.Elem()
	}
	return v.Kind() == reflect.Pointer || pointerTo(v).(zeroer).IsZero()
}

// withdraws reports whether a field's JSON is reason to leave it out.
func (e *encoder) withdraws(f *field, written []byte) bool {
	return string(written) == "null" || e.rule == Tags && f.OmitEmpty && f.plan.kind == reflect.Struct && string(written) == "{}"
}

// quotable reports whether the "string" option of a tag has an effect.
func quotable(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return !isLeaf(t) && (t.Kind() <= reflect.Float64 || t.Kind() == reflect.String)
}

func (e *encoder) list(p *plan, v reflect.Value, forced paths) {
	e.out = append(e.out, '[')
	for i := range v.Len() {
		var inner paths
		if len(forced) > 0 {
			inner = forced.item(strconv.Itoa(i))
		}
		e.value(p.elem, v.Index(i), inner)
		e.out = append(e.out, ',')
	}
	e.close(']')
}

func (e *encoder) dictionary(p *plan, v reflect.Value, forced paths) {
	e.out = append(e.out, '{')
	key, value := reflect.New(p.goType.Key()).Elem(), reflect.New(p.elem.goType).Elem()
	for entries := v.MapRange(); entries.Next(); {
		key.SetIterKey(entries)
		value.SetIterValue(entries)
		inner := forced.item(key.String())
		if e.rule == Tags && len(inner) == 0 && isNil(p.elem, value) {
			continue
		}
		e.text(key.String())
		e.out = append(e.out, ':')
		e.value(p.elem, value, inner)
		e.out = append(e.out, ',')
	}
	e.close('}')
}

// close ends an object or array, in place of its last comma.
func (e *encoder) close(bracket byte) {
	if last := len(e.out) - 1; e.out[last] == ',' {
		e.out = e.out[:last]
	}
	e.out = append(e.out, bracket)
}

func (e *encoder) text(s string) {
	e.out, _ = jsontext.AppendQuote(e.out, s) // invalid UTF-8 is replaced, as upstream does
}

func (e *encoder) leaf(v reflect.Value) {
	var (
		data []byte
		err  error
	)
	switch leaf := pointerTo(v).(type) {
	case json.Marshaler:
		data, err = leaf.MarshalJSON()
	case *[]byte:
		data, err = codec.MarshalJSON(append([]byte{}, *leaf...)) // a nil value in a Secret is empty, not null
	default:
		data, err = codec.MarshalJSON(leaf)
	}
	if e.err = err; err == nil {
		e.out, e.err = jsontext.AppendFormat(e.out, data, jsontext.AllowInvalidUTF8(true))
	}
}

// pointerTo returns a pointer to v or to a copy of it, which has all its methods.
func pointerTo(v reflect.Value) any {
	if v.CanAddr() {
		return v.Addr().Interface()
	}
	pointer := reflect.New(v.Type())
	pointer.Elem().Set(v)
	return pointer.Interface()
}

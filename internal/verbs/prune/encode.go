package prune

import (
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/codec/jsontags"
	"github.com/kubeskiff/skiff/internal/verbs/apigroup"
)

// Rule says which struct fields are left out.
type Rule int

const (
	// ZeroValues leaves out each field whose Go value is zero, whatever its tag
	// says. That loses nothing where the server decodes into the same Go type.
	ZeroValues Rule = iota
	// Tags leaves out nulls and what the JSON tags allow. It is for custom
	// resources, whose schema may require a 0 or default a missing false to true.
	Tags
	// plain is Tags with its nulls, which is how the server itself would write
	// an atomic value of a built-in kind.
	plain
	// tidy is Tags in which omitempty also covers a struct with nothing in it.
	tidy
)

// RuleFor returns the rule for a Go type that stands for a kind in an API group.
func RuleFor(t *codec.Type, group string) Rule {
	if t.Protobuf() || apigroup.BuiltIn(group) { // the server decodes it into a Go type
		return ZeroValues
	}
	return Tags
}

// maxDepth ends the walk of a value that contains itself.
const maxDepth = 2000

var errTooDeep = errors.New("the object nests too deeply; does it contain itself?")

type encoder struct {
	rule   Rule
	sparse bool
	out    []byte
	depth  int
	err    error

	path           []string // to the value being written
	zeros, empties paths    // as in Body
	// settled is set within a value whose zeros are accounted for: it is an
	// implicit zero itself, or the caller has listed it in Zero.
	settled bool
}

var encoders = sync.Pool{New: func() any { return new(encoder) }}

func encode(root *plan, v reflect.Value, rule Rule, m *marks) (Body, error) {
	e := encoders.Get().(*encoder)
	defer encoders.Put(e)
	*e = encoder{rule: rule, sparse: root.indirect().sparse, out: e.out[:0], path: e.path[:0]}
	e.value(root, v, m)
	const spare = 64 // for what ResolveAliases adds
	return Body{append(make([]byte, 0, len(e.out)+spare), e.out...), e.zeros, e.empties}, e.err
}

func (e *encoder) value(p *plan, v reflect.Value, m *marks) {
	e.depth++
	rule, settled := e.rule, e.settled
	e.settled = settled || m != nil && m.zero.endHere()
	if p.atomic && rule == ZeroValues {
		e.rule = plain
	}
	switch {
	case e.err != nil:
	case e.depth > maxDepth:
		e.err = errTooDeep
	case !m.hasZero() && isNil(p, v):
		e.out = append(e.out, "null"...)
	default:
		e.present(p, v, m)
	}
	e.rule, e.settled = rule, settled
	e.depth--
}

// step writes a member or an item.
func (e *encoder) step(name string, p *plan, v reflect.Value, m *marks) {
	e.path = append(e.path, name)
	e.value(p, v, m)
	e.path = e.path[:len(e.path)-1]
}

func isNil(p *plan, v reflect.Value) bool { return canBeNil(p.kind) && v.IsNil() }

func (e *encoder) present(p *plan, v reflect.Value, m *marks) {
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
		e.value(p.elem, v.Elem(), m)
	case reflect.Interface:
		if v.IsNil() {
			e.leaf(v)
		} else {
			e.value(planFor(v.Elem().Type()), v.Elem(), nil)
		}
	case reflect.Struct:
		e.structure(p, v, m)
	case reflect.Slice, reflect.Array:
		e.list(p, v, m)
	case reflect.Map:
		e.dictionary(p, v, m)
	default:
		if len(p.fields) > 0 {
			e.ownStructure(p, v, m)
		} else {
			e.leaf(v)
		}
	}
}

func (e *encoder) structure(p *plan, v reflect.Value, m *marks) {
	e.out = append(e.out, '{')
	if m == nil { // as nearly always
		e.members(p, v)
	} else {
		e.markedMembers(p, v, m)
	}
	e.close('}')
}

func (e *encoder) members(p *plan, v reflect.Value) {
	for i := range p.fields {
		f := &p.fields[i]
		value, err := v.Field(f.Index[0]), error(nil)
		if len(f.Index) > 1 {
			value, err = v.FieldByIndexErr(f.Index)
		}
		switch {
		case err != nil, f.nilIsOmitted && value.IsNil(), e.omits(f, value):
		case f.plan.kind == reflect.String && !f.Quoted && value.Len() > 0: // the most common value needs no rule
			e.out = append(e.out, f.prefix...)
			e.text(value.String())
			e.out = append(e.out, ',')
		default:
			e.member(f, value, nil)
		}
	}
}

func (e *encoder) markedMembers(p *plan, v reflect.Value, m *marks) {
	for i := range p.fields {
		f := &p.fields[i]
		value, err := v.FieldByIndexErr(f.Index)
		if err != nil { // in an embedded struct whose pointer is nil
			value = reflect.Zero(f.Type)
		}
		inner := m.member(f.Member)
		if inner.hasZero() && f.plan.indirect().elem != nil && value.IsZero() && !inner.zero.endHere() {
			inner = marks{only: inner.only}.orNil() // there are no items for the paths to go on to
		}
		if inner != nil || err == nil && !e.omits(f, value) {
			e.member(f, value, inner)
		}
	}
}

func (e *encoder) member(f *field, v reflect.Value, m *marks) {
	rule, settled := e.rule, e.settled
	implicit := !settled && m == nil && (rule == Tags || rule == ZeroValues && f.selectsAll) && v.IsZero()
	e.settled = settled || implicit
	if f.atomic && rule == ZeroValues {
		e.rule = plain
	}
	before := len(e.out)
	e.out = append(e.out, f.prefix...)
	start := len(e.out)
	e.step(f.Member, f.plan, v, m)
	e.rule, e.settled = rule, settled

	switch written := e.out[start:]; {
	case string(written) == "null":
		if !m.hasZero() && rule != plain {
			e.out = e.out[:before]
			return
		}
	case rule == tidy && f.OmitEmpty && f.plan.kind == reflect.Struct && string(written) == "{}":
		e.out = e.out[:before]
		return
	case f.Quoted && quotable(f.Type) && e.err == nil:
		e.out = e.out[:start]
		e.text(string(written))
	}
	e.out = append(e.out, ',')
	switch {
	case implicit:
		e.zeros = append(e.zeros, append(slices.Clone(e.path), f.Member))
	case rule == ZeroValues && m == nil && (v.Kind() == reflect.Slice || v.Kind() == reflect.Map) && v.Len() == 0:
		e.empties = append(e.empties, append(slices.Clone(e.path), f.Member))
	}
}

// ownStructure writes a struct that encodes itself. A pass over its fields finds
// its zeros, and supplies the members that the caller's paths ask for, and those
// that a generated method has written without knowing that the object is sparse.
func (e *encoder) ownStructure(p *plan, v reflect.Value, m *marks) {
	start := len(e.out)
	e.leaf(v)
	end := len(e.out)
	if e.err != nil || e.out[start] != '{' {
		return
	}
	e.structure(p, v, m)
	byFields := e.sparse && p.hasExtra
	if e.err != nil || m == nil && !byFields {
		e.out, e.err = e.out[:end], nil // the method has succeeded
		return
	}
	members := codec.Members(e.out[start:end])
	for name, value := range codec.Members(e.out[end:]) {
		if inner := m.member(name); byFields || inner.hasZero() || inner != nil && members[name] == nil {
			members[name] = value
		}
	}
	e.out = append(e.out[:start], codec.JoinMembers(members)...)
}

// omits reports whether a field's Go value is reason to leave it out.
func (e *encoder) omits(f *field, v reflect.Value) bool {
	switch {
	case e.rule == ZeroValues:
		return !f.selectsAll && v.IsZero()
	case e.rule == tidy && f.OmitEmpty && f.plan.kind == reflect.Invalid && v.IsZero():
		return true
	}
	return f.Omits(v, e.sparse)
}

// quotable reports whether the "string" option of a tag has an effect.
func quotable(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return !jsontags.SelfEncoding(t) && (t.Kind() <= reflect.Float64 || t.Kind() == reflect.String)
}

func (e *encoder) list(p *plan, v reflect.Value, m *marks) {
	e.out = append(e.out, '[')
	for i := range v.Len() {
		index := strconv.Itoa(i)
		e.step(index, p.elem, v.Index(i), m.item(index))
		e.out = append(e.out, ',')
	}
	e.close(']')
}

func (e *encoder) dictionary(p *plan, v reflect.Value, m *marks) {
	switch entries := v.Interface().(type) {
	case map[string]string:
		writeSorted(e, entries, e.text)
		return
	case corev1.ResourceList:
		writeSorted(e, entries, func(q resource.Quantity) { e.text(q.String()) })
		return
	}
	// The entries are written as they come, and then put in order.
	type entry struct {
		name       string
		start, end int
	}
	var (
		start      = len(e.out)
		entries    = make([]entry, 0, 8)
		key, value = reflect.New(p.goType.Key()).Elem(), reflect.New(p.elem.goType).Elem()
	)
	for iter := v.MapRange(); iter.Next(); {
		key.SetIterKey(iter)
		value.SetIterValue(iter)
		name, from := key.String(), len(e.out)
		inner := m.item(name)
		if (e.rule == Tags || e.rule == tidy) && !inner.hasZero() && isNil(p.elem, value) {
			continue
		}
		e.text(name)
		e.out = append(e.out, ':')
		e.step(name, p.elem, value, inner)
		e.out = append(e.out, ',')
		entries = append(entries, entry{name, from - start, len(e.out) - start})
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	written := append(make([]byte, 0, 256), e.out[start:]...)
	e.out = append(e.out[:start], '{')
	for _, entry := range entries {
		e.out = append(e.out, written[entry.start:entry.end]...)
	}
	e.close('}')
}

// writeSorted writes labels and resources, at a third of the cost of reflection.
func writeSorted[K ~string, V any](e *encoder, entries map[K]V, write func(V)) {
	names := make([]K, 0, 16)
	for name := range entries {
		names = append(names, name)
	}
	slices.Sort(names)
	e.out = append(e.out, '{')
	for _, name := range names {
		e.text(string(name))
		e.out = append(e.out, ':')
		write(entries[name])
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
	switch leaf := jsontags.PointerTo(v).(type) {
	case json.Marshaler:
		data, err = leaf.MarshalJSON()
	case *[]byte:
		data, err = codec.MarshalJSON(append([]byte{}, *leaf...)) // a nil value in a Secret is empty, not null
	default:
		data, err = codec.MarshalJSON(leaf)
	}
	e.err = err
	if err == nil {
		e.out, e.err = jsontext.AppendFormat(e.out, data, jsontext.AllowInvalidUTF8(true))
	}
}

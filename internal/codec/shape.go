package codec

import (
	"reflect"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/internal/codec/jsontags"
)

// shape is what a reader needs to know about a type, worked out once.
type shape struct {
	// kind is reflect.Invalid for a leaf, which its method or package json decodes.
	kind   reflect.Kind
	goType reflect.Type
	elem   *shape // of a pointer, slice or map

	// These describe a struct.
	fields []shapeField // in order of name, as a server writes a custom object
	always int          // how many of the fields are always written
	extra  int          // as from jsontags.Extra

	// These describe a leaf.
	isTime, unmarshaler, keepsEverything bool
}

type shapeField struct {
	jsontags.Field
	quoted string
	shape  *shape
	always bool // a struct of Kubernetes writes even its zero, and not as null
	// respelling is what another spelling within a field of the whole object counts as.
	respelling Loss
}

// find returns the index of the field with a quoted name, or -1. It is quickest
// for one that comes soon after the previous.
func (s *shape) find(quoted []byte, previous int) int {
	for i := previous + 1; i < len(s.fields); i++ {
		if s.fields[i].quoted == string(quoted) {
			return i
		}
	}
	name := unquote(quoted)
	for i := range s.fields {
		if s.fields[i].Member == string(name) {
			return i
		}
	}
	return -1
}

// shapes builds the shapes within one kind's struct. It remembers those that it
// has begun, since a type may contain itself.
type shapes struct {
	begun  map[reflect.Type]*shape
	sparse bool
}

// shapeOfKind returns the shape of a whole object. Its metadata has no spelling,
// as a server rewrites that in any case.
func shapeOfKind(t reflect.Type) *shape {
	b := shapes{begun: map[reflect.Type]*shape{}, sparse: jsontags.Sparse(t)}
	root := new(shape)
	b.fill(root, t)
	for i := range root.fields {
		f := &root.fields[i]
		switch f.Member {
		case "metadata":
		case "status":
			f.respelling = RespellsStatus
		default:
			f.respelling = Respells
		}
	}
	return root
}

func (b shapes) of(t reflect.Type) *shape {
	s := b.begun[t]
	if s == nil {
		s = new(shape)
		b.begun[t] = s
		b.fill(s, t)
	}
	return s
}

func (b shapes) fill(s *shape, t reflect.Type) {
	s.goType, s.extra = t, jsontags.Extra(t)
	if s.extra < 0 && isLeaf(t) {
		s.isTime, s.unmarshaler, s.keepsEverything = t == reflect.TypeFor[metav1.Time](), jsontags.Has[json.Unmarshaler](t), keepsEverything(t)
		return
	}
	s.kind = t.Kind()
	switch s.kind {
	case reflect.Pointer, reflect.Slice, reflect.Map:
		s.elem = b.of(t.Elem())
	case reflect.Struct:
		for _, f := range jsontags.Fields(t) {
			always := f.Upstream && !f.Omits(reflect.Zero(f.Type), b.sparse) && !zeroIsNull(f.Type)
			s.fields = append(s.fields, shapeField{Field: f, quoted: `"` + f.Member + `"`, shape: b.of(f.Type), always: always})
			if always {
				s.always++
			}
		}
		slices.SortFunc(s.fields, func(a, b shapeField) int { return strings.Compare(a.Member, b.Member) })
	}
}

// isLeaf takes the fields of a type that only encodes itself at their word.
func isLeaf(t reflect.Type) bool {
	kind := t.Kind()
	return jsontags.SelfDecoding(t) || kind == reflect.Array || kind == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

// zeroIsNull reports whether a type's zero is written as null, which a server drops.
func zeroIsNull(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Map, reflect.Interface:
		return true
	}
	if !jsontags.SelfEncoding(t) || !keepsEverything(t) { // other methods may not expect a zero
		return false
	}
	zero, _ := json.Marshal(reflect.New(t).Interface(), overlookingTags)
	return string(zero) == "null"
}

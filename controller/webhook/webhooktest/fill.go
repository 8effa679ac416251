package webhooktest

import (
	"fmt"
	"math/rand/v2"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/codec/jsontags"
)

// A filler sets Go values at random, to what JSON can carry.
type filler struct{ *rand.Rand }

const maxDepth = 12 // ends recursive types

func (f filler) object(obj typed.Object, r typed.Resource) {
	if v := reflect.ValueOf(obj).Elem(); !jsontags.SelfEncoding(v.Type()) {
		f.fields(v, 0)
	}
	obj.GetObjectKind().SetGroupVersionKind(r.GroupVersionKind())
	obj.SetName(f.word())
	obj.SetUID(types.UID(f.word()))
	if r.Namespaced {
		obj.SetNamespace(f.word())
	}
	if f.IntN(2) == 0 {
		obj.SetLabels(map[string]string{f.word(): f.word()})
		obj.SetAnnotations(map[string]string{f.word(): f.word()})
	}
}

func (f filler) word() string {
	letters := make([]byte, 3+f.IntN(6))
	for i := range letters {
		letters[i] = byte('a' + f.IntN(26))
	}
	return string(letters)
}

func (f filler) fields(v reflect.Value, depth int) {
	for field, value := range v.Fields() {
		embedded := field.Anonymous && field.Type.Kind() == reflect.Struct
		switch {
		case field.Type == reflect.TypeFor[metav1.ObjectMeta]() && depth == 0:
		case embedded && !jsontags.SelfEncoding(field.Type):
			f.fields(value, depth)
		case value.CanSet() && f.IntN(5) > 0: // some stay zero
			f.fill(value, depth+1)
		}
	}
}

func (f filler) fill(v reflect.Value, depth int) {
	switch kind := v.Kind(); {
	case depth > maxDepth:
	case kind == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(v.Elem(), depth)
	case kind == reflect.Interface || jsontags.SelfEncoding(v.Type()):
		f.opaque(v)
	case kind == reflect.Struct:
		f.fields(v, depth)
	case kind == reflect.Slice || kind == reflect.Array:
		if kind == reflect.Slice {
			length := 1 + f.IntN(3)
			v.Set(reflect.MakeSlice(v.Type(), length, length))
		}
		for i := range v.Len() {
			f.fill(v.Index(i), depth+1)
		}
	case kind == reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		for range 1 + f.IntN(2) {
			key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			f.fill(key, depth+1)
			f.fill(value, depth+1)
			v.SetMapIndex(key, value)
		}
	case kind == reflect.String:
		v.SetString(f.word())
	case kind == reflect.Bool:
		v.SetBool(f.IntN(2) == 0)
	case v.CanInt(): // of every size, zero included
		v.SetInt(f.Int64() >> (64 - v.Type().Bits() + f.IntN(v.Type().Bits())))
	case v.CanUint():
		v.SetUint(f.Uint64() >> (65 - v.Type().Bits() + f.IntN(v.Type().Bits())))
	case v.CanFloat():
		v.SetFloat(float64(f.IntN(4000)) / 8)
	}
}

// opaque fills a type that decodes itself, such as a time or a quantity, with
// the first sample that it takes.
func (f filler) opaque(v reflect.Value) {
	n := 1 + f.IntN(58)
	samples := []string{
		fmt.Sprint(n), fmt.Sprintf(`"%dm"`, n), fmt.Sprintf(`"%ds"`, n), fmt.Sprintf(`{%q:%q}`, f.word(), f.word()),
		fmt.Sprintf(`"2030-01-02T03:04:%02d.000000Z"`, n),
	}
	for _, i := range f.Perm(len(samples)) {
		value := reflect.New(v.Type())
		if codec.UnmarshalJSON([]byte(samples[i]), value.Interface()) == nil {
			v.Set(value.Elem())
			return
		}
	}
}

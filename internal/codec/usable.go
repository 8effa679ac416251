package codec

import (
	"fmt"
	"reflect"

	"github.com/kubeskiff/skiff/internal/codec/jsontags"
)

// checkType says why a type cannot stand for API objects. Without it
// every object would fail on its own, and a cache would just be empty.
func checkType(pointer reflect.Type) error {
	if pointer.Kind() != reflect.Pointer {
		return fmt.Errorf("the Go type %s cannot hold an API object; it must be a pointer to a struct", pointer)
	}
	t := pointer.Elem()
	// Kubernetes' own kinds are sound, and the checks would cost a small program a
	// tenth of its CPU for a JSON form that it never uses.
	if builtIn(t) && pointer.Implements(reflect.TypeFor[Object]()) {
		return nil
	}
	if !reachesMetadata(t) {
		return fmt.Errorf("the Go type %s cannot hold an API object; it must embed metav1.TypeMeta by value, "+
			"and metav1.ObjectMeta with the tag `json:\"metadata\"`", t)
	}
	var err error
	jsontags.Walk(t, func(inner reflect.Type) bool {
		// What lies behind a pointer, list or map may never be there.
		if err != nil || inner.Kind() != reflect.Struct || jsontags.SelfDecoding(inner) {
			return false
		}
		for _, f := range jsontags.Fields(inner) {
			optional := !f.Named || (f.OmitEmpty || f.OmitZero) && f.Type.Kind() == reflect.Interface
			if !optional && jsontags.Unsupported(f.Type) {
				err = fmt.Errorf("the Go type %s cannot be decoded: its field %s is a %s, which has no JSON form; tag it `json:\"-\"`", t, f.Name, f.Type)
			}
		}
		return true
	})
	return err
}

// reachesMetadata reports whether a name in JSON arrives where the type's
// methods look for it, and whether there is a place for the kind.
func reachesMetadata(t reflect.Type) (ok bool) {
	defer func() { _ = recover() }() // a method was promoted through a nil pointer
	obj := reflect.New(t).Interface().(Object)
	obj.GetObjectKind().GroupVersionKind()
	if jsontags.SelfDecoding(t) {
		return true // it may insist on more than a name
	}
	return UnmarshalJSON([]byte(`{"metadata":{"name":"a"}}`), obj) == nil && obj.GetName() == "a"
}

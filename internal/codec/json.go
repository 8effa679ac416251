package codec

import (
	"errors"
	"reflect"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// kubernetesJSON is the dialect of sigs.k8s.io/json: version 1 semantics with
// case-sensitive names. Version 1 error reporting would parse everything twice.
var kubernetesJSON = json.JoinOptions(
	jsonv1.DefaultOptionsV1(),
	json.MatchCaseInsensitiveNames(false),
	jsonv1.ReportErrorsWithLegacySemantics(false),
	jsontext.EscapeForHTML(false),
)

// MarshalJSON encodes v as Kubernetes does.
func MarshalJSON(v any) ([]byte, error) {
	if u, ok := v.(*unstructured.Unstructured); ok {
		v = u.Object
	}
	return json.Marshal(v, kubernetesJSON)
}

// UnmarshalJSON decodes into the value that v points to as Kubernetes does:
// names are case-sensitive, and untyped whole numbers become int64.
func UnmarshalJSON(data []byte, v any) error {
	return TypeOf(reflect.TypeOf(v)).json().decode(data, v, nil)
}

type jsonOptions struct{ lenient, strict json.Options }

func jsonOptionsFor(t reflect.Type) jsonOptions {
	lenient := kubernetesJSON
	if holdsAny(t, map[reflect.Type]bool{}) { // the hook slows every value down
		lenient = json.JoinOptions(lenient, json.WithUnmarshalers(json.UnmarshalFromFunc(
			func(dec *jsontext.Decoder, into *any) (err error) {
				*into, err = readUntyped(dec)
				return err
			})))
	}
	return jsonOptions{lenient, json.JoinOptions(lenient, json.RejectUnknownMembers(true))}
}

func holdsAny(t reflect.Type, seen map[reflect.Type]bool) bool {
	if seen[t] {
		return false
	}
	seen[t] = true
	switch t.Kind() {
	case reflect.Interface:
		return t.NumMethod() == 0
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return holdsAny(t.Elem(), seen)
	case reflect.Struct:
		for member := range t.Fields() {
			if (member.IsExported() || member.Anonymous) && holdsAny(member.Type, seen) {
				return true
			}
		}
	}
	return false
}

// decode is strict until it has met an unknown field, so noticing one costs a
// second parse only once.
func (o jsonOptions) decode(data []byte, into any, unknown *atomic.Bool) error {
	if u, ok := into.(*unstructured.Unstructured); ok {
		return withoutValue(decodeUnstructured(data, u))
	}
	if unknown != nil && !unknown.Load() {
		err := json.Unmarshal(data, into, o.strict)
		if !errors.Is(err, json.ErrUnknownName) {
			return withoutValue(err)
		}
		unknown.Store(true)
		reflect.ValueOf(into).Elem().SetZero()
	}
	return withoutValue(json.Unmarshal(data, into, o.lenient))
}

// withoutValue keeps the offending value, which may be a secret, out of an
// error. Its path remains.
func withoutValue(err error) error {
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		semantic.JSONValue = nil
	}
	return err
}

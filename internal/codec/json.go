package codec

import (
	stdjson "encoding/json"
	"errors"
	"reflect"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "sigs.k8s.io/json"

	"github.com/kubeskiff/skiff/internal/codec/jsontags"
)

// kubernetesJSON is the dialect of sigs.k8s.io/json: version 1 semantics with
// case-sensitive names. Version 1 error reporting would parse everything twice.
var kubernetesJSON = json.JoinOptions(
	jsonv1.DefaultOptionsV1(),
	json.MatchCaseInsensitiveNames(false),
	jsonv1.ReportErrorsWithLegacySemantics(false),
	jsontext.EscapeForHTML(false),
)

// overlookingTags is the same dialect for types with sloppy tags.
var overlookingTags = json.JoinOptions(kubernetesJSON, jsonv1.ReportErrorsWithLegacySemantics(true))

// MarshalJSON encodes v as Kubernetes does.
func MarshalJSON(v any) ([]byte, error) {
	if u, ok := v.(*unstructured.Unstructured); ok {
		v = u.Object
	}
	if v != nil && TypeOf(reflect.TypeOf(v)).json().fit == jsontags.Irregular {
		return stdjson.Marshal(v)
	}
	return json.Marshal(v, overlookingTags) // which costs nothing here
}

// UnmarshalJSON decodes into the value that v points to as Kubernetes does:
// names are case-sensitive, and untyped whole numbers become int64.
func UnmarshalJSON(data []byte, v any) error {
	return TypeOf(reflect.TypeOf(v)).json().decode(data, v)
}

// jsonForm is how one Go type is read and written as JSON. Version 2 of package
// json is the faster, and serves every type that fits it. The others go through the
// libraries that Kubernetes uses, so that any struct has the same values here.
type jsonForm struct {
	fit     jsontags.Fit
	lenient json.Options
	// tolerant is lenient with storedFormats, for a second try. A built-in kind needs none.
	tolerant json.Options
	// opaque is set if a method within the type may drop members unseen.
	opaque bool
	// These serve a reader.
	shape  func() *shape
	sparse bool
}

func jsonFormOf(t reflect.Type) *jsonForm {
	f := &jsonForm{fit: jsontags.FitOf(t), sparse: jsontags.Sparse(t), shape: sync.OnceValue(func() *shape { return shapeOfKind(t) })}
	holdsAny := false
	jsontags.Walk(t, func(t reflect.Type) bool {
		holdsAny = holdsAny || t == reflect.TypeFor[any]()
		if !jsontags.Has[json.Unmarshaler](t) {
			return true
		}
		f.opaque = f.opaque || !keepsEverything(t)
		return jsontags.Has[json.UnmarshalerFrom](t) // a method that is given the decoder is also given its options
	})

	f.lenient = kubernetesJSON
	if f.fit == jsontags.Sloppy {
		f.lenient = overlookingTags
	}
	var hook *json.Unmarshalers
	if holdsAny { // a hook slows every value down
		hook = json.UnmarshalFromFunc(decodeAny)
		f.lenient = json.JoinOptions(f.lenient, json.WithUnmarshalers(hook))
	}
	if !builtIn(t) {
		f.tolerant = json.JoinOptions(f.lenient, json.WithUnmarshalers(json.JoinUnmarshalers(hook, storedFormats)))
	}
	return f
}

func decodeAny(dec *jsontext.Decoder, into *any) (err error) {
	*into, err = readUntyped(dec)
	return err
}

func (f *jsonForm) decode(data []byte, into any) error {
	if u, ok := into.(*unstructured.Unstructured); ok {
		return withoutValue(decodeUnstructured(data, u))
	}
	if f.fit == jsontags.Irregular {
		return kjson.UnmarshalCaseSensitivePreserveInts(data, into)
	}
	err := json.Unmarshal(data, into, f.lenient)
	if err != nil && f.tolerant != nil {
		err = json.Unmarshal(data, into, f.tolerant)
	}
	return withoutValue(err)
}

// decodeObject fills the zero struct that into points to, and returns which of
// the sought losses it has.
func (f *jsonForm) decodeObject(data []byte, into any, sought Loss) (found Loss, _ error) {
	switch _, untyped := into.(*unstructured.Unstructured); {
	case untyped, f.fit == jsontags.Irregular && sought == 0:
		return 0, f.decode(data, into)
	case f.fit == jsontags.Irregular:
		unknown, err := kjson.UnmarshalStrict(data, into, kjson.DisallowUnknownFields)
		if err == nil && (len(unknown) > 0 || f.opaque && dropsMembers(data, into)) {
			found = Lacks
		}
		return found, err
	}
	found, err := f.read(data, into, sought)
	if err == nil {
		return found, nil
	}
	// If this succeeds, the type has no exact form for some value, such as the duration 1d.
	reflect.ValueOf(into).Elem().SetZero()
	return sought & Lacks, f.decode(data, into)
}

// withoutValue keeps the offending value, which may be a secret, out of an
// error. Its path remains.
func withoutValue(err error) error {
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		semantic.JSONValue = nil
	}
	return err
}

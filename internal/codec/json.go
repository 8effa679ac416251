package codec

import (
	stdjson "encoding/json"
	"errors"
	"reflect"
	"slices"
	"sync/atomic"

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
	fit             jsontags.Fit
	lenient, strict json.Options
	// tolerant is lenient with storedFormats, for a second try. A built-in kind needs none.
	tolerant json.Options
	// opaque holds the types within whose methods may drop members unseen.
	opaque map[reflect.Type]bool
	// lastUnknown is the path of a member that the last object had and the type
	// lacks, or nil. Where a type is slim or old, the next object tends to have it too.
	lastUnknown atomic.Pointer[[]string]
}

func jsonFormOf(t reflect.Type) *jsonForm {
	f := &jsonForm{fit: jsontags.FitOf(t), opaque: map[reflect.Type]bool{}}
	var holdsAny, holdsFloat bool
	jsontags.Walk(t, func(t reflect.Type) bool {
		holdsAny = holdsAny || t == reflect.TypeFor[any]()
		holdsFloat = holdsFloat || t == reflect.TypeFor[float64]()
		// A method that is given the decoder is also given its options.
		if !jsontags.Has[json.Unmarshaler](t) || f.fit != jsontags.Irregular && jsontags.Has[json.UnmarshalerFrom](t) {
			return true
		}
		if !keepsEverything(t) {
			f.opaque[t] = true
		}
		return false
	})

	dialect := kubernetesJSON
	if f.fit == jsontags.Sloppy {
		dialect = overlookingTags
	}
	// A hook slows every value down, so a type gets only those that it needs.
	var hooks []*json.Unmarshalers
	withHooks := func(options json.Options) json.Options {
		if len(hooks) == 0 {
			return options
		}
		return json.JoinOptions(options, json.WithUnmarshalers(json.JoinUnmarshalers(hooks...)))
	}
	if holdsAny {
		hooks = append(hooks, json.UnmarshalFromFunc(decodeAny))
	}
	f.lenient = withHooks(dialect)
	if !builtIn(t) {
		f.tolerant = json.JoinOptions(dialect, json.WithUnmarshalers(json.JoinUnmarshalers(append(hooks, storedFormats)...)))
	}
	if holdsFloat {
		hooks = append(hooks, json.UnmarshalFromFunc(noticeRounding))
	}
	if len(f.opaque) > 0 {
		hooks = append(hooks, json.UnmarshalFromFunc(f.decodeOpaque))
	}
	f.strict = withHooks(json.JoinOptions(dialect, json.RejectUnknownMembers(true)))
	return f
}

func decodeAny(dec *jsontext.Decoder, into *any) (err error) {
	*into, err = readUntyped(dec)
	return err
}

var errDropped = errors.New("the type would not write the whole value back")

// decodeOpaque lets a value decode itself, and then finds out what it dropped.
func (f *jsonForm) decodeOpaque(dec *jsontext.Decoder, into json.Unmarshaler) error {
	if kind := dec.PeekKind(); kind != '{' && kind != '[' || !f.opaque[reflect.TypeOf(into).Elem()] {
		return errors.ErrUnsupported // decode it as usual
	}
	data, err := dec.ReadValue()
	if err != nil {
		return err
	}
	if err := into.UnmarshalJSON(data); err != nil {
		return err
	}
	if dropsMembers(data, into) {
		return errDropped
	}
	return nil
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

// decodeNoticing is decode that also reports whether data has a member that
// the type lacks, or a value that it would not write back. Finding one costs a
// second parse, unless the last object had the same one.
func (f *jsonForm) decodeNoticing(data []byte, into any) (lacking bool, _ error) {
	if _, ok := into.(*unstructured.Unstructured); ok {
		return false, f.decode(data, into)
	}
	if f.fit == jsontags.Irregular {
		unknown, err := kjson.UnmarshalStrict(data, into, kjson.DisallowUnknownFields)
		return err == nil && (len(unknown) > 0 || len(f.opaque) > 0 && dropsMembers(data, into)), err
	}
	if path := f.lastUnknown.Load(); path != nil {
		if _, end := Locate(data, *path...); end > 0 {
			err := f.decode(data, into)
			return err == nil, err
		}
		f.lastUnknown.Store(nil)
	}
	err := json.Unmarshal(data, into, f.strict)
	if err == nil {
		return false, nil
	}
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok && errors.Is(err, json.ErrUnknownName) {
		f.lastUnknown.Store(new(slices.Collect(semantic.JSONPointer.Tokens())))
	}
	reflect.ValueOf(into).Elem().SetZero()
	err = f.decode(data, into)
	return err == nil, err
}

// withoutValue keeps the offending value, which may be a secret, out of an
// error. Its path remains.
func withoutValue(err error) error {
	if semantic, ok := errors.AsType[*json.SemanticError](err); ok {
		semantic.JSONValue = nil
	}
	return err
}

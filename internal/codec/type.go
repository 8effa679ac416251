package codec

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/kubeskiff/skiff/internal/codec/pb"
)

// Object is a pointer to a struct with TypeMeta and ObjectMeta, or an
// unstructured object.
type Object interface {
	metav1.Object
	GetObjectKind() schema.ObjectKind
}

// Type encodes and decodes the values of one Go type.
type Type struct {
	goType  reflect.Type // the struct
	message func() *pb.Message
	json    func() jsonOptions
	err     func() error
}

var types sync.Map // of reflect.Type to *Type

// TypeOf returns the Type for a pointer to a struct.
func TypeOf(pointer reflect.Type) *Type {
	if t, ok := types.Load(pointer); ok {
		return t.(*Type)
	}
	goType := pointer.Elem()
	t, _ := types.LoadOrStore(pointer, &Type{
		goType:  goType,
		message: sync.OnceValue(func() *pb.Message { return protobufForm(goType) }),
		json:    sync.OnceValue(func() jsonOptions { return jsonOptionsFor(goType) }),
		err:     sync.OnceValue(func() error { return checkType(goType) }),
	})
	return t.(*Type)
}

// protobufForm trusts the protobuf tags of Kubernetes' own types, and of those
// whose TypeMeta has the tag skiff:"protobuf". Other projects' tags often
// describe gRPC messages, or nothing.
func protobufForm(t reflect.Type) *pb.Message {
	if !builtIn(t) && t != metadataType && !declaresProtobuf(t) {
		return nil
	}
	message, err := pb.Describe(t)
	if err != nil || message.Number("ObjectMeta") != metadataField {
		return nil
	}
	return message
}

func declaresProtobuf(t reflect.Type) bool {
	if t.Kind() != reflect.Struct {
		return false
	}
	typeMeta, _ := t.FieldByName("TypeMeta")
	return len(typeMeta.Index) == 1 && typeMeta.Tag.Get("skiff") == "protobuf"
}

var metadataType = reflect.TypeFor[metav1.PartialObjectMetadata]()

func builtIn(t reflect.Type) bool { return strings.HasPrefix(t.PkgPath(), "k8s.io/api/") }

// BuiltIn reports whether the type comes from k8s.io/api.
func (t *Type) BuiltIn() bool { return builtIn(t.goType) }

// MetadataOnly reports whether the type is metav1.PartialObjectMetadata.
func (t *Type) MetadataOnly() bool { return t.goType == metadataType }

// Unstructured reports whether the type is unstructured.Unstructured.
func (t *Type) Unstructured() bool { return t.goType == reflect.TypeFor[unstructured.Unstructured]() }

// Err says why objects of the type cannot be read or written, or is nil.
func (t *Type) Err() error { return t.err() }

// Protobuf reports whether the type has a protobuf form.
func (t *Type) Protobuf() bool { return t.message() != nil }

// New returns a pointer to a zero value.
func (t *Type) New() Object { return reflect.New(t.goType).Interface().(Object) }

var errNoProtobuf = errors.New("the server sent protobuf for a type that has no protobuf form")

// Decode fills into, a pointer to a zero value. It sets unknown, unless that
// is nil, when w has a field that the type lacks. Nothing that it builds
// points into w.
func (t *Type) Decode(w Wire, into any, unknown *atomic.Bool) error {
	switch {
	case !w.Protobuf:
		return t.json().decode(w.Data, into, unknown)
	case !t.Protobuf():
		return errNoProtobuf
	}
	lacking, err := t.message().Decode(w.Data, into)
	note(unknown, lacking)
	return err
}

// Check fails exactly when Decode would, at a lower cost where it can.
func (t *Type) Check(w Wire, unknown *atomic.Bool) error {
	switch {
	case w.Protobuf && t.Protobuf():
		lacking, err := t.message().Check(w.Data)
		note(unknown, lacking)
		return err
	case !w.Protobuf && t.Unstructured():
		return checkUntyped(w.Data)
	}
	return t.Decode(w, t.New(), unknown)
}

func note(unknown *atomic.Bool, lacking bool) {
	if lacking && unknown != nil {
		unknown.Store(true)
	}
}

// Encode returns a request body in the given media type, which states the kind
// whether or not obj does. It does not change obj.
func (t *Type) Encode(obj Object, kind schema.GroupVersionKind, media string) ([]byte, error) {
	if media == MediaProtobuf {
		return t.encodeProtobuf(obj, kind)
	}
	data, err := MarshalJSON(t.WithKind(obj, kind))
	if err != nil || media == MediaJSON {
		return data, err
	}
	return yaml.JSONToYAML(data)
}

// ToWire encodes an object that has its kind set, without any envelope.
func (t *Type) ToWire(obj Object, protobuf bool) (w Wire, err error) {
	if !protobuf {
		w.Data, err = MarshalJSON(obj)
		return w, err
	}
	body, err := t.encodeProtobuf(obj, schema.GroupVersionKind{})
	if err == nil {
		w, _, err = openEnvelope(body)
	}
	return w, err
}

// WithKind returns obj, or a shallow copy of it that has the given kind. An
// unstructured object keeps a kind of its own, so that a server can refuse one
// that was sent to the wrong resource.
func (t *Type) WithKind(obj Object, kind schema.GroupVersionKind) Object {
	stated := obj.GetObjectKind().GroupVersionKind()
	if stated == kind || kind.Kind == "" {
		return obj
	}
	clone := t.New()
	if u, ok := obj.(*unstructured.Unstructured); ok {
		if stated.Kind != "" && stated.Version != "" {
			return obj
		}
		clone.(*unstructured.Unstructured).Object = maps.Clone(u.Object)
	} else {
		reflect.ValueOf(clone).Elem().Set(reflect.ValueOf(obj).Elem())
	}
	clone.GetObjectKind().SetGroupVersionKind(kind)
	return clone
}

func (t *Type) encodeProtobuf(obj Object, kind schema.GroupVersionKind) ([]byte, error) {
	type generated interface {
		Size() int
		MarshalToSizedBuffer([]byte) (int, error)
	}
	if !t.Protobuf() {
		return nil, fmt.Errorf("%s has no protobuf form", t.goType)
	}
	apiVersion := kind.GroupVersion().String()
	if g, ok := obj.(generated); ok {
		body, place := newEnvelope(apiVersion, kind.Kind, g.Size())
		_, err := g.MarshalToSizedBuffer(place)
		return body, err
	}
	data, err := t.message().Encode(obj)
	body, place := newEnvelope(apiVersion, kind.Kind, len(data))
	copy(place, data)
	return body, err
}

// SetKind sets an object's kind and apiVersion, unless it has them already.
func SetKind(obj Object, kind schema.GroupVersionKind) {
	if stated := obj.GetObjectKind(); stated.GroupVersionKind() != kind {
		stated.SetGroupVersionKind(kind)
	}
}

package codec

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/kubeskiff/skiff/internal/codec/jsontags"
	"github.com/kubeskiff/skiff/internal/codec/pb"
	"github.com/kubeskiff/skiff/internal/codec/share"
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
	json    func() *jsonForm
	err     func() error
	losses  losses
	spares  sync.Pool // of zero objects, for WithKind
}

var types sync.Map // of reflect.Type to *Type

// TypeOf returns the Type for a pointer to a struct. That of any other type
// can only marshal JSON, and has an Err.
func TypeOf(pointer reflect.Type) *Type {
	if t, ok := types.Load(pointer); ok {
		return t.(*Type)
	}
	goType := pointer
	if pointer.Kind() == reflect.Pointer {
		goType = pointer.Elem()
	}
	t, _ := types.LoadOrStore(pointer, &Type{
		goType:  goType,
		message: sync.OnceValue(func() *pb.Message { return protobufForm(goType) }),
		json:    sync.OnceValue(func() *jsonForm { return jsonFormOf(goType) }),
		err:     sync.OnceValue(func() error { return checkType(pointer) }),
	})
	return t.(*Type)
}

// protobufForm trusts the protobuf tags of Kubernetes' own types, and of those
// whose TypeMeta has the tag skiff:"protobuf". Other projects' tags often
// describe gRPC messages, or nothing.
func protobufForm(t reflect.Type) *pb.Message {
	if !builtIn(t) && t != metadataType && !jsontags.Declares(t, "protobuf") {
		return nil
	}
	message, err := pb.Describe(t)
	if err != nil || message.Number("ObjectMeta") != metadataField {
		return nil
	}
	return message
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

// Sparse reports whether the type is written by the rule of jsontags.Sparse.
func (t *Type) Sparse() bool { return !t.BuiltIn() && t.json().sparse }

// New returns a pointer to a zero value.
func (t *Type) New() Object { return reflect.New(t.goType).Interface().(Object) }

var errNoProtobuf = errors.New("the server sent protobuf for a type that has no protobuf form")

// Decode fills into, a pointer to a zero value. Nothing that it builds points
// into w, unless that is Lasting. It is for an object that has passed Check, or
// is never written back.
func (t *Type) Decode(w Wire, into any) error {
	if !w.Protobuf {
		_, err := t.json().decodeObject(w.Data, into, 0)
		return err
	}
	_, err := t.decodeProtobuf(w, into, nil)
	return err
}

func (t *Type) decodeProtobuf(w Wire, into any, b *share.Builder) (loss Loss, _ error) {
	if !t.Protobuf() {
		return 0, errNoProtobuf
	}
	lacks, err := t.message().DecodeWith(w.Data, into, pb.Options{Lasting: w.Lasting, Builder: b})
	if lacks {
		loss = Lacks
	}
	return loss & t.sought(), err
}

// sought returns the losses that matter for the type.
func (t *Type) sought() Loss {
	switch {
	case t.MetadataOnly(): // leaving fields out is its purpose
		return 0
	case t.Protobuf(): // its server keeps Go values, and no spelling
		return Lacks
	}
	return Lacks | Respells | RespellsStatus
}

// Read is Decode for an object that has just arrived. If the type would not
// write it back as it is, MayLose says so from then on.
func (t *Type) Read(w Wire, into Object) error {
	if w.Protobuf {
		return t.ReadShared(w, into, nil)
	}
	loss, err := t.json().decodeObject(w.Data, into, t.sought())
	if err == nil {
		t.losses.note(loss, into, w)
	}
	return err
}

// ReadShared is Read for a read-only object in protobuf, whose parts b shares.
func (t *Type) ReadShared(w Wire, into Object, b *share.Builder) error {
	loss, err := t.decodeProtobuf(w, into, b)
	if err == nil {
		t.losses.note(loss, into, w)
	}
	return err
}

// Check is Read without a result, at a lower cost where it can be.
func (t *Type) Check(w Wire) error {
	switch {
	case w.Protobuf && t.Protobuf():
		lacks, err := t.message().Check(w.Data)
		if lacks && err == nil && !t.MetadataOnly() {
			t.losses.noteProtobuf(w.Data)
		}
		return err
	case !w.Protobuf && t.Unstructured():
		return checkUntyped(w.Data)
	}
	return t.Read(w, t.New())
}

// Encode returns a request body in the given media type, which states the kind
// whether or not obj does. It does not change obj.
func (t *Type) Encode(obj Object, kind schema.GroupVersionKind, media string) (data []byte, err error) {
	if media == MediaProtobuf {
		return t.encodeProtobuf(obj, kind)
	}
	t.WithKind(obj, kind, func(obj Object) { data, err = MarshalJSON(obj) })
	if err != nil || media == MediaJSON {
		return data, err
	}
	return yaml.JSONToYAML(JSONAsYAML(data))
}

// ToProtobuf encodes an object without any envelope.
func (t *Type) ToProtobuf(obj Object) (w Wire, err error) {
	body, err := t.encodeProtobuf(obj, schema.GroupVersionKind{})
	if err == nil {
		w, _, err = openEnvelope(body)
	}
	return w, err
}

// WithKind lends use the object, or a shallow copy of it that has the given kind.
// An unstructured object keeps a kind of its own, so that a server can refuse one
// that was sent to the wrong resource.
func (t *Type) WithKind(obj Object, kind schema.GroupVersionKind, use func(Object)) {
	stated := obj.GetObjectKind().GroupVersionKind()
	u, untyped := obj.(*unstructured.Unstructured)
	if stated == kind || kind.Kind == "" || untyped && stated.Kind != "" && stated.Version != "" {
		use(obj)
		return
	}
	clone, ok := t.spares.Get().(Object)
	if !ok {
		clone = t.New()
	}
	if untyped {
		clone.(*unstructured.Unstructured).Object = maps.Clone(u.Object)
	} else {
		reflect.ValueOf(clone).Elem().Set(reflect.ValueOf(obj).Elem())
	}
	clone.GetObjectKind().SetGroupVersionKind(kind)
	use(clone)
	reflect.ValueOf(clone).Elem().SetZero()
	t.spares.Put(clone)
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

package codec

import (
	"bytes"
	"cmp"
	"errors"
	"reflect"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	apitypes "k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/internal/codec/pb"
)

// Protobuf field numbers that all kinds share.
const (
	metadataField      = 1 // of an object or a list
	itemsField         = 2 // of a list
	managedFieldsField = 17
)

// Identity is the part of an object's metadata that says which object it is.
type Identity struct {
	Name      string       `json:"name"`
	Namespace string       `json:"namespace"`
	UID       apitypes.UID `json:"uid"`
	Version   string       `json:"resourceVersion"`
}

// Key returns the object's namespace and name.
func (id Identity) Key() apitypes.NamespacedName {
	return apitypes.NamespacedName{Namespace: id.Namespace, Name: id.Name}
}

// Meta is the part of an object's metadata that is used without decoding it.
type Meta struct {
	Identity
	Generation int64
	Labels     []Label // sorted by key
	Owner      *Owner  // the controlling one
	// Terminating is set if the object has a deletionTimestamp.
	Terminating bool
}

// Label is one of an object's labels.
type Label struct {
	Key   string `protobuf:",1"`
	Value string `protobuf:",2"`
}

// Owner is an owner reference.
type Owner struct {
	APIVersion string       `json:"apiVersion" protobuf:",5"`
	Kind       string       `json:"kind"       protobuf:",1"`
	Name       string       `json:"name"       protobuf:",3"`
	UID        apitypes.UID `json:"uid"        protobuf:",4"`
	Controller bool         `json:"controller" protobuf:",6"`
}

// metaFields is Meta as it lies on the wire.
type metaFields struct {
	Name       string            `json:"name"            protobuf:",1"`
	Namespace  string            `json:"namespace"       protobuf:",3"`
	UID        apitypes.UID      `json:"uid"             protobuf:",5"`
	Version    string            `json:"resourceVersion" protobuf:",6"`
	Generation int64             `json:"generation"      protobuf:",7"`
	Deletion   *metav1.Time      `json:"deletionTimestamp" protobuf:",9"`
	Labels     []Label           `json:"-"               protobuf:",11"`
	LabelMap   map[string]string `json:"labels"`
	Owners     []Owner           `json:"ownerReferences" protobuf:",13"`
}

var metaMessage = sync.OnceValues(func() (*pb.Message, error) { return pb.Describe(reflect.TypeFor[metaFields]()) })

// Meta reads an object's metadata and passes over the rest. With an error it
// still returns as much of the Identity as it can, so that a bad object can be
// reported by name.
func (w Wire) Meta() (Meta, error) {
	var f metaFields
	err := w.readMetadata(&f, metaMessage)
	meta := f.meta()
	if err != nil && !w.Protobuf {
		_ = w.readMetadata(&meta.Identity, nil) // err already tells what is wrong
	}
	return meta, err
}

// MetaOf is Wire.Meta for an object that has been decoded.
func MetaOf(obj Object) Meta {
	f := metaFields{
		Name: obj.GetName(), Namespace: obj.GetNamespace(), UID: obj.GetUID(), Version: obj.GetResourceVersion(),
		Generation: obj.GetGeneration(), Deletion: obj.GetDeletionTimestamp(), LabelMap: obj.GetLabels(),
	}
	if o := metav1.GetControllerOfNoCopy(obj); o != nil {
		f.Owners = []Owner{{o.APIVersion, o.Kind, o.Name, o.UID, true}}
	}
	return f.meta()
}

func (f *metaFields) meta() Meta {
	meta := Meta{Identity: Identity{f.Name, f.Namespace, f.UID, f.Version}, Generation: f.Generation, Terminating: !f.Deletion.IsZero()}
	meta.Labels = slices.Grow(f.Labels, len(f.LabelMap))
	for key, value := range f.LabelMap {
		meta.Labels = append(meta.Labels, Label{key, value})
	}
	slices.SortFunc(meta.Labels, func(a, b Label) int { return cmp.Compare(a.Key, b.Key) })
	if i := slices.IndexFunc(f.Owners, func(o Owner) bool { return o.Controller }); i >= 0 {
		meta.Owner = &f.Owners[i]
	}
	return meta
}

// ObjectMeta decodes all of an object's metadata.
func (w Wire) ObjectMeta() (meta metav1.ObjectMeta, err error) {
	err = w.readMetadata(&meta, func() (*pb.Message, error) { return pb.Describe(reflect.TypeOf(meta)) })
	return meta, err
}

var errFound = errors.New("found")

func (w Wire) readMetadata(into any, describe func() (*pb.Message, error)) error {
	if w.Protobuf {
		message, err := describe()
		if err != nil {
			return err
		}
		data, err := pb.Lookup(w.Data, metadataField)
		if err == nil {
			_, err = message.Decode(data, into)
		}
		return err
	}
	err := scan(w.Data, func(dec *jsontext.Decoder) error {
		return members(dec, func(name []byte) error {
			if string(name) != "metadata" {
				return dec.SkipValue()
			}
			return cmp.Or(json.UnmarshalDecode(dec, into), errFound)
		})
	})
	if errors.Is(err, errFound) {
		return nil
	}
	return withoutValue(err)
}

// WithoutManagedFields returns the object without metadata.managedFields,
// built in buffer's storage.
func (w Wire) WithoutManagedFields(buffer []byte) (Wire, error) {
	if w.Protobuf {
		data, err := editField(buffer[:0], w.Data, metadataField, func(out, metadata []byte) ([]byte, error) {
			kept, err := editField(nil, metadata, managedFieldsField, func(out, _ []byte) ([]byte, error) { return out, nil })
			return pb.AppendField(out, metadataField, kept), err
		})
		return Wire{Data: data, Protobuf: true}, err
	}
	var start, end int64
	err := scan(w.Data, func(dec *jsontext.Decoder) error {
		return members(dec, func(name []byte) error {
			if string(name) != "metadata" || dec.PeekKind() != '{' {
				return dec.SkipValue()
			}
			return members(dec, func(name []byte) error {
				if string(name) != "managedFields" {
					return dec.SkipValue()
				}
				value, err := dec.ReadValue()
				start, end = dec.InputOffset()-int64(len(value)), dec.InputOffset()
				return err
			})
		})
	})
	if err != nil || end == 0 {
		return Wire{Data: append(buffer[:0], w.Data...)}, err
	}
	return Wire{Data: cutMember(buffer[:0], w.Data[:start], w.Data[end:])}, nil
}

// editField copies a message to out, but lets edit stand in for one field.
func editField(out, message []byte, number int, edit func(out, data []byte) ([]byte, error)) ([]byte, error) {
	for len(message) > 0 {
		field, rest, err := pb.Cut(message)
		if err == nil && field.Tag == pb.BytesTag(number) {
			out, err = edit(out, field.Data)
		} else {
			out = append(out, message[:len(message)-len(rest)]...)
		}
		if err != nil {
			return nil, err
		}
		message = rest
	}
	return out, nil
}

// cutMember joins the JSON around a member's value, less the member's name and
// one comma. The name holds no quote.
func cutMember(out, before, after []byte) []byte {
	const space = " \t\r\n"
	before = before[:bytes.LastIndexByte(before, '"')]
	before = bytes.TrimRight(before[:bytes.LastIndexByte(before, '"')], space)
	before, hadComma := bytes.CutSuffix(before, []byte(","))
	if !hadComma {
		after = bytes.TrimPrefix(bytes.TrimLeft(after, space), []byte(","))
	}
	return append(append(out, before...), after...)
}

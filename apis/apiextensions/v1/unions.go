package v1 //nolint:revive // The package comment is in types_gen.go.

import (
	"bytes"
	"slices"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/util/json"
)

// The types in this file take more than one form in JSON, which no schema can
// describe to skiffgen.

// JSON is any JSON value. A nil Raw is null.
type JSON struct {
	Raw []byte
}

// MarshalJSON returns Raw.
func (in JSON) MarshalJSON() ([]byte, error) {
	if len(in.Raw) == 0 {
		return []byte("null"), nil
	}
	return in.Raw, nil
}

// UnmarshalJSON copies data to Raw.
func (in *JSON) UnmarshalJSON(data []byte) error {
	in.Raw = nil
	if string(data) != "null" {
		in.Raw = bytes.Clone(data)
	}
	return nil
}

// DeepCopyInto makes out a copy of in that shares no memory with it.
func (in *JSON) DeepCopyInto(out *JSON) { out.Raw = bytes.Clone(in.Raw) }

// DeepCopy returns a copy of in that shares no memory with it.
func (in *JSON) DeepCopy() *JSON { return deepCopy(in, (*JSON).DeepCopyInto) }

// JSONSchemaPropsOrArray is one schema, or a list of them.
type JSONSchemaPropsOrArray struct {
	Schema      *JSONSchemaProps
	JSONSchemas []JSONSchemaProps
}

// MarshalJSON encodes Schema if it is set, and otherwise JSONSchemas.
func (in JSONSchemaPropsOrArray) MarshalJSON() ([]byte, error) {
	return marshalUnion(in.Schema, in.JSONSchemas)
}

// UnmarshalJSON decodes either form.
func (in *JSONSchemaPropsOrArray) UnmarshalJSON(data []byte) error {
	return unmarshalUnion(data, &in.Schema, &in.JSONSchemas)
}

// UnmarshalJSONFrom is UnmarshalJSON for version 2 of package json.
func (in *JSONSchemaPropsOrArray) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	return decodeUnion(dec, &in.Schema, &in.JSONSchemas)
}

// DeepCopyInto makes out a copy of in that shares no memory with it.
func (in *JSONSchemaPropsOrArray) DeepCopyInto(out *JSONSchemaPropsOrArray) {
	out.Schema, out.JSONSchemas = in.Schema.DeepCopy(), slices.Clone(in.JSONSchemas)
	for i := range in.JSONSchemas {
		in.JSONSchemas[i].DeepCopyInto(&out.JSONSchemas[i])
	}
}

// DeepCopy returns a copy of in that shares no memory with it.
func (in *JSONSchemaPropsOrArray) DeepCopy() *JSONSchemaPropsOrArray {
	return deepCopy(in, (*JSONSchemaPropsOrArray).DeepCopyInto)
}

// JSONSchemaPropsOrBool is a schema, or a boolean that allows anything or nothing.
type JSONSchemaPropsOrBool struct {
	Allows bool
	Schema *JSONSchemaProps
}

// MarshalJSON encodes Schema if it is set, and otherwise Allows.
func (in JSONSchemaPropsOrBool) MarshalJSON() ([]byte, error) {
	return marshalUnion(in.Schema, in.Allows)
}

// UnmarshalJSON decodes either form. A schema sets Allows too.
func (in *JSONSchemaPropsOrBool) UnmarshalJSON(data []byte) error {
	err := unmarshalUnion(data, &in.Schema, &in.Allows)
	in.Allows = in.Allows || in.Schema != nil
	return err
}

// UnmarshalJSONFrom is UnmarshalJSON for version 2 of package json.
func (in *JSONSchemaPropsOrBool) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	err := decodeUnion(dec, &in.Schema, &in.Allows)
	in.Allows = in.Allows || in.Schema != nil
	return err
}

// DeepCopyInto makes out a copy of in that shares no memory with it.
func (in *JSONSchemaPropsOrBool) DeepCopyInto(out *JSONSchemaPropsOrBool) {
	out.Allows, out.Schema = in.Allows, in.Schema.DeepCopy()
}

// DeepCopy returns a copy of in that shares no memory with it.
func (in *JSONSchemaPropsOrBool) DeepCopy() *JSONSchemaPropsOrBool {
	return deepCopy(in, (*JSONSchemaPropsOrBool).DeepCopyInto)
}

// JSONSchemaPropsOrStringArray is a schema, or a list of property names.
type JSONSchemaPropsOrStringArray struct {
	Schema   *JSONSchemaProps
	Property []string
}

// MarshalJSON encodes Schema if it is set, and otherwise Property.
func (in JSONSchemaPropsOrStringArray) MarshalJSON() ([]byte, error) {
	return marshalUnion(in.Schema, in.Property)
}

// UnmarshalJSON decodes either form.
func (in *JSONSchemaPropsOrStringArray) UnmarshalJSON(data []byte) error {
	return unmarshalUnion(data, &in.Schema, &in.Property)
}

// DeepCopyInto makes out a copy of in that shares no memory with it.
func (in *JSONSchemaPropsOrStringArray) DeepCopyInto(out *JSONSchemaPropsOrStringArray) {
	out.Schema, out.Property = in.Schema.DeepCopy(), slices.Clone(in.Property)
}

// DeepCopy returns a copy of in that shares no memory with it.
func (in *JSONSchemaPropsOrStringArray) DeepCopy() *JSONSchemaPropsOrStringArray {
	return deepCopy(in, (*JSONSchemaPropsOrStringArray).DeepCopyInto)
}

func marshalUnion[T any](schema *JSONSchemaProps, other T) ([]byte, error) {
	if schema != nil {
		return json.Marshal(schema)
	}
	return json.Marshal(other)
}

func unmarshalUnion[T any](data []byte, schema **JSONSchemaProps, other *T) error {
	var zero T
	*schema, *other = nil, zero
	if bytes.HasPrefix(data, []byte("{")) {
		return json.Unmarshal(data, schema)
	}
	return json.Unmarshal(data, other)
}

// decodeUnion reads a schema in one pass, however deeply its unions nest.
func decodeUnion[T any](dec *jsontext.Decoder, schema **JSONSchemaProps, other *T) error {
	var zero T
	*schema, *other = nil, zero
	if dec.PeekKind() == '{' {
		return jsonv2.UnmarshalDecode(dec, schema)
	}
	return jsonv2.UnmarshalDecode(dec, other)
}

func deepCopy[T any](in *T, copyInto func(in, out *T)) *T {
	if in == nil {
		return nil
	}
	out := new(T)
	copyInto(in, out)
	return out
}

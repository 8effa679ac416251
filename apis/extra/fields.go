package extra

import (
	"bytes"
	"encoding/json"
	"maps"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
)

// Fields holds JSON values by key. Where a struct's own field of the same key
// is set, that field wins.
type Fields map[string]json.RawMessage

// DeepCopy returns a copy of f that shares no memory with it.
func (f Fields) DeepCopy() Fields {
	clone := maps.Clone(f)
	for key, value := range f {
		clone[key] = bytes.Clone(value)
	}
	return clone
}

// options are those of Kubernetes: encoding/json's, but keys match exactly.
var options = jsonv2.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv2.MatchCaseInsensitiveNames(false),
	jsonv1.ReportErrorsWithLegacySemantics(false))

// Marshal encodes a struct and its extra members as one object. It is for
// generated code.
func Marshal[T any](declared T, extra Fields) ([]byte, error) {
	data, err := jsonv2.Marshal(declared, options)
	if err != nil || len(extra) == 0 {
		return data, err
	}
	var members Fields
	if err := jsonv2.Unmarshal(data, &members, options); err != nil {
		return nil, err
	}
	for key, value := range extra {
		if _, set := members[key]; !set {
			members[key] = value
		}
	}
	return jsonv2.Marshal(members, options)
}

// Decoder is the source of an UnmarshalJSONFrom method.
type Decoder = jsontext.Decoder

// Unmarshal lets encoding/json use an UnmarshalJSONFrom method. It is for
// generated code.
func Unmarshal(data []byte, into jsonv2.UnmarshalerFrom) error {
	return jsonv2.Unmarshal(data, into, options)
}

// Decode reads an object into a struct that has fields for the given keys, and
// its other members and its nulls into extra. It is for generated code.
func Decode[T any](dec *Decoder, declared *T, extra *Fields, keys ...string) error {
	data, err := dec.ReadValue()
	if err != nil {
		return err
	}
	var others Fields
	if err := jsonv2.Unmarshal(data, &others, dec.Options()); err != nil {
		return err
	}
	own := Fields{}
	for _, key := range keys {
		if value, ok := others[key]; ok {
			own[key] = value
			if string(value) != "null" {
				delete(others, key)
			}
		}
	}
	*extra = nil
	if len(others) > 0 {
		// The decoder may be watching for fields that a type would lose. It
		// must see those further down, but not these, which are kept.
		*extra = others
		if data, err = jsonv2.Marshal(own, options); err != nil {
			return err
		}
	}
	return jsonv2.Unmarshal(data, declared, dec.Options())
}

package extra

import (
	"bytes"
	"encoding/json"
	"maps"

	jsonv2 "github.com/go-json-experiment/json"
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
var options = jsonv2.JoinOptions(jsonv1.DefaultOptionsV1(), jsonv2.MatchCaseInsensitiveNames(false))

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

// Unmarshal decodes an object into a struct that has fields for the given keys,
// and its other members and its nulls into extra. It is for generated code.
func Unmarshal[T any](data []byte, declared *T, extra *Fields, keys ...string) error {
	if err := jsonv2.Unmarshal(data, declared, options); err != nil {
		return err
	}
	var members Fields
	if err := jsonv2.Unmarshal(data, &members, options); err != nil {
		return err
	}
	for _, key := range keys {
		if string(members[key]) != "null" {
			delete(members, key)
		}
	}
	if *extra = members; len(members) == 0 {
		*extra = nil
	}
	return nil
}

package carry

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeskiff/skiff/internal/codec"
)

// value is valid JSON, or nil for a member that is absent. It is taken apart
// only where it has changed.
type value = jsontext.Value

// membersOf returns nil unless v is an object.
func membersOf(v value) (members map[string]value) {
	if v.Kind() == '{' {
		_ = codec.UnmarshalJSON(v, &members) // it is valid
	}
	return members
}

// itemsOf returns nil unless v is a list.
func itemsOf(v value) (items []value) {
	if v.Kind() == '[' {
		_ = codec.UnmarshalJSON(v, &items) // it is valid
	}
	return items
}

// object writes members in the order of their names.
func object(members map[string]value) value {
	out := []byte{'{'}
	for i, name := range slices.Sorted(maps.Keys(members)) {
		if i > 0 {
			out = append(out, ',')
		}
		out, _ = jsontext.AppendQuote(out, name)
		out = append(append(out, ':'), members[name]...)
	}
	return append(out, '}')
}

func list(items []value) value {
	out := []byte{'['}
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, item...)
	}
	return append(out, ']')
}

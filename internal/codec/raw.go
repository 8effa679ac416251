package codec

import (
	"maps"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// Raw is valid JSON, or nil for a member that is absent. The functions here take
// it apart one level at a time, so that what is left alone keeps its bytes. The
// parts point into the whole.
type Raw = jsontext.Value

// Members returns nil unless v is an object.
func Members(v Raw) map[string]Raw {
	if v.Kind() != '{' {
		return nil
	}
	all := map[string]Raw{}
	_ = scan(v, func(dec *jsontext.Decoder) error { // v is valid
		return members(dec, func(name []byte) (err error) {
			key := string(name)
			all[key], err = readRaw(dec, v)
			return err
		})
	})
	return all
}

// Items returns nil unless v is a list.
func Items(v Raw) (all []Raw) {
	if v.Kind() != '[' {
		return nil
	}
	_ = scan(v, func(dec *jsontext.Decoder) error { // v is valid
		return elements(dec, func() error {
			item, err := readRaw(dec, v)
			all = append(all, item)
			return err
		})
	})
	return all
}

func readRaw(dec *jsontext.Decoder, whole Raw) (Raw, error) {
	part, err := dec.ReadValue()
	end := int(dec.InputOffset())
	return whole[end-len(part) : end : end], err
}

// JoinMembers writes an object, in order of name and without the absent members.
func JoinMembers(members map[string]Raw) Raw {
	size := len("{}")
	for name, value := range members {
		size += len(name) + len(`"":,`) + len(value)
	}
	out := append(make([]byte, 0, size), '{')
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if members[name] == nil {
			continue
		}
		if len(out) > 1 {
			out = append(out, ',')
		}
		out, _ = jsontext.AppendQuote(out, name)
		out = append(append(out, ':'), members[name]...)
	}
	return append(out, '}')
}

// JoinItems writes a list.
func JoinItems(items []Raw) Raw {
	out := []byte{'['}
	for i, item := range items {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(out, item...)
	}
	return append(out, ']')
}

package patch

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// All JSON in this package has been through the decoder or the encoder, so it
// is valid and has no space in front.

func isObject(data []byte) bool  { return len(data) > 0 && data[0] == '{' }
func isList(data []byte) bool    { return len(data) > 0 && data[0] == '[' }
func isMissing(data []byte) bool { return len(data) == 0 || data[0] == 'n' }

// membersOf returns the members of an object, or none for any other value.
func membersOf(data []byte) map[string][]byte {
	if !isObject(data) {
		return nil
	}
	parts := itemsOf(data)
	members := make(map[string][]byte, len(parts)/2)
	var name []byte
	for i := 0; i+1 < len(parts); i += 2 {
		name, _ = jsontext.AppendUnquote(name[:0], parts[i]) // replaces bad UTF-8, as the decoder did
		members[string(name)] = parts[i+1]
	}
	return members
}

// itemsOf returns the items of a list, or an object's names and values in turn,
// as slices of data. It only finds their ends: a decoder would check them
// again at each level, which makes a whole review over a tenth slower.
func itemsOf(data []byte) (items [][]byte) {
	depth, start := 0, 1
	cut := func(end int) {
		if item := bytes.TrimSpace(data[start:end]); len(item) > 0 {
			items = append(items, item)
		}
		start = end + 1
	}
	for i := 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			for i++; data[i] != '"'; i++ {
				if data[i] == '\\' {
					i++
				}
			}
		case '{', '[':
			depth++
		case ',', ':':
			if depth == 1 {
				cut(i)
			}
		case '}', ']':
			depth--
			if depth == 0 {
				cut(i)
			}
		}
	}
	return items
}

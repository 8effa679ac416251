package patch

import (
	"bytes"
	"sync"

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

var decoders = sync.Pool{New: func() any { return new(jsontext.Decoder) }}

// itemsOf returns the items of a list, or an object's names and values in turn,
// as slices of data.
func itemsOf(data []byte) (items [][]byte) {
	dec := decoders.Get().(*jsontext.Decoder)
	defer decoders.Put(dec)
	dec.Reset(bytes.NewBuffer(data), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() != ']' && dec.PeekKind() != '}' {
		var item jsontext.Value
		item, err = dec.ReadValue()
		end := int(dec.InputOffset())
		items = append(items, data[end-len(item):end])
	}
	return items
}

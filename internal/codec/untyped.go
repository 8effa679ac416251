package codec

import (
	"bytes"
	"errors"
	"slices"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeskiff/skiff/internal/codec/intern"
)

var errNotObject = errors.New("the JSON value is not an object")

func decodeUnstructured(data []byte, into *unstructured.Unstructured) error {
	return scan(data, func(dec *jsontext.Decoder) error {
		value, err := readUntyped(dec)
		if err != nil {
			return err
		}
		var ok bool
		into.Object, ok = value.(map[string]any)
		if !ok {
			return errNotObject
		}
		return expectEnd(dec)
	})
}

// checkUntyped fails exactly when decodeUnstructured would.
func checkUntyped(data []byte) error {
	return scan(data, func(dec *jsontext.Decoder) (err error) {
		err = expect(dec, '{')
		if err != nil {
			return err
		}
		for err == nil && dec.StackDepth() > 0 {
			if dec.PeekKind() == '0' {
				_, err = readNumber(dec)
			} else {
				_, err = dec.ReadToken()
			}
		}
		if err != nil {
			return err
		}
		return expectEnd(dec)
	})
}

// untypedReader builds the values that unstructured objects are made of.
type untypedReader struct {
	names intern.Table
	texts [intern.Slots]any // recent strings, already boxed
	// The members of the maps and lists that are open wait here, so that each is
	// allocated once, at its final size.
	keys   []string
	values []any
}

var untypedReaders = sync.Pool{New: func() any { return new(untypedReader) }}

func readUntyped(dec *jsontext.Decoder) (any, error) {
	r := untypedReaders.Get().(*untypedReader)
	value, err := r.read(dec)
	if err == nil { // otherwise its stacks are not empty
		untypedReaders.Put(r)
	}
	return value, err
}

func (r *untypedReader) read(dec *jsontext.Decoder) (any, error) {
	switch dec.PeekKind() {
	case '{':
		return r.object(dec)
	case '[':
		return r.list(dec)
	case '"':
		text, err := readText(dec)
		return r.text(text), err
	case '0':
		return readNumber(dec)
	}
	token, err := dec.ReadToken()
	if err != nil || token.Kind() == 'n' {
		return nil, err
	}
	return token.Kind() == 't', nil
}

func (r *untypedReader) push(dec *jsontext.Decoder) error {
	value, err := r.read(dec)
	r.values = append(r.values, value)
	return err
}

func (r *untypedReader) object(dec *jsontext.Decoder) (map[string]any, error) {
	firstKey, first := len(r.keys), len(r.values)
	err := members(dec, func(name []byte) error {
		r.keys = append(r.keys, r.names.String(name))
		return r.push(dec)
	})
	if err != nil {
		return nil, err
	}
	object := make(map[string]any, len(r.values)-first)
	for i, value := range r.values[first:] {
		object[r.keys[firstKey+i]] = value
	}
	r.keys, r.values = r.keys[:firstKey], slices.Delete(r.values, first, len(r.values))
	return object, nil
}

func (r *untypedReader) list(dec *jsontext.Decoder) ([]any, error) {
	first := len(r.values)
	if err := elements(dec, func() error { return r.push(dec) }); err != nil {
		return nil, err
	}
	list := append([]any{}, r.values[first:]...)
	r.values = slices.Delete(r.values, first, len(r.values))
	return list, nil
}

func (r *untypedReader) text(data []byte) any {
	if len(data) == 0 || len(data) > intern.MaxLength {
		return string(data)
	}
	known := &r.texts[intern.Slot(data)]
	if text, _ := (*known).(string); text != string(data) {
		*known = string(data)
	}
	return *known
}

func readNumber(dec *jsontext.Decoder) (any, error) {
	digits, err := dec.ReadValue()
	if err != nil {
		return nil, err
	}
	if !bytes.ContainsAny(digits, ".eE") {
		if n, err := strconv.ParseInt(string(digits), 10, 64); err == nil {
			return n, nil
		}
	}
	return strconv.ParseFloat(string(digits), 64)
}

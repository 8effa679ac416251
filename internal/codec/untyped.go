package codec

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeskiff/skiff/internal/intern"
)

// scanner is a JSON decoder over bytes in memory.
type scanner struct {
	jsontext.Decoder
	source bytes.Buffer // the decoder reads a Buffer in place
}

var scanners = sync.Pool{New: func() any { return new(scanner) }}

// scan lends read a decoder over data.
func scan(data []byte, read func(*jsontext.Decoder) error) error {
	s := scanners.Get().(*scanner)
	s.source = *bytes.NewBuffer(data)
	s.Reset(&s.source, kubernetesJSON)
	err := read(&s.Decoder)
	s.source = bytes.Buffer{}
	s.Reset(&s.source)
	scanners.Put(s)
	return err
}

var errNotObject = errors.New("the JSON value is not an object")

// members calls visit for each member of the object that dec stands before.
// Visit must read the member's value, and may not keep the name.
func members(dec *jsontext.Decoder, visit func(name []byte) error) error {
	if err := expect(dec, '{'); err != nil {
		return err
	}
	for dec.PeekKind() != '}' {
		name, err := readText(dec)
		if err != nil {
			return err
		}
		if err := visit(name); err != nil {
			return err
		}
	}
	return expect(dec, '}')
}

func expect(dec *jsontext.Decoder, kind jsontext.Kind) error {
	token, err := dec.ReadToken()
	if err == nil && token.Kind() != kind {
		return errors.New("found JSON " + token.Kind().String() + " in place of " + kind.String())
	}
	return err
}

func expectEnd(dec *jsontext.Decoder) error {
	_, err := dec.ReadToken()
	switch {
	case errors.Is(err, io.EOF):
		return nil
	case err == nil:
		return errors.New("more data follows the JSON value")
	}
	return err
}

// readText reads a string. The result is valid until the next read.
func readText(dec *jsontext.Decoder) ([]byte, error) {
	quoted, err := dec.ReadValue()
	if err != nil {
		return nil, err
	}
	if quoted.Kind() != '"' {
		return nil, errors.New("found JSON " + quoted.Kind().String() + " in place of a string")
	}
	for _, c := range quoted {
		if c == '\\' || c >= 0x80 {
			// The only possible error is invalid UTF-8, which is replaced, as upstream does.
			text, _ := jsontext.AppendUnquote(make([]byte, 0, len(quoted)), quoted)
			return text, nil
		}
	}
	return quoted[1 : len(quoted)-1], nil
}

func decodeUnstructured(data []byte, into *unstructured.Unstructured) error {
	return scan(data, func(dec *jsontext.Decoder) error {
		value, err := readUntyped(dec)
		if err != nil {
			return err
		}
		var ok bool
		if into.Object, ok = value.(map[string]any); !ok {
			return errNotObject
		}
		return expectEnd(dec)
	})
}

// checkUntyped fails exactly when decodeUnstructured would.
func checkUntyped(data []byte) error {
	return scan(data, func(dec *jsontext.Decoder) (err error) {
		if err = expect(dec, '{'); err != nil {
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
type untypedReader struct{ texts intern.Table }

var untypedReaders = sync.Pool{New: func() any { return new(untypedReader) }}

func readUntyped(dec *jsontext.Decoder) (any, error) {
	r := untypedReaders.Get().(*untypedReader)
	defer untypedReaders.Put(r)
	return r.read(dec)
}

func (r *untypedReader) read(dec *jsontext.Decoder) (any, error) {
	switch dec.PeekKind() {
	case '{':
		object := map[string]any{}
		return object, members(dec, func(name []byte) (err error) {
			key := r.texts.String(name)
			object[key], err = r.read(dec)
			return err
		})
	case '[':
		list := []any{}
		err := expect(dec, '[')
		for err == nil && dec.PeekKind() != ']' {
			var item any
			item, err = r.read(dec)
			list = append(list, item)
		}
		if err != nil {
			return nil, err
		}
		return list, expect(dec, ']')
	case '"':
		text, err := readText(dec)
		return r.texts.String(text), err
	case '0':
		return readNumber(dec)
	}
	token, err := dec.ReadToken()
	if err != nil || token.Kind() == 'n' {
		return nil, err
	}
	return token.Kind() == 't', nil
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

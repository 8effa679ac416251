package codec

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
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

// elements calls visit to read each element of the array that dec stands before.
func elements(dec *jsontext.Decoder, visit func() error) error {
	err := expect(dec, '[')
	for err == nil && dec.PeekKind() != ']' {
		err = visit()
	}
	if err != nil {
		return err
	}
	return expect(dec, ']')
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
	return unquote(quoted), nil
}

// unquote returns the text of a valid JSON string, in place if it can.
func unquote(quoted []byte) []byte {
	if isPlain(quoted) {
		return quoted[1 : len(quoted)-1]
	}
	// The only possible error is invalid UTF-8, which is replaced, as upstream does.
	text, _ := jsontext.AppendUnquote(make([]byte, 0, len(quoted)), quoted)
	return text
}

// isPlain reports whether data is ASCII with no backslash and no DEL. It looks
// at eight bytes at a time, as every name and string passes through it.
func isPlain(data []byte) bool {
	const ones = 0x0101010101010101
	var marks uint64 // the top bit of a byte is set by one that is not plain
	for ; len(data) >= 8; data = data[8:] {
		word := binary.LittleEndian.Uint64(data)
		marks |= word | (word + ones) | (word ^ '\\'*ones - ones)
	}
	for _, c := range data {
		marks |= uint64(c | (c + 1) | (c ^ '\\' - 1))
	}
	return marks&(0x80*ones) == 0
}

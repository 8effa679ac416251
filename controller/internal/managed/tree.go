package managed

import (
	"bytes"
	"slices"
	"sort"
	"sync"

	"github.com/go-json-experiment/json/jsontext"
)

// value is parsed JSON that points into its text. The zero value is one that is absent.
// A controller checks every child in every pass, and maps would cost several times more.
type value struct {
	kind  jsontext.Kind
	name  []byte  // if it is a member
	text  []byte  // of a scalar; that of a string is unquoted
	parts []value // the items, or the members in order of name
}

func (v value) exists() bool { return v.kind != 0 }
func (v value) empty() bool  { return len(v.parts) == 0 }

func (v value) isZero() bool {
	return v.empty() && (len(v.text) == 0 || v.kind == 'n' || v.kind == 'f' || v.kind == '0' && string(v.text) == "0")
}

func (v value) equals(other value) bool {
	return v.kind == other.kind && bytes.Equal(v.text, other.text) &&
		slices.EqualFunc(v.parts, other.parts, func(a, b value) bool { return bytes.Equal(a.name, b.name) && a.equals(b) })
}

func (v value) member(name []byte) value {
	i, found := sort.Find(len(v.parts), func(i int) int { return bytes.Compare(name, v.parts[i].name) })
	if !found {
		return value{}
	}
	return v.parts[i]
}

// field returns the member of a set of fields that stands for a named field.
func (v value) field(name []byte) value {
	var buffer [64]byte
	return v.member(append(append(buffer[:0], "f:"...), name...))
}

// parser reuses its memory, so its values are good until it is released.
type parser struct {
	decoder  jsontext.Decoder
	source   bytes.Buffer
	text     []byte
	open     []value // the parts of the values that are being read
	finished []value
}

var parsers = sync.Pool{New: func() any { return new(parser) }}

func (p *parser) release() {
	clear(p.finished)
	clear(p.open[:cap(p.open)])
	p.parse(nil)
	p.finished = p.finished[:0]
	parsers.Put(p)
}

// parse returns the zero value for text that is not JSON.
func (p *parser) parse(text []byte) value {
	p.text, p.source, p.open = text, *bytes.NewBuffer(text), p.open[:0]
	p.decoder.Reset(&p.source, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	v, err := p.value()
	if err != nil {
		return value{}
	}
	return v
}

func (p *parser) value() (v value, err error) {
	v.kind = p.decoder.PeekKind()
	if v.kind != '{' && v.kind != '[' {
		v.text, err = p.scalar()
		return v, err
	}
	first := len(p.open)
	_, err = p.decoder.ReadToken()
	for err == nil && p.decoder.PeekKind() != '}' && p.decoder.PeekKind() != ']' {
		var (
			name []byte
			part value
		)
		if v.kind == '{' {
			name, err = p.scalar()
		}
		if err == nil {
			part, err = p.value()
			part.name = name
			p.open = append(p.open, part)
		}
	}
	if err == nil {
		_, err = p.decoder.ReadToken()
	}

	start := len(p.finished)
	p.finished, p.open = append(p.finished, p.open[first:]...), p.open[:first]
	v.parts = p.finished[start:]
	if v.kind == '{' {
		slices.SortFunc(v.parts, func(a, b value) int { return bytes.Compare(a.name, b.name) })
	}
	return v, err
}

func (p *parser) scalar() ([]byte, error) {
	raw, err := p.decoder.ReadValue()
	end := int(p.decoder.InputOffset())
	switch {
	case err != nil:
		return nil, err
	case raw.Kind() != '"':
		return p.text[end-len(raw) : end], nil
	case bytes.IndexByte(raw, '\\') >= 0:
		return jsontext.AppendUnquote(make([]byte, 0, len(raw)), raw)
	}
	return p.text[end-len(raw)+1 : end-1], nil
}

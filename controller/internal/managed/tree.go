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
//
// Its JSON comes from an encoder or a server, so it does not validate it, which was half
// the cost of a check. It is safe on any text, where its answer may mean nothing.
type parser struct {
	rest     []byte
	open     []value // the parts of the values that are being read
	finished []value
}

// maxDepth is as deep as a server nests.
const maxDepth = 10_000

var parsers = sync.Pool{New: func() any { return new(parser) }}

func (p *parser) release() {
	clear(p.finished)
	clear(p.open[:cap(p.open)])
	p.rest, p.finished = nil, p.finished[:0]
	parsers.Put(p)
}

// parse returns the zero value for text that is cut short.
func (p *parser) parse(text []byte) (v value) {
	p.rest, p.open = text, p.open[:0]
	if !p.read(&v, 0) {
		return value{}
	}
	return v
}

// peek moves to the next token and returns its first byte, or 0 at the end.
func (p *parser) peek() byte {
	for ; len(p.rest) > 0; p.rest = p.rest[1:] {
		if c := p.rest[0]; c > ' ' && c != ',' && c != ':' {
			return c
		}
	}
	return 0
}

func (p *parser) read(v *value, depth int) (ok bool) {
	v.kind = jsontext.Kind(p.peek())
	switch v.kind {
	case '{', '[':
		return depth < maxDepth && p.readParts(v, depth+1)
	case '"':
		v.text, ok = p.readString()
		return ok
	case 't', 'f', 'n':
	default:
		v.kind = '0'
	}
	end := bytes.IndexAny(p.rest, ",]} \t\r\n")
	if end < 0 {
		end = len(p.rest)
	}
	v.text, p.rest = p.rest[:end], p.rest[end:]
	return end > 0
}

func (p *parser) readParts(v *value, depth int) bool {
	first := len(p.open)
	p.rest = p.rest[1:]
	for next := p.peek(); next != '}' && next != ']'; next = p.peek() {
		part, ok := value{}, true
		if v.kind == '{' {
			part.name, ok = p.readString()
		}
		if !ok || !p.read(&part, depth) {
			return false
		}
		p.open = append(p.open, part)
	}
	p.rest = p.rest[1:]

	start := len(p.finished)
	p.finished, p.open = append(p.finished, p.open[first:]...), p.open[:first]
	v.parts = p.finished[start:]
	if v.kind == '{' && len(v.parts) > 1 {
		slices.SortFunc(v.parts, func(a, b value) int { return bytes.Compare(a.name, b.name) })
	}
	return true
}

func (p *parser) readString() (text []byte, ok bool) {
	rest, escaped := p.rest, false
	for i := 1; i < len(rest); i++ {
		switch rest[i] {
		case '\\':
			i, escaped = i+1, true
		case '"':
			p.rest = rest[i+1:]
			if !escaped {
				return rest[1:i], true
			}
			text, err := jsontext.AppendUnquote(make([]byte, 0, i), rest[:i+1])
			return text, err == nil
		}
	}
	return nil, false
}

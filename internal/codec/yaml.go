package codec

import (
	"bytes"
	"fmt"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

// maxImplicitKey is how long YAML lets a key be, unless a "?" announces it.
const maxImplicitKey = 1024

// JSONAsYAML respells compact JSON so that a YAML parser finds the same values
// in it. YAML takes some characters for line breaks and refuses others, does
// not know every escape of JSON, and limits the length of a key. The result is
// data itself if none of that applies.
func JSONAsYAML(data []byte) []byte {
	allAlike := readsAlike(data)
	if allAlike && len(data) < maxImplicitKey {
		return data
	}
	var (
		out    []byte
		copied int // how much of data is in out
	)
	for start := 0; start < len(data); start++ {
		if data[start] != '"' {
			continue
		}
		end := endOfString(data, start)
		quoted := data[start:end]
		plain := allAlike || readsAlike(quoted)
		if !plain {
			quoted = quoteForYAML(quoted)
		}
		longKey := len(quoted) >= maxImplicitKey && bytes.HasPrefix(data[end:], []byte(":"))
		if !plain || longKey {
			out = append(out, data[copied:start]...)
			if longKey {
				out = append(out, "? "...)
			}
			out, copied = append(out, quoted...), end
		}
		start = end - 1
	}
	if out == nil {
		return data
	}
	return append(out, data[copied:]...)
}

// readsAlike reports whether data has no escape and no character that YAML may take differently.
func readsAlike(data []byte) bool {
	if isPlain(data) { // as nearly always
		return true
	}
	var high byte
	for _, c := range data {
		high |= c | (c + 1) // DEL counts too
	}
	return high < utf8.RuneSelf && !bytes.Contains(data, []byte(`\u`)) && !bytes.Contains(data, []byte(`\/`))
}

func quoteForYAML(quoted []byte) []byte {
	text, _ := jsontext.AppendUnquote(nil, quoted) // invalid UTF-8 is replaced, as upstream does
	out := append(make([]byte, 0, len(quoted)), '"')
	for _, r := range string(text) {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r < ' ', 0x7f <= r && r <= 0x9f, r == 0x2028, r == 0x2029, r == 0xfeff, r == 0xfffe, r == 0xffff:
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = utf8.AppendRune(out, r)
		}
	}
	return append(out, '"')
}

package codec

import (
	"bytes"
	"iter"
	"slices"
	"strconv"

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
	var name []byte
	for start, end := range parts(v) {
		if name == nil {
			name = unquote(v[start:end])
			continue
		}
		all[string(name)], name = v[start:end:end], nil
	}
	return all
}

// Names yields the names in the object v. It reads no further than it has to.
func Names(v Raw) iter.Seq[string] {
	return func(yield func(string) bool) {
		isName := true
		for start, end := range parts(v) {
			if isName && !yield(string(unquote(v[start:end]))) {
				return
			}
			isName = !isName
		}
	}
}

// Items returns nil unless v is a list.
func Items(v Raw) (all []Raw) {
	if v.Kind() == '[' {
		for start, end := range parts(v) {
			all = append(all, v[start:end:end])
		}
	}
	return all
}

// Locate returns where in v the value at a path of names and indexes lies, or two
// zeros. It is safe on invalid JSON, where its answer means nothing.
func Locate(v Raw, path ...string) (start, end int) {
	if len(path) == 0 {
		return 0, len(v)
	}
	if v.Kind() == '[' {
		return locateInList(v, path)
	}
	if v.Kind() != '{' {
		return 0, 0
	}
	isName, found := true, false
	for from, to := range parts(v) {
		if found {
			return from, to
		}
		found, isName = isName && to-from >= len(`""`) && string(unquote(v[from:to])) == path[0], !isName
		if found && len(path) > 1 { // there is no need to look for this value's end
			return locateFrom(v, to+bytes.IndexByte(v[to:], ':')+1, path[1:])
		}
	}
	return 0, 0
}

func locateInList(v Raw, path []string) (start, end int) {
	index := 0
	for from, to := range parts(v) {
		if strconv.Itoa(index) == path[0] {
			return locateFrom(v[:to], from, path[1:])
		}
		index++
	}
	return 0, 0
}

// locateFrom is Locate within the value that starts at an offset of v.
func locateFrom(v Raw, offset int, path []string) (start, end int) {
	start, end = Locate(v[offset:], path...)
	if end == 0 {
		return 0, 0
	}
	return offset + start, offset + end
}

// parts yields the offsets of the names and values in the object or list that v
// starts with. It takes a fraction of the time of a decoder, which would
// validate them again.
func parts(v Raw) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		opened := false
		for i := 0; i < len(v); i++ {
			switch c := v[i]; {
			case c <= ' ' || c == ',' || c == ':':
			case !opened:
				opened = true
			case c == '}' || c == ']':
				return
			default:
				end := endOfValue(v, i)
				if !yield(i, end) {
					return
				}
				i = end - 1
			}
		}
	}
}

// endOfValue returns the offset after the value that starts at start.
func endOfValue(data []byte, start int) int {
	switch data[start] {
	case '"':
		return endOfString(data, start)
	case '{', '[':
		return endOfContainer(data, start)
	}
	end := start + 1
	for end < len(data) && data[end] > ' ' && data[end] != ',' && data[end] != '}' && data[end] != ']' {
		end++
	}
	return end
}

func endOfContainer(data []byte, start int) int {
	for i, depth := start, 0; i < len(data); i++ {
		switch data[i] {
		case '"':
			i = endOfString(data, i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
			if depth == 0 {
				return i + 1
			}
		}
	}
	return len(data)
}

// endOfString returns the offset after the string that opens at start.
func endOfString(data []byte, start int) int {
	end := start + 1
	for ; end < len(data) && data[end] != '"'; end++ {
		if data[end] == '\\' {
			end++
		}
	}
	return min(end+1, len(data))
}

// JoinMembers writes an object, in order of name and without the absent members.
func JoinMembers(members map[string]Raw) Raw {
	size, names := len("{}"), make([]string, 0, len(members))
	for name, value := range members {
		size += len(name) + len(`"":,`) + len(value)
		names = append(names, name)
	}
	out := append(make([]byte, 0, size), '{')
	slices.Sort(names)
	for _, name := range names {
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

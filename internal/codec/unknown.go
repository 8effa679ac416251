package codec

import (
	"bytes"
	"errors"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/kubeskiff/skiff/internal/codec/jsontags"
)

// UnknownField returns the path of a member of stored that the Go type t lacks,
// such as ".ports[0].name", or "". Seen is what is left of stored once it has
// passed through t. A member that t has, and leaves out when empty, is known.
func UnknownField(t reflect.Type, stored, seen []byte) string {
	if bytes.Equal(stored, seen) {
		return ""
	}
	var storedTree, seenTree any
	_ = UnmarshalJSON(stored, &storedTree) // both are valid, or absent
	_ = UnmarshalJSON(seen, &seenTree)
	return unknownField(t, storedTree, seenTree)
}

func unknownField(t reflect.Type, stored, seen any) (path string) {
	switch stored := stored.(type) {
	case map[string]any:
		seen, _ := seen.(map[string]any)
		for name, value := range stored {
			member := jsontags.Member(t, name)
			_, wasSeen := seen[name]
			inner := unknownField(member.Type, value, seen[name])
			if member.Type == nil && !wasSeen {
				inner = ""
			} else if inner == "" {
				continue
			}
			// The least path is returned, so that an error is the same each time.
			if found := "." + name + inner; path == "" || found < path {
				path = found
			}
		}
	case []any:
		seen, _ := seen.([]any)
		for i, item := range stored {
			if i >= len(seen) {
				return "[" + strconv.Itoa(i) + "]"
			}
			if inner := unknownField(jsontags.Item(t), item, seen[i]); inner != "" {
				return "[" + strconv.Itoa(i) + "]" + inner
			}
		}
	}
	return path
}

// dropsMembers reports whether a value that has decoded data would write less.
func dropsMembers(data []byte, decoded any) bool {
	t := reflect.TypeOf(decoded)
	if scan(data, func(dec *jsontext.Decoder) error { return skipDeclared(dec, t) }) == nil {
		return false // the usual case, and the cheaper test
	}
	seen, err := MarshalJSON(decoded)
	return err != nil || UnknownField(t, data, seen) != ""
}

var errUndeclared = errors.New("the type has no field for a member")

// skipDeclared passes over a value, provided that t has a field for each of its members.
func skipDeclared(dec *jsontext.Decoder, t reflect.Type) error {
	kind := dec.PeekKind()
	switch {
	case t == nil:
		return errUndeclared
	case kind != '{' && kind != '[':
		return dec.SkipValue()
	}
	t = jsontags.Indirect(t)
	switch {
	case t.Kind() == reflect.Interface, keepsEverything(t) && jsontags.SelfDecoding(t):
		return dec.SkipValue()
	case kind == '[':
		return elements(dec, func() error { return skipDeclared(dec, jsontags.Item(t)) })
	}
	return members(dec, func(name []byte) error { return skipDeclared(dec, jsontags.Member(t, string(name)).Type) })
}

// keepsEverything reports whether a type that decodes itself is known to drop
// no member. Those of apimachinery are scalars or keep their bytes, as does a
// type that is nothing but bytes.
func keepsEverything(t reflect.Type) bool {
	if strings.HasPrefix(t.PkgPath(), "k8s.io/apimachinery/") || t == reflect.TypeFor[time.Time]() {
		return true
	}
	if t.Kind() == reflect.Struct && t.NumField() == 1 {
		t = t.Field(0).Type
	}
	return t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8
}

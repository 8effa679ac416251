package codec

import (
	"bytes"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"time"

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
	if declares(t, data) {
		return false // the usual case, and the cheaper test
	}
	seen, err := MarshalJSON(decoded)
	return err != nil || UnknownField(t, data, seen) != ""
}

// declares reports whether t has a field for each member of v, at any depth. It
// takes one pass, and does not validate v again.
func declares(t reflect.Type, v Raw) bool {
	var (
		open = make([]*layout, 0, 16) // the objects and lists around the position
		text []byte                   // the last string
	)
	for i := 0; i < len(v); i++ {
		switch v[i] {
		case '"':
			text = v[i:endOfString(v, i)]
			i += len(text) - 1
		case ':':
			t = open[len(open)-1].member(text)
			if t == nil {
				return false
			}
		case '{', '[':
			if t == nil {
				return false
			}
			open = append(open, layoutOf(t))
			t = open[len(open)-1].item
		case '}', ']':
			open = open[:len(open)-1]
			if len(open) > 0 {
				t = open[len(open)-1].item
			}
		}
	}
	return true
}

// layout holds the types of what is inside a type, or nil where it has no place.
type layout struct {
	fields      map[string]reflect.Type
	entry, item reflect.Type // of a map, and of a list
}

func (l *layout) member(quotedName []byte) reflect.Type {
	if l.entry != nil {
		return l.entry
	}
	return l.fields[string(unquote(quotedName))]
}

var layouts sync.Map // of reflect.Type to *layout

func layoutOf(t reflect.Type) *layout {
	if l, ok := layouts.Load(t); ok {
		return l.(*layout)
	}
	l := &layout{fields: map[string]reflect.Type{}, item: jsontags.Item(t)}
	switch inner := jsontags.Indirect(t); {
	case inner.Kind() == reflect.Interface, keepsEverything(inner) && jsontags.SelfDecoding(inner):
		l.entry, l.item = reflect.TypeFor[any](), reflect.TypeFor[any]()
	case inner.Kind() == reflect.Map:
		l.entry = inner.Elem()
	case inner.Kind() == reflect.Struct:
		for _, field := range jsontags.Fields(inner) {
			l.fields[field.Member] = field.Type
		}
	}
	layouts.Store(t, l)
	return l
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

package gotypes

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeskiff/skiff/internal/gen/model"
	"github.com/kubeskiff/skiff/internal/gen/source"
)

// helpers holds the functions that deep copies call. A package gets its own, so
// that types without a client need not import Skiff.
var helpers = map[string]string{
	"deepCopyScalar": `// deepCopyScalar returns a pointer to a copy of *in, or nil.
		func deepCopyScalar[T any](in *T) *T {
			if in == nil {
				return nil
			}
			return new(*in)
		}`,
	"deepCopyStruct": `type deepCopier[T any] interface {
			*T
			DeepCopyInto(*T)
		}

		// deepCopyStruct returns a pointer to a deep copy of *in, or nil.
		func deepCopyStruct[T any, P deepCopier[T]](in P) *T {
			if in == nil {
				return nil
			}
			out := new(T)
			in.DeepCopyInto(out)
			return out
		}`,
	"deepCopyItems": `// deepCopyItems returns a slice of deep copies, which is nil only if in is.
		func deepCopyItems[T any, P deepCopier[T]](in []T) []T {
			if in == nil {
				return nil
			}
			out := make([]T, len(in))
			for i := range in {
				P(&in[i]).DeepCopyInto(&out[i])
			}
			return out
		}`,
}

// A copier writes deep copies. Its code first assigns a value, and then
// replaces whatever the two values would share.
type copier struct {
	f      *source.File
	flat   map[*model.Type]bool
	called map[string]bool // the helpers
}

// isFlat reports whether assignment alone copies a value of type t.
func (c copier) isFlat(t *model.Type) bool {
	if t.Form != model.Struct {
		return t.Form == model.Plain || t.Form == model.Enum
	}
	if _, known := c.flat[t]; !known {
		c.flat[t] = t.Kind == nil && t.Extra == "" && !slices.ContainsFunc(t.Fields, func(f model.Field) bool { return !c.isFlat(f.Type) })
	}
	return c.flat[t]
}

func (c copier) methods(t *model.Type, metadata string) {
	f := c.f
	f.Line("// DeepCopyInto makes out a copy of in that shares no memory with it.")
	if t.Form == model.Struct && c.isFlat(t) {
		f.Line("func (in *%s) DeepCopyInto(out *%[1]s) { *out = *in }\n", t.Name)
	} else {
		f.Line("func (in *%s) DeepCopyInto(out *%[1]s) {\n*out = *in", t.Name)
		c.unshareFields(t, metadata)
		f.Line("}\n")
	}
	f.Line("// DeepCopy returns a copy of in that shares no memory with it.")
	f.Line("func (in *%s) DeepCopy() *%[1]s { return %s }\n", t.Name, c.call("deepCopyStruct", "in"))
	if t.Kind != nil {
		f.Line("// DeepCopyObject implements runtime.Object.")
		f.Line("func (in *%s) DeepCopyObject() %s {\nif in == nil {\nreturn nil\n}\nreturn in.DeepCopy()\n}\n",
			t.Name, source.Name{Path: source.Runtime, Name: "Object"})
	}
}

func (c copier) unshareFields(t *model.Type, metadata string) {
	if t.Kind != nil {
		c.f.Line("in.%s.DeepCopyInto(&out.%[1]s)", metadata)
	}
	for _, field := range t.Fields {
		c.unshare(field.Type, "in."+field.Name, "out."+field.Name, 0)
	}
	if t.Extra != "" {
		c.f.Line("out.%s = in.%[1]s.DeepCopy()", t.Extra)
	}
}

// unshare writes the code that turns out, a plain copy of in, into a deep one.
func (c copier) unshare(t *model.Type, in, out string, depth int) {
	f, suffix := c.f, strings.TrimPrefix(strconv.Itoa(depth), "0")
	switch {
	case c.isFlat(t):
	case t.Form == model.Pointer && c.isFlat(t.Elem) && t.Elem.Form != model.Struct:
		f.Line("%s = %s", out, c.call("deepCopyScalar", in))
	case t.Form == model.Pointer && t.Elem.Name.Path == model.QuantityPackage:
		// A Quantity's DeepCopy takes and returns a value.
		f.Line("%s = %s", out, c.call("deepCopyStruct", in))
	case t.Form == model.Pointer:
		f.Line("%s = %s.DeepCopy()", out, in)
	case t.Form == model.Slice && !c.isFlat(t.Elem) && !t.Elem.CanBeNil():
		f.Line("%s = %s", out, c.call("deepCopyItems", in))
	case t.Form == model.Slice:
		f.Line("%s = %s(%s)", out, source.Name{Path: "slices", Name: "Clone"}, in)
		if i := "i" + suffix; !c.isFlat(t.Elem) {
			f.Line("for %s := range %s {", i, in)
			c.unshare(t.Elem, fmt.Sprintf("%s[%s]", in, i), fmt.Sprintf("%s[%s]", out, i), depth+1)
			f.Line("}")
		}
	case t.Form == model.Map:
		f.Line("%s = %s(%s)", out, source.Name{Path: "maps", Name: "Clone"}, in)
		if key, value, clone := "key"+suffix, "value"+suffix, "clone"+suffix; !c.isFlat(t.Elem) {
			f.Line("for %s, %s := range %s {\n%s := %[2]s", key, value, in, clone)
			c.unshare(t.Elem, value, clone, depth+1)
			f.Line("%s[%s] = %s\n}", out, key, clone)
		}
	default:
		f.Line("%s.DeepCopyInto(&%s)", in, out)
	}
}

// call returns a call of a helper.
func (c copier) call(helper, in string) string {
	c.called[helper] = true
	return helper + "(" + in + ")"
}

func (c copier) writeHelpers() {
	for _, name := range slices.Sorted(maps.Keys(c.called)) {
		c.f.Line("%s\n", helpers[name])
	}
}

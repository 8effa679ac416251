package gotypes

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kubeskiff/skiff/internal/gen/model"
	"github.com/kubeskiff/skiff/internal/gen/source"
)

// Methods writes the methods of a package's structs.
func Methods(f *source.File, p *model.Package) {
	c := copier{f: f, flat: map[*model.Type]bool{}}
	for _, t := range p.Types {
		if t.Form != model.Struct {
			continue
		}
		c.methods(t, "ObjectMeta")
		if t.Extra != "" {
			jsonMethods(f, t)
		}
		if t.Kind != nil {
			items := model.Field{Name: "Items", Type: &model.Type{Form: model.Slice, Elem: t}}
			c.methods(&model.Type{Name: source.Name{Name: t.Kind.List}, Kind: t.Kind, Fields: []model.Field{items}}, "ListMeta")
		}
	}
}

func jsonMethods(f *source.File, t *model.Type) {
	var keys []string
	if t.Kind != nil {
		keys = []string{`"apiVersion"`, `"kind"`, `"metadata"`}
	}
	for _, field := range t.Fields {
		keys = append(keys, strconv.Quote(field.Key))
	}
	f.Line("// MarshalJSON encodes the fields, and the members in %s.", t.Extra)
	f.Line("func (in %s) MarshalJSON() ([]byte, error) {\ntype fields %[1]s", t.Name)
	f.Line("return %s(fields(in), in.%s)\n}\n", extra("Marshal"), t.Extra)
	f.Line("// UnmarshalJSON decodes the fields, and keeps the other members in %s.", t.Extra)
	f.Line("func (in *%s) UnmarshalJSON(data []byte) error {\nreturn %s(data, in)\n}\n", t.Name, extra("Unmarshal"))
	f.Line("// UnmarshalJSONFrom is UnmarshalJSON for the decoder that Skiff uses.")
	f.Line("func (in *%s) UnmarshalJSONFrom(dec *%s) error {\ntype fields %[1]s", t.Name, extra("Decoder"))
	f.Line("return %s(dec, (*fields)(in), &in.%s,", extra("Decode"), t.Extra)
	for line := range slices.Chunk(keys, 6) {
		f.Line("%s,", strings.Join(line, ", "))
	}
	f.Line(")\n}\n")
}

// A copier writes deep copies. Its code first assigns a value, and then
// replaces whatever the two values would share.
type copier struct {
	f    *source.File
	flat map[*model.Type]bool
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
	f.Line("func (in *%s) DeepCopyInto(out *%[1]s) {\n*out = *in", t.Name)
	if t.Kind != nil {
		f.Line("in.%s.DeepCopyInto(&out.%[1]s)", metadata)
	}
	for _, field := range t.Fields {
		c.unshare(field.Type, "in."+field.Name, "out."+field.Name, 0)
	}
	if t.Extra != "" {
		f.Line("out.%s = in.%[1]s.DeepCopy()", t.Extra)
	}
	f.Line("}\n\n// DeepCopy returns a copy of in that shares no memory with it.")
	f.Line("func (in *%s) DeepCopy() *%[1]s {\nif in == nil {\nreturn nil\n}\nout := new(%[1]s)\nin.DeepCopyInto(out)\nreturn out\n}\n", t.Name)
	if t.Kind != nil {
		f.Line("// DeepCopyObject implements runtime.Object.")
		f.Line("func (in *%s) DeepCopyObject() %s {\nif in == nil {\nreturn nil\n}\nreturn in.DeepCopy()\n}\n",
			t.Name, source.Name{Path: source.Runtime, Name: "Object"})
	}
}

// unshare writes the code that turns out, a plain copy of in, into a deep one.
func (c copier) unshare(t *model.Type, in, out string, depth int) {
	f, suffix := c.f, strings.TrimPrefix(strconv.Itoa(depth), "0")
	switch {
	case c.isFlat(t):
	case t.Form == model.Pointer && (c.isFlat(t.Elem) && t.Elem.Form != model.Struct || t.Elem.Name.Path == model.QuantityPackage):
		// A Quantity's DeepCopy takes and returns a value.
		value := "*" + in
		if !c.isFlat(t.Elem) {
			value = in + ".DeepCopy()"
		}
		f.Line("if %s != nil {\n%s = new(%s)\n}", in, out, value)
	case t.Form == model.Pointer:
		f.Line("%s = %s.DeepCopy()", out, in)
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

package gotypes

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kubeskiff/skiff/internal/gen/model"
	"github.com/kubeskiff/skiff/internal/gen/source"
)

// Methods writes the methods of a package's structs.
func Methods(f *source.File, p *model.Package) {
	c := copier{f: f, flat: map[*model.Type]bool{}, called: map[string]bool{}}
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
	c.writeHelpers()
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
	f.Line("func (in *%s) UnmarshalJSON(data []byte) error { return %s(data, in) }\n", t.Name, extra("Unmarshal"))
	f.Line("// UnmarshalJSONFrom is UnmarshalJSON for the decoder that Skiff uses.")
	f.Line("func (in *%s) UnmarshalJSONFrom(dec *%s) error {\ntype fields %[1]s", t.Name, extra("Decoder"))
	var lines []string
	for line := range slices.Chunk(append([]string{"dec", "(*fields)(in)", "&in." + t.Extra}, keys...), 7) {
		lines = append(lines, strings.Join(line, ", "))
	}
	f.Line("return %s(%s)\n}\n", extra("Decode"), strings.Join(lines, ",\n"))
}

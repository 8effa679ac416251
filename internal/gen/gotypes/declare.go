package gotypes

import (
	"fmt"
	"strings"

	"github.com/kubeskiff/skiff/internal/gen/model"
	"github.com/kubeskiff/skiff/internal/gen/naming"
	"github.com/kubeskiff/skiff/internal/gen/source"
)

// The names of a package's files.
const (
	TypesFile   = "types_gen.go"
	MethodsFile = "methods_gen.go"
)

func extra(name string) source.Name {
	return source.Name{Path: source.Module + "/apis/extra", Name: name}
}

func meta(name string) source.Name { return source.Name{Path: source.Meta, Name: name} }

// Declare writes the types and constants of a package.
func Declare(f *source.File, p *model.Package) {
	for _, t := range p.Types {
		f.Comment(typeDoc(t))
		if t.Form == model.Enum {
			declareEnum(f, t)
			continue
		}
		declareStruct(f, t)
		if t.Kind != nil {
			declareList(f, t)
		}
	}
	for _, alias := range p.Aliases {
		f.Comment(fmt.Sprintf("%s has the same fields as %s.", alias.Name, alias.Type.Name.Name))
		f.Line("type %s = %s\n", alias.Name, alias.Type.Name)
	}
}

// typeDoc returns a comment that starts with the type's name.
func typeDoc(t *model.Type) string {
	name := t.Name.Name
	if t.Kind != nil && t.Kind.Name != name {
		// Package earlier finds the kind by these words.
		return fmt.Sprintf("%s is the kind %s, whose name was taken.\n\n%s", name, t.Kind.Name, t.Doc)
	}
	if doc, ok := startWith(name, name, t.Doc); ok {
		return doc
	}
	if t.Kind != nil {
		return name + " is an API object.\n\n" + t.Doc
	}
	users := t.Uses[0].Parent.Name.Name + "." + t.Uses[0].Field.Name
	if len(t.Uses) > 1 {
		users += " and elsewhere"
	}
	if t.Doc == t.Uses[0].Field.Doc {
		return fmt.Sprintf("%s is used in %s.", name, users)
	}
	return fmt.Sprintf("%s is used in %s.\n\n%s", name, users, t.Doc)
}

func fieldDoc(field model.Field) string {
	doc, _ := startWith(field.Name, field.Key, field.Doc)
	if field.Partial {
		doc += "\n\nNot every use of this struct allows this field."
	}
	return doc
}

// hasParagraphs reports whether a field's comment needs blank lines around it to read as one.
func hasParagraphs(field model.Field) bool {
	return strings.Contains(strings.TrimSpace(fieldDoc(field)), "\n\n")
}

// startWith puts a Go name in place of the word that a description starts with.
func startWith(name, word, description string) (doc string, ok bool) {
	first, rest, _ := strings.Cut(strings.ReplaceAll(description, "\u00a0", " "), " ")
	if rest != "" && strings.EqualFold(strings.Trim(first, "`"), word) {
		return name + " " + rest, true
	}
	return description, false
}

func declareEnum(f *source.File, t *model.Type) {
	f.Line("type %s string\n", t.Name)
	if len(t.Values) == 0 {
		return
	}
	f.Line("const (")
	for _, v := range t.Values {
		f.Line("%s %s = %q", v.Name, t.Name, v.Text)
	}
	f.Line(")\n")
}

func declareStruct(f *source.File, t *model.Type) {
	if t.Kind == nil && len(t.Fields) == 0 && t.Extra == "" {
		f.Line("type %s struct{}\n", t.Name)
		return
	}
	f.Line("type %s struct {", t.Name)
	if t.Kind != nil {
		f.Line("%s `json:\",inline\"%s`", meta("TypeMeta"), skiffTag(t))
		f.Line("%s `json:\"metadata,omitzero\"%s`\n", meta("ObjectMeta"), protobufTag("bytes", t.Kind.MetadataNumber, "opt", "metadata"))
	}
	for i, field := range t.Fields {
		if i > 0 && (hasParagraphs(field) || hasParagraphs(t.Fields[i-1])) {
			f.Line("")
		}
		f.Comment(fieldDoc(field))
		f.Line("%s %s `%s`", field.Name, expression(f, field.Type), tag(field))
	}
	if t.Extra != "" {
		doc := t.Extra + " holds the members that have no field here, and those that are null."
		if len(t.Untagged) > 0 {
			doc += fmt.Sprintf("\nThe schema declares these, whose names do not fit in a struct tag: %q.", t.Untagged)
		}
		f.Line("")
		f.Comment(doc)
		f.Line("%s %s `json:\"-\"`", t.Extra, extra("Fields"))
	}
	f.Line("}\n")
}

// skiffTag tells clients how to write a kind.
func skiffTag(kind *model.Type) string {
	switch {
	case kind.Kind.MetadataNumber != 0:
		return ` skiff:"protobuf"`
	case kind.Kind.FromCRD && kind.EmbedsUpstream():
		return ` skiff:"sparse"`
	}
	return ""
}

func declareList(f *source.File, t *model.Type) {
	// A list has the same numbers in every API that speaks protobuf.
	metadata, items := 0, 0
	if t.Kind.MetadataNumber > 0 {
		metadata, items = 1, 2
	}
	f.Comment(fmt.Sprintf("%s is a list of %s objects.", t.Kind.List, t.Name.Name))
	f.Line("type %s struct {\n%s `json:\",inline\"`", t.Kind.List, meta("TypeMeta"))
	f.Line("%s `json:\"metadata,omitzero\"%s`\n", meta("ListMeta"), protobufTag("bytes", metadata, "opt", "metadata"))
	f.Line("Items []%s `json:\"items\"%s`\n}\n", t.Name, protobufTag("bytes", items, "rep", "items"))
}

func tag(field model.Field) string {
	t, option := field.Type, ""
	switch {
	case !field.Optional:
	case t.Form == model.Pointer || t.Form == model.Enum || t.Form == model.Plain && t.Name.Path == "":
		option = ",omitempty"
	default:
		// Unlike omitempty, this leaves out a zero struct, and keeps a list or map that is empty but not nil.
		option = ",omitzero"
	}
	wire, label := "bytes", "opt"
	switch t.Base().Name {
	case source.Name{Name: "bool"}, source.Name{Name: "int32"}, source.Name{Name: "int64"}:
		wire = "varint"
	case source.Name{Name: "float64"}:
		wire = "fixed64"
	}
	if t.Form == model.Map || t.Form == model.Slice && t.Elem.Name.Name != "byte" {
		label = "rep"
	}
	return `json:"` + field.Key + option + `"` + protobufTag(wire, field.Number, label, field.Key)
}

func protobufTag(wire string, number int, label, key string) string {
	if number <= 0 {
		return ""
	}
	return fmt.Sprintf(` protobuf:"%s,%d,%s,name=%s"`, wire, number, label, strings.Join(naming.Words(key), ""))
}

// expression returns a type as the file spells it.
func expression(f *source.File, t *model.Type) string {
	switch t.Form {
	case model.Pointer:
		return "*" + expression(f, t.Elem)
	case model.Slice:
		return "[]" + expression(f, t.Elem)
	case model.Map:
		return "map[string]" + expression(f, t.Elem)
	}
	return f.Qualify(t.Name)
}

package earlier

import (
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/kubeskiff/skiff/internal/gen/source"
)

// A Type is a named type that earlier output declared or used.
type Type struct {
	Name source.Name
	// Fields holds the fields by JSON key. It is nil unless the package declared a struct.
	Fields map[string]*Field
	// Constants holds their names by value. It is nil unless the package declared a string type.
	Constants map[string]string
	Extra     string // the name of a struct's field for other members
	List      string // the name of a kind's list
}

// A Field is a field of a struct.
type Field struct {
	Name       string
	Pointer    bool
	Collection bool // a slice or a map
	// Type is the field's type without its pointers, slices and maps.
	Type *Type
}

// A reader collects the types of one file.
type reader struct {
	imports map[string]string // paths by alias
	types   map[source.Name]*Type
	kinds   map[string]*Type
}

func readKinds(file *ast.File) map[string]*Type {
	r := reader{imports: map[string]string{}, types: map[source.Name]*Type{}, kinds: map[string]*Type{}}
	for _, decl := range file.Decls {
		decl, ok := decl.(*ast.GenDecl)
		if !ok {
			continue
		}
		for _, spec := range decl.Specs {
			switch spec := spec.(type) {
			case *ast.ImportSpec:
				r.addImport(spec)
			case *ast.TypeSpec:
				r.addType(spec, decl.Doc.Text())
			case *ast.ValueSpec:
				r.addConstant(spec)
			}
		}
	}
	return r.kinds
}

func (r reader) addImport(spec *ast.ImportSpec) {
	importPath := unquote(spec.Path)
	alias := path.Base(importPath)
	if spec.Name != nil {
		alias = spec.Name.Name
	}
	r.imports[alias] = importPath
}

// statedKind matches the comment of a kind whose own name was taken.
var statedKind = regexp.MustCompile(`^\S+\s+is\s+the\s+kind\s+(\S+),\s+whose\s+name`)

func (r reader) addType(spec *ast.TypeSpec, doc string) {
	t := r.base(spec.Name)
	body, isStruct := spec.Type.(*ast.StructType)
	if !isStruct {
		if spec.Assign == token.NoPos {
			t.Constants = map[string]string{}
		}
		return
	}
	t.Fields = map[string]*Field{}
	embeds := map[string]bool{}
	for _, field := range body.Fields.List {
		tag := reflect.StructTag(unquote(field.Tag)).Get("json")
		key, _, _ := strings.Cut(tag, ",")
		spelled := types.ExprString(field.Type)
		switch {
		case len(field.Names) == 0:
			embeds[r.base(field.Type).Name.Name] = true
		case tag == "-":
			t.Extra = field.Names[0].Name
		default:
			t.Fields[key] = &Field{
				Name: field.Names[0].Name, Type: r.base(field.Type),
				Pointer: strings.HasPrefix(spelled, "*"), Collection: strings.Contains(spelled, "["),
			}
		}
	}
	switch m := statedKind.FindStringSubmatch(doc); {
	case embeds["ObjectMeta"] && m != nil:
		r.kinds[m[1]] = t
	case embeds["ObjectMeta"]:
		r.kinds[t.Name.Name] = t
	case embeds["ListMeta"] && t.Fields["items"] != nil:
		t.Fields["items"].Type.List = t.Name.Name
	}
}

func (r reader) addConstant(spec *ast.ValueSpec) {
	if spec.Type == nil || len(spec.Values) == 0 {
		return
	}
	value, isLiteral := spec.Values[0].(*ast.BasicLit)
	if t := r.base(spec.Type); isLiteral && t.Constants != nil {
		t.Constants[unquote(value)] = spec.Names[0].Name
	}
}

// base returns the one *Type for the name inside any pointers, slices and maps.
func (r reader) base(expr ast.Expr) *Type {
	name := source.Name{Name: types.ExprString(expr)}
	switch expr := expr.(type) {
	case *ast.StarExpr:
		return r.base(expr.X)
	case *ast.ArrayType:
		return r.base(expr.Elt)
	case *ast.MapType:
		return r.base(expr.Value)
	case *ast.SelectorExpr:
		name = source.Name{Path: r.imports[types.ExprString(expr.X)], Name: expr.Sel.Name}
	}
	if r.types[name] == nil {
		r.types[name] = &Type{Name: name}
	}
	return r.types[name]
}

func unquote(literal *ast.BasicLit) string {
	if literal == nil {
		return ""
	}
	text, _ := strconv.Unquote(literal.Value) // what is not a string names nothing
	return text
}

package input

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/kubeskiff/skiff/internal/gen/api"
	"github.com/kubeskiff/skiff/internal/gen/source"
)

// A GoPackage is a package of API types that exist already.
type GoPackage struct {
	ImportPath, Name, Dir string
	// Declared holds its top-level names, but for those in the file to ignore.
	Declared []string

	structs map[string]goStruct
	markers markers // of the package
}

type goStruct struct {
	fields  []string // an embedded field goes by its type's name
	markers markers
}

// LoadGoPackage reads the package at an import path or folder. It ignores one
// file name, so that a run does not depend on the output of the last.
func LoadGoPackage(ctx context.Context, pattern, ignore string) (*GoPackage, error) {
	var listed struct {
		ImportPath, Name, Dir string
		GoFiles               []string
	}
	var stderr bytes.Buffer
	list := exec.CommandContext(ctx, "go", "list", "-find", "-json=ImportPath,Name,Dir,GoFiles", "--", pattern)
	list.Stderr = &stderr
	out, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("find package %q: %w: %s", pattern, err, bytes.TrimSpace(stderr.Bytes()))
	}
	if json.Unmarshal(out, &listed) != nil {
		return nil, fmt.Errorf("%q must name exactly one package", pattern)
	}
	p := &GoPackage{ImportPath: listed.ImportPath, Name: listed.Name, Dir: listed.Dir, structs: map[string]goStruct{}}
	for _, name := range listed.GoFiles {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(p.Dir, name), nil, parser.ParseComments|parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		if name != ignore || len(file.Comments) == 0 || !strings.Contains(file.Comments[0].Text(), source.Marker) {
			p.addFile(file)
		}
	}
	return p, nil
}

func (p *GoPackage) addFile(file *ast.File) {
	comments := file.Comments
	// Markers may stand in any comment since the last declaration.
	takeMarkers := func(before token.Pos) (found markers) {
		for ; len(comments) > 0 && comments[0].Pos() < before; comments = comments[1:] {
			for line := range strings.Lines(comments[0].Text()) {
				if marker, ok := strings.CutPrefix(strings.TrimSpace(line), "+"); ok {
					found = append(found, marker)
				}
			}
		}
		return found
	}
	p.markers = append(p.markers, takeMarkers(file.Package)...)
	for _, decl := range file.Decls {
		switch decl := decl.(type) {
		case *ast.FuncDecl:
			if decl.Recv == nil {
				p.Declared = append(p.Declared, decl.Name.Name)
			}
		case *ast.GenDecl:
			for _, spec := range decl.Specs {
				p.addSpec(spec, takeMarkers(spec.Pos()))
				takeMarkers(spec.End())
			}
		}
		takeMarkers(decl.End())
	}
}

func (p *GoPackage) addSpec(spec ast.Spec, above markers) {
	switch spec := spec.(type) {
	case *ast.ValueSpec:
		for _, name := range spec.Names {
			p.Declared = append(p.Declared, name.Name)
		}
	case *ast.TypeSpec:
		p.Declared = append(p.Declared, spec.Name.Name)
		body, ok := spec.Type.(*ast.StructType)
		if !ok || !spec.Name.IsExported() || spec.TypeParams != nil {
			return
		}
		s := goStruct{markers: above}
		for _, field := range body.Fields.List {
			if len(field.Names) > 0 {
				s.fields = append(s.fields, field.Names[0].Name)
			} else if embedded, ok := field.Type.(*ast.SelectorExpr); ok {
				s.fields = append(s.fields, embedded.Sel.Name)
			}
		}
		p.structs[spec.Name.Name] = s
	}
}

// IsKind reports whether the package has a struct of this name with TypeMeta and ObjectMeta.
func (p *GoPackage) IsKind(name string) bool {
	fields := p.structs[name].fields
	return slices.Contains(fields, "TypeMeta") && slices.Contains(fields, "ObjectMeta")
}

// HasList reports whether the package has the usual list type for a kind.
func (p *GoPackage) HasList(kind string) bool {
	fields := p.structs[kind+"List"].fields
	return slices.Contains(fields, "TypeMeta") && slices.Contains(fields, "ListMeta") && slices.Contains(fields, "Items")
}

var versionSyntax = regexp.MustCompile(`^v\d+((alpha|beta)\d+)?$`)

// Version returns the API version that the package's markers or name state, if any.
func (p *GoPackage) Version() string {
	return cmp.Or(p.markers.value("versionName", ""), versionSyntax.FindString(p.Name))
}

// Resources returns the package's kinds as the markers of kubebuilder and
// client-gen describe them.
func (p *GoPackage) Resources(opts Options) ([]api.Resource, error) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(p.structs)), func(name string) bool { return !p.IsKind(name) })
	// Where some types are marked, the others are only parts or subresources.
	unmarked := func(name string) bool { return !p.structs[name].markers.isRoot() }
	if marked := slices.DeleteFunc(slices.Clone(names), unmarked); len(marked) > 0 {
		names = marked
	}
	var resources []api.Resource
	for _, name := range names {
		s := p.structs[name]
		draft := s.markers.sketch(slices.Contains(s.fields, "Status"))
		draft.group, draft.version, draft.kind = p.markers.value("groupName", ""), p.Version(), name
		if slices.Contains(p.markers, "groupName=") {
			draft.group = coreGroup
		}
		r, selected, err := opts.complete(draft)
		if err != nil {
			return nil, fmt.Errorf("package %s: %w", p.ImportPath, err)
		}
		if r.Verbs = s.markers.verbs(); selected {
			resources = append(resources, r)
		}
	}
	if len(resources) == 0 {
		return nil, fmt.Errorf("package %s has no struct with TypeMeta and ObjectMeta that matches -group, -version and -kind", p.ImportPath)
	}
	return resources, nil
}

package input

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/gobuffalo/flect"

	"github.com/kubeskiff/skiff/internal/gen/api"
	"github.com/kubeskiff/skiff/internal/gen/source"
)

// A GoPackage is a package of API types that exist already.
type GoPackage struct {
	ImportPath, Name, Dir string
	// Declared holds its top-level names, but for those in the file to ignore.
	Declared []string
	// Named says that a pattern with no wildcard matched it.
	Named        bool
	InMainModule bool

	structs map[string]goStruct
	markers markers      // of the package
	others  []*GoPackage // all that were loaded with it
}

type goStruct struct {
	fields  []string // an embedded field goes by its type's name
	markers markers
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
	p.Declared = append(p.Declared, source.Declared(file)...)
	for _, decl := range file.Decls {
		if decl, ok := decl.(*ast.GenDecl); ok {
			for _, spec := range decl.Specs {
				p.addStruct(spec, takeMarkers(spec.Pos()))
				takeMarkers(spec.End())
			}
		}
		takeMarkers(decl.End())
	}
}

func (p *GoPackage) addStruct(spec ast.Spec, above markers) {
	declared, ok := spec.(*ast.TypeSpec)
	if !ok || !declared.Name.IsExported() || declared.TypeParams != nil {
		return
	}
	body, ok := declared.Type.(*ast.StructType)
	if !ok {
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
	p.structs[declared.Name.Name] = s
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

// Group returns the API group that the package's markers state, if any.
func (p *GoPackage) Group() string { return p.markers.value("groupName", "") }

// HasKinds reports whether the package has any struct with TypeMeta and ObjectMeta.
func (p *GoPackage) HasKinds() bool { return len(p.kinds()) > 0 }

func (p *GoPackage) kinds() []string {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(p.structs)), func(name string) bool { return !p.IsKind(name) })
	// Where some types are marked, the others are only parts or subresources.
	unmarked := func(name string) bool { return !p.structs[name].markers.isRoot() }
	if marked := slices.DeleteFunc(slices.Clone(names), unmarked); len(marked) > 0 {
		names = marked
	}
	return slices.DeleteFunc(names, func(name string) bool { return p.structs[name].markers.isUnserved() })
}

// Resources returns the package's kinds as the markers of kubebuilder and
// client-gen describe them.
func (p *GoPackage) Resources(opts Options) ([]api.Resource, error) {
	// A wildcard also matches packages of internal types, which have no version.
	if !p.Named && (p.markers.has("kubebuilder:skip") || p.Version() == "" && opts.Version == "") {
		return nil, nil
	}
	var resources []api.Resource
	for _, name := range p.kinds() {
		r, selected, err := opts.complete(p.sketch(name, opts))
		if err != nil {
			return nil, fmt.Errorf("package %s: %w", p.ImportPath, err)
		}
		if selected {
			r.Verbs = p.structs[name].markers.verbs()
			resources = append(resources, r)
		}
	}
	return resources, nil
}

// sketch returns what markers say of a kind, as controller-gen reads them.
func (p *GoPackage) sketch(kind string, opts Options) sketch {
	own := p.structs[kind]
	all := slices.Clone(own.markers)
	// One CRD has all versions of a kind, so its plural and scope may be marked on any of them.
	for _, other := range p.others {
		for _, marker := range other.structs[kind].markers {
			if other != p && p.Group() != "" && other.Group() == p.Group() && strings.HasPrefix(marker, "kubebuilder:resource:") {
				all = append(all, marker)
			}
		}
	}
	s := all.sketch(slices.Contains(own.fields, "Status"))
	s.group, s.version, s.kind = p.Group(), p.Version(), kind
	if slices.Contains(p.markers, "groupName=") {
		s.group = coreGroup
	}
	if p.Group() != "" || all.isKubebuilder() {
		s.plural = cmp.Or(s.plural, opts.Plurals.lookup(kind), strings.ToLower(flect.Pluralize(kind)))
	}
	return s
}

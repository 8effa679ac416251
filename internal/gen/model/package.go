package model

import (
	"fmt"
	"slices"

	"github.com/kubeskiff/skiff/internal/gen/earlier"
	"github.com/kubeskiff/skiff/internal/gen/input"
	"github.com/kubeskiff/skiff/internal/gen/naming"
	"github.com/kubeskiff/skiff/internal/gen/schema"
)

// A Package holds the types of one group and version.
type Package struct {
	// Kinds holds the struct of each kind, in the order given to Build.
	Kinds []*Type
	// Types holds every struct and enum to declare, each after its first user.
	Types   []*Type
	Aliases []Alias
}

// Options holds what decides a package's types, besides its schemas.
type Options struct {
	Earlier earlier.Package
	Pins    Pins
	// CoreTypes lets types of Kubernetes replace those that Earlier declared.
	CoreTypes bool
	// Note reports something that is not an error.
	Note func(string)
}

// Build returns the types for the kinds of one group and version. It claims from
// scope only the names that are settled, and those of the kinds and their lists,
// so that a client can claim its names before NameTypes names the rest.
func Build(kinds []input.Kind, scope *naming.Scope, opts Options) (*Package, error) {
	b := builder{definitions: map[*schema.Node]*Type{}, entered: map[*schema.Node]int{}, group: kinds[0].Group}
	p, plainNames := &Package{}, naming.NewScope()
	for _, k := range kinds {
		t := &Type{Form: Struct, Kind: &Kind{Name: plainNames.Claim(naming.Type(k.Kind)), stated: k.Kind}}
		b.definitions[k.Schema.Canonical()] = t
		p.Kinds = append(p.Kinds, t)
	}
	r := newResolver(opts, b.group)
	for i, k := range kinds {
		b.pruning = k.Pruning
		b.fillKind(p.Kinds[i], k.Schema)
		if err := k.Schema.Err(); err != nil {
			return nil, err
		}
		if was := opts.Earlier.Kinds[p.Kinds[i].Kind.Name]; was != nil {
			p.Kinds[i].Name, p.Kinds[i].Kind.List = was.Name, was.List
		}
	}
	for _, t := range p.Kinds {
		r.placePins(t)
	}
	for _, t := range p.Kinds {
		r.resolveFields(t, opts.Earlier.Kinds[t.Kind.Name], t.Kind.stated)
	}
	if r.err != nil {
		return nil, r.err
	}
	if err := mergeByName(p.Kinds, opts.Note); err != nil {
		return nil, err
	}
	mergeAlike(p.Kinds)
	p.collect()
	breakCycles(p.Types)
	for _, t := range p.Types {
		nameFields(t)
		if slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Partial || f.conflicting }) {
			opts.Note(fmt.Sprintf("the fields of type %s in %s no longer have one schema, so it has the members of them all; -name gives a field a type of its own",
				t.Name.Name, kinds[0].APIVersion()))
		}
	}
	return p, p.claimSettledNames(scope)
}

// collect finds the types that the kinds use, depth first, and their uses.
func (p *Package) collect() {
	var visit func(t *Type)
	visit = func(t *Type) {
		p.Types = append(p.Types, t)
		for i := range t.Fields {
			f := &t.Fields[i]
			used := f.Type.Base().canonical()
			f.Type = f.Type.withBase(used)
			if !used.isDeclared() || used.Kind != nil {
				continue
			}
			used.Uses = append(used.Uses, Use{t, f})
			if len(used.Uses) == 1 {
				visit(used)
			}
		}
	}
	for _, t := range p.Kinds {
		visit(t)
	}
}

// breakCycles turns a field into a pointer where a struct would contain itself.
func breakCycles(types []*Type) {
	open, done := map[*Type]bool{}, map[*Type]bool{}
	var visit func(t *Type)
	visit = func(t *Type) {
		if done[t] {
			return
		}
		open[t] = true
		for i, field := range t.Fields {
			if open[field.Type] {
				t.Fields[i].Type = wrap(Pointer, field.Type)
			} else {
				visit(field.Type)
			}
		}
		open[t], done[t] = false, true
	}
	for _, t := range types {
		visit(t)
	}
}

package model

import (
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

// Build returns the types for the kinds of one group and version. It names
// only the kinds and their lists, so that a client can claim its names from
// scope before NameTypes names the rest.
func Build(kinds []input.Kind, scope *naming.Scope) (*Package, error) {
	b := builder{
		shapes: map[string]*Type{}, definitions: map[*schema.Node]*Type{}, entered: map[*schema.Node]int{},
		core: kinds[0].Group == "",
	}
	p := &Package{}
	for _, k := range kinds {
		t := b.unique(&Type{Form: Struct, Kind: &Kind{}})
		t.Name.Name = scope.Claim(naming.Type(k.Kind))
		b.definitions[k.Schema.Canonical()] = t
		p.Kinds = append(p.Kinds, t)
	}
	for i, k := range kinds {
		t := p.Kinds[i]
		t.Kind.List = scope.Claim(t.Name.Name+"List", t.Name.Name+"Items")
		b.pruning = k.Pruning
		b.fillKind(t, k.Schema)
		if err := k.Schema.Err(); err != nil {
			return nil, err
		}
	}
	p.collect()
	b.breakCycles(p.Types)
	return p, nil
}

// collect finds the types that the kinds use, depth first, and their uses.
func (p *Package) collect() {
	var visit func(t *Type)
	visit = func(t *Type) {
		p.Types = append(p.Types, t)
		for i := range t.Fields {
			used := t.Fields[i].Type.Base()
			if used.Form != Struct && used.Form != Enum || used.Kind != nil {
				continue
			}
			if used.Uses = append(used.Uses, Use{t, &t.Fields[i]}); len(used.Uses) == 1 {
				visit(used)
			}
		}
	}
	for _, t := range p.Kinds {
		visit(t)
	}
}

// breakCycles turns a field into a pointer where a struct would contain itself.
func (b *builder) breakCycles(types []*Type) {
	open, done := map[*Type]bool{}, map[*Type]bool{}
	var visit func(t *Type)
	visit = func(t *Type) {
		if done[t] {
			return
		}
		open[t] = true
		for i, field := range t.Fields {
			if open[field.Type] {
				t.Fields[i].Type = b.wrap(Pointer, field.Type)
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

package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubeskiff/skiff/internal/gen/earlier"
	"github.com/kubeskiff/skiff/internal/gen/source"
	"github.com/kubeskiff/skiff/internal/gen/upstream"
)

// A resolver decides what the type of each field is, from the first of these
// that has a say: the user's pin, the type that the field had in earlier output,
// and a type of Kubernetes that it is recognized as. It walks the new types
// and the earlier ones side by side, by JSON key.
type resolver struct {
	Options
	group string

	pins map[*Field]*pin
	// earlierPins makes a pin count for every path through a struct that was shared.
	earlierPins map[*earlier.Field]*pin
	// abovePin holds the structs that must be declared for a pin inside them to have effect.
	abovePin map[*Type]bool
	// resolved holds what became of each struct and enum, as many fields may refer to one definition.
	resolved map[*Type]*Type
	err      error
}

func newResolver(opts Options, group string) *resolver {
	return &resolver{
		Options: opts, group: group, pins: map[*Field]*pin{}, earlierPins: map[*earlier.Field]*pin{},
		abovePin: map[*Type]bool{}, resolved: map[*Type]*Type{},
	}
}

// placePins finds the fields of a kind that the user named.
func (r *resolver) placePins(kind *Type) {
	for _, p := range r.Pins {
		path, ok := strings.CutPrefix(p.path, kind.Kind.stated+".")
		fields := follow(kind, path)
		if !ok || fields == nil || !fields[len(fields)-1].Type.Base().isDeclared() {
			continue
		}
		was := &earlier.Field{Type: r.Earlier.Kinds[kind.Kind.Name]}
		for i, f := range fields {
			was = earlierField(was.Type, f.Key)
			if i < len(fields)-1 {
				r.abovePin[f.Type.Base()] = true
			}
		}
		p.used, r.pins[fields[len(fields)-1]], r.earlierPins[was] = true, p, p
	}
}

// earlierField returns what a member of a struct was. It is empty if the member is new.
func earlierField(was *earlier.Type, key string) *earlier.Field {
	if was == nil {
		return &earlier.Field{}
	}
	if f := was.Fields[key]; f != nil {
		return f
	}
	if known := upstream.Named(was.Name); known != nil && known.Field(key) != nil {
		f := known.Field(key)
		return &earlier.Field{Name: f.Name, Type: &earlier.Type{Name: upstream.NameOf(upstream.Base(f.Type))}}
	}
	return &earlier.Field{}
}

// resolveFields resolves the fields of a struct that is at a path. Was is what it was, or nil.
func (r *resolver) resolveFields(t *Type, was *earlier.Type, path string) {
	if was != nil && was.Extra != "" && t.Extra != "" {
		t.Extra, t.keepsExtra = was.Extra, true
	}
	for i := range t.Fields {
		f := &t.Fields[i]
		wasField := earlierField(was, f.Key)
		f.earlierName = wasField.Name
		r.keepOpen(f, wasField, path+"."+f.Key)
		base := r.resolve(t, f, wasField, path+"."+f.Key)
		f.Type = f.Type.withBase(base)
		r.keepPointerOrValue(f, wasField, path+"."+f.Key)
		if was != nil && was.Fields != nil {
			r.noteNewType(f, wasField, path+"."+f.Key)
		}
		t.changed = t.changed || base.changed || wasField.Type != nil && wasField.Type.Name != base.Name
	}
}

// noteNewType reports a change that the user has not asked for, and that code may have to follow.
func (r *resolver) noteNewType(f *Field, was *earlier.Field, path string) {
	t := f.Type.Base()
	if was.Type == nil || r.CoreTypes || r.pins[f] != nil || r.earlierPins[was] != nil || r.abovePin[t] || t.chosen {
		return
	}
	// upstreamFor explains why a struct is no longer a type of Kubernetes.
	explained := upstream.Named(was.Type.Name) != nil && t.Form == Struct
	if was.Type.Name != t.Name && !explained || was.Collection != (f.Type.withoutPointer().Elem != nil) {
		r.Note(path + " changes its type, as the earlier one cannot hold what its schema now allows")
	}
}

// keepPointerOrValue lets a field that has become required or optional stay as it was, if that loses nothing.
func (r *resolver) keepPointerOrValue(f *Field, was *earlier.Field, path string) {
	switch {
	case was.Type == nil || was.Collection || f.pointerChosen:
	case was.Pointer && !f.Type.CanBeNil():
		f.Type, f.Optional = wrap(Pointer, f.Type), true
	case was.Pointer || f.Type.Form != Pointer:
	case f.zeroIsUnset || f.Type.Elem.isAnyJSON():
		f.Type = f.Type.Elem
	default:
		r.Note(path + " becomes a pointer, as it may now be unset, which is not the same as its zero")
	}
}

// keepOpen lets a field that held any JSON go on doing so, unless the user asks for its new type.
func (r *resolver) keepOpen(f *Field, was *earlier.Field, path string) {
	if was.Type == nil || was.Type.Name != anyJSON().Name || r.CoreTypes || r.pins[f] != nil || r.earlierPins[was] != nil || r.abovePin[f.Type.Base()] {
		return
	}
	if !f.Type.Base().isAnyJSON() {
		r.Note(path + " has a schema, but stays a runtime.RawExtension as in earlier output; -core-types or -name gives it its type")
	}
	switch {
	case was.Collection:
		f.Type = f.Type.withBase(anyJSON())
	case was.Pointer || f.Optional:
		f.Type, f.Optional = wrap(Pointer, anyJSON()), f.Optional || f.Type.Form != Pointer
	default:
		f.Type = anyJSON()
	}
}

// resolve returns the type to put inside the pointers, slices and maps of a field.
func (r *resolver) resolve(parent *Type, f *Field, wasField *earlier.Field, path string) *Type {
	t, was := f.Type.Base(), wasField.Type
	if t.Kind != nil {
		return t
	}
	if done := r.resolved[t]; done != nil {
		return done
	}
	p := r.pins[f]
	if p == nil {
		p = r.earlierPins[wasField]
	}
	if p == nil && !t.chosen {
		t = widen(t, was)
	}
	if !t.isDeclared() {
		return t
	}
	if known := r.upstreamFor(parent, f, was, p, path); known != nil {
		r.resolved[t] = external(known)
		return r.resolved[t]
	}
	r.resolved[t] = t
	switch {
	case p != nil:
		t.Name.Name, t.pin = p.name, p
		t.renamed = was == nil || was.Name != t.Name
	case was == nil || t.chosen:
	case t.Form == Struct && was.Fields != nil, t.Form == Enum && was.Constants != nil:
		t.Name = was.Name
	}
	if was != nil && was.Name == t.Name {
		for i, v := range t.Values {
			t.Values[i].earlierName = was.Constants[v.Text]
		}
	}
	r.resolveFields(t, was, path)
	return t
}

// upstreamFor returns the type of Kubernetes that a field is to have, or nil.
func (r *resolver) upstreamFor(parent *Type, f *Field, was *earlier.Type, p *pin, path string) *upstream.Type {
	t := f.Type.Base()
	if p != nil {
		if p.known != nil && !r.canKeep(t, p.known, path) {
			r.err = p.errorf("that type cannot hold all that the schema allows")
		}
		return p.known
	}
	if t.Form != Struct || r.abovePin[t] || was != nil && was.Fields != nil && !r.CoreTypes {
		return nil
	}
	if was != nil {
		if known := upstream.Named(was.Name); known != nil && r.canKeep(t, known, path) {
			return known
		} else if known != nil {
			r.Note(fmt.Sprintf("%s gets a type of its own, as %s cannot hold all that its schema now allows; "+
				"if the schema is from a later Kubernetes, upgrade k8s.io/api and run with -core-types", path, known.Name))
		}
	}
	return recognize(parent, f, r.group)
}

// canKeep reports whether a field can have the type of Kubernetes that the user's code
// relies on. As with a built-in kind, updates carry over the members that the type lacks.
func (r *resolver) canKeep(t *Type, known *upstream.Type, path string) bool {
	lacking, ok := fitsButFor(t, known)
	if ok && len(lacking) > 0 {
		r.Note(fmt.Sprintf("%s is a %s, which lacks %s; updates keep what is stored there, but to read or set it, "+
			"upgrade k8s.io/api or give the field a type of its own with -name", path, known.Name, strings.Join(lacking, ", ")))
	}
	return ok
}

// widen returns the earlier type of a string or number in place of t, if it still holds every value.
func widen(t *Type, was *earlier.Type) *Type {
	text, time, duration := source.Name{Name: "string"}, source.Name{Path: source.Meta, Name: "Time"}, source.Name{Path: source.Meta, Name: "Duration"}
	switch {
	case was == nil:
	case was.Name == text && (t.Form == Enum || t.Name == time || t.Name == duration),
		was.Name == source.Name{Name: "int64"} && t.Name == source.Name{Name: "int32"}:
		return &Type{Form: Plain, Name: was.Name}
	case was.Constants != nil && t.Name == text:
		enum := &Type{Form: Enum}
		for _, value := range slices.Sorted(maps.Keys(was.Constants)) {
			enum.Values = append(enum.Values, Value{Text: value})
		}
		return enum
	}
	return t
}

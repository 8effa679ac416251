package model

import (
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/kubeskiff/skiff/internal/gen/input"
	"github.com/kubeskiff/skiff/internal/gen/schema"
	"github.com/kubeskiff/skiff/internal/gen/source"
)

// A property is a declared member of an object.
type property struct {
	*schema.Node
	required bool
}

// properties returns the members of an object by key, with those of the schemas
// that it is composed of. A member of only some alternatives is optional.
func (b *builder) properties(n *schema.Node) map[string]property {
	nodes, required, seen := map[string]*schema.Node{}, map[string]bool{}, map[*schema.Node]bool{}
	var add func(n *schema.Node, always bool)
	add = func(n *schema.Node, always bool) {
		defer b.leave()
		if !b.enter(n) || !n.IsObject() || seen[n] {
			return
		}
		seen[n] = true
		if ref := n.Get("$ref"); ref.Exists() {
			if !ref.Target().Exists() {
				ref.Failf("%.200q points to nothing", ref.Text())
			}
			add(ref.Target(), always)
		}
		for _, member := range n.Get("properties").Members() {
			if !member.Exists() {
				member.Failf("a property needs a schema")
			}
			if nodes[member.Key] == nil {
				nodes[member.Key] = member
			}
			// JSON Schema draft 3 says "required" on the property.
			if always && member.IsObject() && member.Get("required").IsBool() && member.Get("required").Bool() {
				required[member.Key] = true
			}
		}
		if list := n.Get("required"); always && !list.IsBool() {
			for _, key := range list.Texts() {
				required[key] = true
			}
		}
		for _, part := range n.Get("allOf").Items() {
			add(part, always)
		}
		// In a CRD, alternatives only restrict what is declared outside them.
		if b.pruning == input.Unstated {
			for _, part := range alternatives(n) {
				add(part, false)
			}
		}
	}
	add(n, true)
	properties := map[string]property{}
	for key, node := range nodes {
		properties[key] = property{node, required[key]}
	}
	return properties
}

func (b *builder) object(n *schema.Node, open bool) *Type {
	properties, values := b.properties(n), n.Get("additionalProperties")
	embedded := n.Get("x-kubernetes-embedded-resource").Bool()
	if len(properties) == 0 && !isClosed(n) {
		switch {
		case values.IsObject():
			return wrap(Map, b.element(values, false))
		case open || embedded || b.pruning != input.Pruned || values.Bool():
			return anyJSON()
		case n.Key == "metadata":
			return named(External, source.Meta, "ObjectMeta")
		}
	}
	t := &Type{Form: Struct}
	if b.pruning == input.Unstated && len(n.Get("allOf").Items())+len(alternatives(n)) > 0 {
		// Its parts may lead back to it, so it is built once, like a definition.
		n = n.Canonical()
		if b.definitions[n] == nil {
			b.definitions[n] = t
			b.fill(t, n, properties, open)
		}
		return b.definitions[n]
	}
	if embedded {
		// A server keeps these three whether or not they are declared.
		delete(properties, "metadata")
		t.Fields = []Field{{Key: "metadata", Type: wrap(Pointer, named(External, source.Meta, "ObjectMeta")), Optional: true}}
		for _, key := range []string{"apiVersion", "kind"} {
			if properties[key].Node == nil {
				t.Fields = append(t.Fields, Field{Key: key, Type: wrap(Pointer, named(Plain, "", "string")), Optional: true})
			}
		}
	}
	b.fill(t, n, properties, open)
	return t
}

func (b *builder) fillKind(t *Type, n *schema.Node) {
	if name := typeName(n); name != "object" && name != "" {
		n.Failf("the schema of a kind must be of type object, not %.40q", name)
	}
	properties := b.properties(n)
	if metadata := properties["metadata"]; metadata.Node != nil && metadata.IsObject() {
		t.Kind.MetadataNumber = int(metadata.Get("x-protobuf-number").Number())
	}
	t.Kind.FromCRD = b.pruning != input.Unstated
	schemaless := len(properties) == 0 && b.pruning == input.Unstated
	for _, key := range []string{"apiVersion", "kind", "metadata"} {
		delete(properties, key)
	}
	b.fill(t, n, properties, schemaless)
}

// fill adds the fields of a struct.
func (b *builder) fill(t *Type, n *schema.Node, properties map[string]property, open bool) {
	t.Doc, t.atomic = n.Get("description").Text(), n.Get("x-kubernetes-map-type").Text() == "atomic"
	// Outside a CRD, "additionalProperties: true" is the default and says nothing.
	others := n.Get("additionalProperties")
	extra := open || n.Get(preserveUnknown).Bool() || n.Get("patternProperties").Exists() ||
		others.IsObject() || others.Bool() && b.pruning != input.Unstated
	for _, key := range slices.Sorted(maps.Keys(properties)) {
		if !fitsTag(key) {
			t.Untagged, extra = append(t.Untagged, key), true
			continue
		}
		field := b.field(properties[key])
		t.Fields = append(t.Fields, field)
		// A nil field means "absent", so a null has to be kept somewhere else.
		extra = extra || field.Optional && isNullable(properties[key].Node)
	}
	sortFields(t)
	t.hasOthers = extra
	if extra || b.pruning == input.NeverPruned {
		t.Extra = "Extra"
	}
}

func (b *builder) field(p property) Field {
	f := Field{Key: p.Key, Type: b.typeOf(p.Node, false), Optional: !p.required}
	pointer := f.Optional
	if p.IsObject() {
		f.Name, f.Doc = goName(p.Get("x-go-name")), p.Get("description").Text()
		f.Number = int(p.Get("x-protobuf-number").Number())
		// A CRD's default fills a required field, unless a zero is sent in its place.
		f.Optional = f.Optional || p.Get("default").Exists() && b.pruning != input.Unstated
		pointer = f.Optional || isNullable(p.Node)
		if choice := p.Get("x-go-pointer"); choice.Exists() {
			pointer, f.pointerChosen = choice.Bool(), true
		}
		fallback := p.Get("default")
		f.refusesZero, f.defaultsToNonZero = refusesZero(p.Node), !fallback.IsZero()
		if fallback.IsText() {
			f.defaultText = fallback.Text()
		}
		defaultsToZero := b.pruning != input.Unstated && fallback.Exists() && fallback.IsZero()
		f.zeroIsUnset = !isNullable(p.Node) && zeroIsUnset(f, defaultsToZero)
	}
	if pointer {
		f.Type = nilable(f.Type)
	}
	return f
}

// zeroIsUnset reports whether leaving out a field's zero loses nothing: no
// stored value decodes to it, or the server puts it back.
func zeroIsUnset(f Field, defaultsToZero bool) bool {
	switch t := f.Type.withoutPointer(); {
	case t.Form == Struct:
		return slices.ContainsFunc(t.Fields, func(member Field) bool { return !member.Optional && member.zeroIsUnset })
	case t.Name.Path != "":
		// The zero time is written as null. An int-or-string's pattern says nothing about 0.
		return t.Name == source.Name{Path: source.Meta, Name: "Time"}
	}
	return f.refusesZero || defaultsToZero
}

// fitsTag reports whether encoding/json takes key as the name in a struct tag.
func fitsTag(key string) bool {
	return key != "" && key != "-" && !strings.ContainsFunc(key, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("!#$%&()*+-./:;<=>?@[]^_{|}~ ", r)
	})
}

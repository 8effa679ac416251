package model

import (
	"fmt"
	"go/token"
	"math"
	"slices"
	"strings"

	"github.com/kubeskiff/skiff/internal/codec/documents"
	"github.com/kubeskiff/skiff/internal/gen/input"
	"github.com/kubeskiff/skiff/internal/gen/naming"
	"github.com/kubeskiff/skiff/internal/gen/schema"
	"github.com/kubeskiff/skiff/internal/gen/source"
)

const preserveUnknown = "x-kubernetes-preserve-unknown-fields"

// A builder turns schemas into types. It records errors in their documents.
type builder struct {
	shapes      map[string]*Type
	definitions map[*schema.Node]*Type
	// entered holds, for each definition being built, how many were known when it began.
	entered    map[*schema.Node]int
	ids, depth int
	pruning    input.Pruning
	core       bool // the package is itself the core group
}

func (b *builder) unique(t *Type) *Type {
	b.ids++
	t.id = b.ids
	return t
}

// share returns the first type that had the shape of t.
func (b *builder) share(t *Type) *Type {
	var shape strings.Builder
	fmt.Fprintf(&shape, "%d %q %q %q %q", t.Form, t.Name, t.Values, t.Extra, t.Untagged)
	if t.Elem != nil {
		fmt.Fprintf(&shape, " %d", t.Elem.id)
	}
	for _, f := range t.Fields {
		fmt.Fprintf(&shape, " %q %s %d %t %d", f.Key, f.Name, f.Type.id, f.Optional, f.Number)
	}
	first := b.shapes[shape.String()]
	if first == nil {
		first = b.unique(t)
		b.shapes[shape.String()] = first
	}
	// What is said of one use may be wrong for another.
	if first.Doc != t.Doc {
		first.Doc = ""
	}
	return first
}

func (b *builder) named(form Form, path, name string) *Type {
	return b.share(&Type{Form: form, Name: source.Name{Path: path, Name: name}})
}

func (b *builder) wrap(form Form, elem *Type) *Type { return b.share(&Type{Form: form, Elem: elem}) }

// anyJSON returns the type for a value that the schema leaves open.
func (b *builder) anyJSON() *Type { return b.named(External, source.Runtime, "RawExtension") }

func (b *builder) nilable(t *Type) *Type {
	if t.CanBeNil() {
		return t
	}
	return b.wrap(Pointer, t)
}

// enter counts a level of nesting, references included, and reports whether the walk may go on.
func (b *builder) enter(n *schema.Node) bool {
	if b.depth++; b.depth > documents.MaxDepth {
		n.Failf("schemas nest deeper than the limit of %d levels", documents.MaxDepth)
	}
	return n.Err() == nil
}

func (b *builder) leave() { b.depth-- }

// typeOf returns the type for a schema. Open says that an enclosing array
// preserves unknown fields, which a server applies to its items.
func (b *builder) typeOf(n *schema.Node, open bool) *Type {
	defer b.leave()
	if !b.enter(n) || !n.Exists() || n.IsBool() {
		return b.anyJSON()
	}
	if ref := n.Get("$ref"); ref.Exists() {
		return b.reference(ref)
	}
	if only := wrapped(n); only != nil {
		return b.typeOf(only, open)
	}
	if isIntOrString(n) {
		return b.intOrString(n)
	}
	open = open || n.Get(preserveUnknown).Bool()
	switch name := typeName(n); name {
	case "":
		return b.anyJSON()
	case "boolean":
		return b.named(Plain, "", "bool")
	case "integer":
		// Some CRDs say int32 and give the range of a uint32.
		if n.Get("format").Text() == "int32" && n.Get("maximum").Number() <= math.MaxInt32 && n.Get("minimum").Number() >= math.MinInt32 {
			return b.named(Plain, "", "int32")
		}
		return b.named(Plain, "", "int64")
	case "number":
		return b.named(Plain, "", "float64")
	case "string":
		return b.text(n)
	case "array":
		if n.Get("items").IsArray() || n.Get("prefixItems").Exists() {
			return b.wrap(Slice, b.anyJSON())
		}
		return b.wrap(Slice, b.element(n.Get("items"), open))
	case "object":
		return b.object(n, open)
	default:
		n.Get("type").Failf("%.40q is not a type; use object, array, string, integer, number or boolean", name)
		return b.anyJSON()
	}
}

// element returns the type for the items of an array or the values of a map.
func (b *builder) element(n *schema.Node, open bool) *Type {
	t := b.typeOf(n, open)
	if isNullable(n) && t != b.anyJSON() {
		return b.nilable(t)
	}
	return t
}

func (b *builder) text(n *schema.Node) *Type {
	if t := enumOf(n); t != nil {
		return b.share(t)
	}
	// These types write a value in their own spelling, which a pattern might refuse.
	respellable := !n.Get("pattern").Exists()
	switch format := n.Get("format").Text(); {
	case format == "byte":
		return b.wrap(Slice, b.named(Plain, "", "byte"))
	case format == "date-time" && respellable:
		return b.named(External, source.Meta, "Time")
	case format == "duration" && respellable:
		return b.named(Plain, source.Meta, "Duration")
	}
	return b.named(Plain, "", "string")
}

// enumOf returns a new enum for a schema that lists strings, and otherwise nil.
func enumOf(n *schema.Node) *Type {
	t := &Type{Form: Enum, Doc: n.Get("description").Text()}
	names, seen := n.Get("x-enum-varnames").Items(), map[string]bool{}
	for i, item := range n.Get("enum").Items() {
		if !item.Exists() {
			continue
		}
		if !item.IsText() {
			item.Failf("the values of a string must be strings; in YAML, quote numbers and words such as yes and off")
		}
		value := Value{Text: item.Text()}
		if i < len(names) {
			value.Name = goName(names[i])
		}
		if !seen[value.Text] {
			seen[value.Text], t.Values = true, append(t.Values, value)
		}
	}
	if len(t.Values) == 0 {
		return nil
	}
	slices.SortFunc(t.Values, func(a, b Value) int { return strings.Compare(a.Text, b.Text) })
	return t
}

// goName returns a name that the input chooses, if it does.
func goName(n *schema.Node) string {
	if name := n.Text(); n.Exists() && (!token.IsIdentifier(name) || !token.IsExported(name)) {
		n.Failf("%.80q is not an exported Go name", name)
	}
	return n.Text()
}

// reference returns the type for the target of a "$ref".
func (b *builder) reference(ref *schema.Node) *Type {
	n := ref.Target()
	if t := b.definitions[n]; t != nil {
		return t
	}
	if t := b.wellKnownDefinition(n); t != nil {
		return t
	}
	if !n.Exists() {
		ref.Failf("%.200q points to nothing", ref.Text())
	}
	// A cycle ends at a struct. With none on the way, as in a list of itself,
	// Go has no unnamed type for it, and the inner use holds any JSON.
	if known, ok := b.entered[n]; ok && known == len(b.definitions) {
		return b.anyJSON()
	}
	b.entered[n] = len(b.definitions)
	if !n.IsObject() {
		return b.typeOf(n, false)
	}
	name := naming.Type(schema.ShortName(n.Key))
	var t *Type
	switch {
	case n.Get("x-go-handwritten").Bool():
		t = b.named(External, "", name)
	case typeName(n) == "string" && (enumOf(n) != nil || n.Get("x-go-name").Exists()):
		if t = enumOf(n); t == nil {
			t = &Type{Form: Enum}
		}
		b.unique(t).definition = name
	case !n.Get("$ref").Exists() && wrapped(n) == nil && typeName(n) == "object" && (len(b.properties(n)) > 0 || isClosed(n)):
		t = b.unique(&Type{Form: Struct, definition: name})
		b.definitions[n] = t
		b.fill(t, n, b.properties(n), false)
	default:
		t = b.typeOf(n, false)
	}
	if chosen := goName(n.Get("x-go-name")); chosen != "" && t.definition == name {
		t.definition = chosen
	}
	b.definitions[n] = t
	return t
}

package model

import (
	"cmp"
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
	definitions map[*schema.Node]*Type
	// entered holds, for each definition being built, how many were known when it began.
	entered map[*schema.Node]int
	depth   int
	pruning input.Pruning
	group   string
}

// enter counts a level of nesting, references included, and reports whether the walk may go on.
func (b *builder) enter(n *schema.Node) bool {
	b.depth++
	if b.depth > documents.MaxDepth {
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
		return anyJSON()
	}
	if ref := n.Get("$ref"); ref.Exists() {
		return b.reference(ref)
	}
	if only := wrapped(n); only != nil {
		return b.typeOf(only, open)
	}
	if isIntOrString(n) {
		return intOrString(n)
	}
	open = open || n.Get(preserveUnknown).Bool()
	switch name := typeName(n); name {
	case "":
		return anyJSON()
	case "boolean":
		return named(Plain, "", "bool")
	case "integer":
		return integer(n)
	case "number":
		return named(Plain, "", "float64")
	case "string":
		return text(n)
	case "array":
		if n.Get("items").IsArray() || n.Get("prefixItems").Exists() {
			return wrap(Slice, anyJSON())
		}
		return wrap(Slice, b.element(n.Get("items"), open))
	case "object":
		return b.object(n, open)
	default:
		n.Get("type").Failf("%.40q is not a type; use object, array, string, integer, number or boolean", name)
		return anyJSON()
	}
}

// element returns the type for the items of an array or the values of a map.
func (b *builder) element(n *schema.Node, open bool) *Type {
	t := b.typeOf(n, open)
	// Unlike a field's description, an element's is the comment of its Go type.
	if t.isDeclared() && t.definition == "" {
		t.authored = nameInDescription(t.Doc)
	}
	if isNullable(n) && !t.isAnyJSON() {
		return nilable(t)
	}
	return t
}

func integer(n *schema.Node) *Type {
	// Some CRDs say int32 and give the range of a uint32.
	narrow := n.Get("maximum").Number() <= math.MaxInt32 && n.Get("minimum").Number() >= math.MinInt32
	format := n.Get("format").Text()
	if format == "int32" && narrow {
		return named(Plain, "", "int32")
	}
	t := named(Plain, "", "int64")
	t.anyWidth = format == "" && narrow
	return t
}

func text(n *schema.Node) *Type {
	if t := enumOf(n); t != nil {
		return t
	}
	// These types write a value in their own spelling, which a pattern might refuse.
	respellable := !n.Get("pattern").Exists()
	switch format := n.Get("format").Text(); {
	case format == "byte":
		return wrap(Slice, named(Plain, "", "byte"))
	case format == "date-time" && respellable:
		return named(External, source.Meta, "Time")
	case format == "duration" && respellable:
		return named(Plain, source.Meta, "Duration")
	}
	return named(Plain, "", "string")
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
		return anyJSON()
	}
	b.entered[n] = len(b.definitions)
	if !n.IsObject() {
		return b.typeOf(n, false)
	}
	name := naming.Type(schema.ShortName(n.Key))
	var t *Type
	switch {
	case n.Get("x-go-handwritten").Bool():
		t = named(External, "", name)
	case typeName(n) == "string" && (enumOf(n) != nil || n.Get("x-go-name").Exists()):
		t = cmp.Or(enumOf(n), &Type{Form: Enum})
		t.definition = name
	case !n.Get("$ref").Exists() && wrapped(n) == nil && typeName(n) == "object" && (len(b.properties(n)) > 0 || isClosed(n)):
		t = &Type{Form: Struct, reference: n.Key, definition: name}
		b.definitions[n] = t
		b.fill(t, n, b.properties(n), false)
	default:
		t = b.typeOf(n, false)
	}
	if chosen := goName(n.Get("x-go-name")); chosen != "" && t.definition == name {
		t.definition, t.chosen = chosen, true
	}
	b.definitions[n] = t
	return t
}

package model

import (
	"regexp"
	"slices"

	"github.com/kubeskiff/skiff/internal/gen/schema"
)

// typeNames returns what a schema's "type" lists.
func typeNames(n *schema.Node) []string {
	switch t := n.Get("type"); {
	case t.IsArray():
		return t.Texts()
	case t.Exists():
		return []string{t.Text()}
	}
	return nil
}

// typeName returns the one JSON type, null aside, that a schema states or
// implies, or "" if it allows several.
func typeName(n *schema.Node) string {
	names := slices.DeleteFunc(typeNames(n), func(name string) bool { return name == "null" || name == "any" })
	switch {
	case len(names) == 1:
		return names[0]
	case n.Get("type").Exists():
		return ""
	case n.Get("properties").Exists() || n.Get("additionalProperties").IsObject():
		return "object"
	case n.Get("items").Exists():
		return "array"
	case len(n.Get("enum").Items()) > 0 && !slices.ContainsFunc(n.Get("enum").Items(), func(v *schema.Node) bool { return !v.IsText() }):
		return "string"
	}
	for _, part := range n.Get("allOf").Items() {
		if part.IsObject() && (part.Resolve().Get("properties").Exists() || part.Resolve().Get("allOf").Exists()) {
			return "object"
		}
	}
	return ""
}

func alternatives(n *schema.Node) []*schema.Node {
	return slices.Concat(n.Get("anyOf").Items(), n.Get("oneOf").Items())
}

func isNull(n *schema.Node) bool { return n.IsObject() && slices.Equal(typeNames(n), []string{"null"}) }

func isNullable(n *schema.Node) bool {
	if !n.IsObject() {
		return false
	}
	if target := n.Resolve(); target.IsObject() && !n.Get("nullable").Exists() {
		n = target
	}
	return n.Get("nullable").Bool() || n.Get("x-nullable").Bool() ||
		slices.Contains(typeNames(n), "null") || slices.ContainsFunc(alternatives(n), isNull)
}

// refusesZero reports whether a schema rules out "", 0, or an empty list or object.
func refusesZero(n *schema.Node) bool {
	values := n.Get("enum").Items()
	if len(values) > 0 && !slices.ContainsFunc(values, (*schema.Node).IsZero) {
		return true
	}
	if pattern := n.Get("pattern"); pattern.IsText() {
		matched, _ := regexp.MatchString(pattern.Text(), "") // a pattern that Go cannot read may refuse anything
		if !matched {
			return true
		}
	}
	isPositive := func(keyword string) bool { return n.Get(keyword).Number() > 0 }
	return slices.ContainsFunc([]string{"minimum", "minLength", "minItems", "minProperties"}, isPositive)
}

// isClosed reports whether an object allows only the members that it declares.
func isClosed(n *schema.Node) bool {
	others := n.Get("additionalProperties")
	return others.IsBool() && !others.Bool()
}

// wrapped returns the schema that n only wraps, as documents do to give a
// reference a description or to let it be null. Otherwise it returns nil.
func wrapped(n *schema.Node) *schema.Node {
	parts := slices.DeleteFunc(slices.Concat(n.Get("allOf").Items(), alternatives(n)), isNull)
	if len(parts) != 1 || !parts[0].IsObject() || n.Get("properties").Exists() || n.Get(preserveUnknown).Bool() {
		return nil
	}
	if parts[0].Get("$ref").Exists() || !n.Get("type").Exists() && parts[0].Get("type").Exists() {
		return parts[0]
	}
	return nil
}

func isIntOrString(n *schema.Node) bool {
	names := typeNames(n)
	for _, alternative := range alternatives(n) {
		if !n.Get("type").Exists() && alternative.IsObject() {
			names = append(names, typeName(alternative))
		}
	}
	slices.Sort(names)
	return n.Get("x-kubernetes-int-or-string").Bool() || n.Get("format").Text() == "int-or-string" ||
		slices.Equal(names, []string{"integer", "string"})
}

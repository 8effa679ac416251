package input

import (
	"cmp"
	"slices"
	"strings"

	"github.com/kubeskiff/skiff/internal/codec/documents"
	"github.com/kubeskiff/skiff/internal/gen/schema"
)

const gvkExtension = "x-kubernetes-group-version-kind"

// readSchemas returns the kinds of an OpenAPI document or a JSON Schema. Paths
// say exactly what is served. Without them, every definition that looks like a
// Kubernetes object is a kind with the usual verbs.
func readSchemas(root *schema.Node, opts Options) []Kind {
	definitions := slices.Concat(root.Get("definitions").Members(), root.Get("$defs").Members(), root.Get("components", "schemas").Members())
	if kinds, ok := readPaths(root.Get("paths"), definitions, opts); ok {
		return kinds
	}
	var kinds []Kind
	for _, node := range append(definitions, root) {
		if !isObject(node) {
			continue
		}
		s := sketch{status: property(node, "status").Exists()}
		s.group, s.version, s.kind = identity(node)
		if s.kind == "" && node != root {
			s.kind = schema.ShortName(node.Key)
		} else if s.kind == "" && opts.Kind == "" {
			s.kind = node.Get("title").Text()
		}
		r, selected, err := opts.complete(s)
		if err != nil {
			node.Failf("%w", err)
		} else if selected {
			kinds = append(kinds, Kind{Resource: r, Schema: node})
		}
	}
	return kinds
}

// property returns the schema of a member that an object declares, itself or in
// the parts that it is composed of. Later parts refine earlier ones.
func property(node *schema.Node, name string) *schema.Node {
	found, seen := node.Get("properties", name), map[*schema.Node]bool{}
	for parts := node.Get("allOf").Items(); len(parts) > 0 && !found.Exists() && len(seen) < documents.MaxDepth; {
		part := parts[len(parts)-1]
		parts = parts[:len(parts)-1]
		if part.IsObject() {
			part = part.Resolve()
		}
		if part.IsObject() && !seen[part] {
			seen[part] = true
			found, parts = part.Get("properties", name), append(parts, part.Get("allOf").Items()...)
		}
	}
	return found
}

// isObject reports whether a schema is that of a Kubernetes object, and not of a list.
func isObject(node *schema.Node) bool {
	if !node.IsObject() {
		return false
	}
	has := func(name string) bool { return property(node, name).IsObject() }
	if !has("metadata") || !node.Get(gvkExtension).Exists() && (!has("apiVersion") || !has("kind")) {
		return false
	}
	metadata := property(node, "metadata")
	for _, n := range append(metadata.Get("allOf").Items(), metadata) {
		if strings.HasSuffix(n.Get("$ref").Text(), "ListMeta") {
			return false
		}
	}
	_, _, kind := identity(node)
	return !has("items") || !strings.HasSuffix(cmp.Or(kind, node.Key), "List")
}

// identity returns as much of its group, version and kind as a schema states.
func identity(node *schema.Node) (group, version, kind string) {
	if gvks := node.Get(gvkExtension).Items(); len(gvks) > 0 {
		return cmp.Or(gvks[0].Get("group").Text(), coreGroup), gvks[0].Get("version").Text(), gvks[0].Get("kind").Text()
	}
	fixed := func(name string) string {
		p := property(node, name)
		if values := p.Get("enum").Items(); len(values) == 1 {
			return values[0].Text()
		}
		return p.Get("const").Or(p.Get("default")).Text()
	}
	group, version, grouped := strings.Cut(fixed("apiVersion"), "/")
	if !grouped && group != "" {
		group, version = coreGroup, group
	}
	return group, version, fixed("kind")
}

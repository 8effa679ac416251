package main

import (
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kubeskiff/skiff/internal/gen/source"
)

// The names are few and alike, so that types are often shared, and want each other's names.
var (
	someKinds  = []string{"Gateway", "ClusterGateway", "Header", "GatewaySpec", "GatewayClient", "Secret"}
	objectKeys = []string{"headers", "env", "gateway", "secret", "tokenSecret", "spec", "status", "config", "client"}
	// A key has one JSON type. With two in one shared struct, no names could keep the promise.
	listKeys = []string{"headers", "env"}
	leaves   = map[string]string{
		"name": "{type: string}", "a-b": "{type: integer}", "aB": "{type: string}", "mode": "{enum: [a, b]}", "header": pair, "tolerations": listOf(toleration),
	}
)

// A node is a schema that a test edits. The members of an object are in the order of its text.
type node struct {
	key      string
	leaf     string // the whole schema, unless it is an object
	required bool
	members  []*node
}

func drawNode(t *rapid.T, depth int) *node {
	if depth == 0 || rapid.Bool().Draw(t, "leaf") {
		key := rapid.SampledFrom(slices.Sorted(maps.Keys(leaves))).Draw(t, "key")
		return &node{key: key, leaf: leaves[key], required: rapid.Bool().Draw(t, "required")}
	}
	return drawObject(t, rapid.SampledFrom(objectKeys).Draw(t, "key"), depth)
}

func drawObject(t *rapid.T, key string, depth int) *node {
	n := &node{key: key, required: rapid.Bool().Draw(t, "required")}
	for range rapid.IntRange(1, 3).Draw(t, "members") {
		n.add(drawNode(t, depth-1))
	}
	return n
}

func (n *node) add(member *node) {
	if !slices.ContainsFunc(n.members, func(m *node) bool { return m.key == member.key }) {
		n.members = append(n.members, member)
	}
}

func (n *node) clone(key string) *node {
	c := &node{key: key, leaf: n.leaf, required: n.required}
	for _, m := range n.members {
		c.members = append(c.members, m.clone(m.key))
	}
	return c
}

// objects returns the objects in n, with n first.
func (n *node) objects() []*node {
	if n.leaf != "" {
		return nil
	}
	all := []*node{n}
	for _, m := range n.members {
		all = append(all, m.objects()...)
	}
	return all
}

func (n *node) schema() string {
	text := n.leaf
	if text == "" {
		var members []string
		for _, m := range n.members {
			members = append(members, map[bool]string{true: "!"}[m.required]+m.key+": "+m.schema())
		}
		text = fields(members...)
	}
	if slices.Contains(listKeys, n.key) {
		return listOf(text)
	}
	return text
}

// edit adds, copies, removes or reorders kinds, which are the members of root, or fields.
func (n *node) edit(t *rapid.T) {
	objects := n.objects()
	target, keys := rapid.SampledFrom(objects).Draw(t, "target"), objectKeys
	if target == n {
		keys = someKinds
	}
	switch key := rapid.SampledFrom(keys).Draw(t, "key"); rapid.SampledFrom([]string{"add", "add object", "copy", "copy", "remove", "reorder"}).Draw(t, "edit") {
	case "add":
		if target != n {
			target.add(drawNode(t, 0))
		}
	case "add object":
		target.add(drawObject(t, key, 2))
	case "copy":
		target.add(rapid.SampledFrom(objects[1:]).Draw(t, "original").clone(key))
	case "remove":
		if len(target.members) > 1 {
			i := rapid.IntRange(0, len(target.members)-1).Draw(t, "index")
			target.members = slices.Delete(target.members, i, i+1)
		}
	case "reorder":
		target.members = rapid.Permutation(target.members).Draw(t, "order")
	}
}

// paths returns the place of each node in n.
func (n *node) paths(path string, into map[string]*node) map[string]*node {
	into[path] = n
	for _, m := range n.members {
		m.paths(path+"."+m.key, into)
	}
	return into
}

func TestNoRemainingFieldChangesItsTypesName(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	rapid.Check(t, func(rt *rapid.T) {
		out, err := os.MkdirTemp(dir, "")
		require.NoError(rt, err)
		root, secret := &node{}, drawObject(rt, "secret", 2)
		root.add(&node{key: "Gateway", members: []*node{secret, secret.clone("tokenSecret"), drawObject(rt, "headers", 2)}})
		var namesBefore map[string]string
		var nodesBefore map[string]*node
		for range 4 {
			for range rapid.IntRange(1, 5).Draw(rt, "edits") {
				root.edit(rt)
			}
			input, nodes := "", map[string]*node{}
			for _, kind := range root.members {
				input += crd(kind.key, "config: "+kind.schema())
				kind.paths(kind.key+".spec.config", nodes)
				nodes[kind.key], nodes[kind.key+".spec"] = kind, kind
			}
			// A field that was removed and added again in one release is a field of another type.
			for path, n := range nodes {
				if nodesBefore[path] != nil && nodesBefore[path] != n {
					return
				}
			}
			mustRun(rt, input, "-out", out, "-")
			mustRun(rt, input, "-out", out, "-check", "-")
			requireEachNameOnce(rt, filepath.Join(out, "a", "v1"))
			names := typeNames(rt, out)
			for _, path := range slices.Sorted(maps.Keys(nodes)) {
				if nodesBefore[path] != nil {
					require.Equal(rt, namesBefore[path], names[path], "%s in\n%s", path, input)
				}
			}
			namesBefore, nodesBefore = names, nodes
		}
	})
}

func requireEachNameOnce(t require.TestingT, dir string) {
	declared := map[string]bool{}
	for _, name := range []string{"types_gen.go", "client_gen.go"} {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(dir, name), nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		for _, name := range source.Declared(file) {
			require.False(t, declared[name], "%s is declared twice", name)
			declared[name] = true
		}
	}
}

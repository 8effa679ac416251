package schema

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/kubeskiff/skiff/internal/codec/documents"
)

// A Node is a place in a document, which may be empty. Reading a node as the
// wrong type gives a zero value and records an error for Err, so a walk needs
// one check, at its end.
type Node struct {
	Key    string // the last step of the node's path
	value  any
	parent *Node
	doc    *document
}

type document struct {
	position string
	root     *Node
	targets  map[string]*Node // by path
	err      error
}

// Parse returns the root of a document.
func Parse(d documents.Document) (*Node, error) {
	root := &Node{doc: &document{position: d.Position(), targets: map[string]*Node{}}}
	root.doc.root = root
	if err := json.Unmarshal(d.JSON, &root.value); err != nil {
		return nil, fmt.Errorf("%s: %w", d.Position(), err)
	}
	return root, nil
}

// Err returns the first error recorded anywhere in the node's document.
func (n *Node) Err() error { return n.doc.err }

// Failf records an error at this node, unless the document has one.
func (n *Node) Failf(format string, args ...any) {
	if n.doc.err == nil {
		n.doc.err = fmt.Errorf("%s: %w", n.Position(), fmt.Errorf(format, args...))
	}
}

// Position returns the node's file, document and path.
func (n *Node) Position() string {
	if n.parent == nil {
		return n.doc.position
	}
	return n.doc.position + ": " + strings.TrimPrefix(n.path(), ".")
}

func (n *Node) path() string {
	switch {
	case n.parent == nil:
		return ""
	case n.parent.IsArray():
		return n.parent.path() + "[" + n.Key + "]"
	case n.Key == "" || strings.ContainsFunc(n.Key, func(r rune) bool { return r == '.' || r <= ' ' || r > '~' }):
		return n.parent.path() + "[" + strconv.Quote(n.Key) + "]"
	}
	return n.parent.path() + "." + n.Key
}

func as[T any](n *Node, want string) T {
	value, ok := n.value.(T)
	if !ok && n.Exists() {
		found, _ := json.Marshal(n.value, json.Deterministic(true))
		n.Failf("found %.40s where %s should be", found, want)
	}
	return value
}

func is[T any](n *Node) bool {
	_, ok := n.value.(T)
	return ok
}

// Exists reports whether the node holds a value other than null.
func (n *Node) Exists() bool { return n.value != nil }

// IsObject reports whether the node holds an object.
func (n *Node) IsObject() bool { return is[map[string]any](n) }

// IsArray reports whether the node holds an array.
func (n *Node) IsArray() bool { return is[[]any](n) }

// IsText reports whether the node holds a string.
func (n *Node) IsText() bool { return is[string](n) }

// IsBool reports whether the node holds true or false.
func (n *Node) IsBool() bool { return is[bool](n) }

// IsZero reports whether the node holds nothing, false, 0, "", [] or {}.
func (n *Node) IsZero() bool {
	if n.IsObject() || n.IsArray() {
		return reflect.ValueOf(n.value).Len() == 0
	}
	return n.value == nil || reflect.ValueOf(n.value).IsZero()
}

// Text returns the node's string.
func (n *Node) Text() string { return as[string](n, "a string") }

// Bool returns the node's boolean.
func (n *Node) Bool() bool { return as[bool](n, "true or false") }

// Number returns the node's number.
func (n *Node) Number() float64 { return as[float64](n, "a number") }

// Equal reports whether two nodes hold the same value.
func (n *Node) Equal(other *Node) bool { return reflect.DeepEqual(n.value, other.value) }

// Get returns the node at a path of keys below this one.
func (n *Node) Get(keys ...string) *Node {
	for _, key := range keys {
		n = &Node{Key: key, value: as[map[string]any](n, "an object")[key], parent: n, doc: n.doc}
	}
	return n
}

// Or returns the node if it exists or the other does not, and else the other.
func (n *Node) Or(other *Node) *Node {
	if n.Exists() || !other.Exists() {
		return n
	}
	return other
}

// Members returns the members of an object, sorted by key.
func (n *Node) Members() []*Node {
	var members []*Node
	for _, key := range slices.Sorted(maps.Keys(as[map[string]any](n, "an object"))) {
		members = append(members, n.Get(key))
	}
	return members
}

// Items returns the items of an array.
func (n *Node) Items() []*Node {
	var items []*Node
	for i, value := range as[[]any](n, "an array") {
		items = append(items, &Node{Key: strconv.Itoa(i), value: value, parent: n, doc: n.doc})
	}
	return items
}

// Texts returns the strings in an array.
func (n *Node) Texts() []string {
	var texts []string
	for _, item := range n.Items() {
		texts = append(texts, item.Text())
	}
	return texts
}

// Target returns the place that a "$ref" node points to, which may be empty.
// The same place is always the same *Node. References to other files or to
// URLs are errors: skiffgen reads only what it is given.
func (n *Node) Target() *Node {
	pointer, local := strings.CutPrefix(n.Text(), "#")
	pointer, err := url.PathUnescape(pointer)
	if !local || err != nil || pointer != "" && pointer[0] != '/' || strings.Count(pointer, "/") > documents.MaxDepth {
		n.Failf("%.200q does not point into this document; bundle the schema into one file", n.Text())
		return &Node{parent: n, doc: n.doc}
	}
	target := n.doc.root
	for _, step := range strings.Split(pointer, "/")[1:] {
		step = strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
		items, _ := target.value.([]any)
		if i, err := strconv.Atoi(step); err == nil && 0 <= i && i < len(items) {
			target = &Node{Key: step, value: items[i], parent: target, doc: n.doc}
		} else {
			target = target.Get(step)
		}
	}
	return target.Canonical()
}

// Canonical returns the one *Node that stands for this node's place.
func (n *Node) Canonical() *Node {
	path := n.path()
	n.doc.targets[path] = cmp.Or(n.doc.targets[path], n)
	return n.doc.targets[path]
}

// Resolve returns the target of the node's "$ref", or the node if it has none.
func (n *Node) Resolve() *Node {
	if ref := n.Get("$ref"); ref.Exists() {
		return ref.Target()
	}
	return n
}

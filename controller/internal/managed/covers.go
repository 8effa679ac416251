// Package managed tells from managedFields whether what a manager applied is still in
// place. A server takes a field from its manager when anybody else changes or removes it.
package managed

import (
	"bytes"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Covers reports whether the entry with the index own still has every field of body, the
// JSON that its manager last applied. It needs no schema.
//
// Content returns the object as JSON, for what the entry cannot show. It may be nil if
// the object has no map of objects, and no part without a schema.
func Covers(entries []metav1.ManagedFieldsEntry, own int, body []byte, content func() []byte) bool {
	c := &check{parser: parsers.Get().(*parser), entries: entries, own: own, path: make([][]byte, 0, 16)}
	defer c.release()
	applied, fields := c.parse(body), c.fieldsOf(own)
	if applied.kind != '{' || fields.kind != '{' {
		return false
	}
	for _, member := range applied.parts {
		if !c.coversRoot(fields, member) {
			return false
		}
	}
	return !c.doubtful || content == nil || hasMembers(c.parse(content()), applied)
}

// check is one call of Covers.
type check struct {
	*parser
	entries  []metav1.ManagedFieldsEntry
	own      int
	path     [][]byte // within the entry, to the value that is being checked
	doubtful bool     // the entry looks the same whether or not some members are there
}

func (c *check) fieldsOf(entry int) value {
	if fields := c.entries[entry].FieldsV1; fields != nil {
		return c.parse(fields.GetRawBytes())
	}
	return value{}
}

// coversRoot passes over the top-level fields that nobody can own.
func (c *check) coversRoot(fields, member value) bool {
	switch string(member.name) {
	case "apiVersion", "kind":
		return true
	case "status": // a server ignores it, if it has that subresource
		if !fields.field(member.name).exists() {
			return true
		}
	case "metadata":
		metadata := fields.field(member.name)
		c.path = append(c.path, metadata.name)
		defer func() { c.path = c.path[:0] }()
		for _, part := range member.parts {
			switch string(part.name) {
			case "labels", "annotations", "ownerReferences", "finalizers":
				if !c.coversMember(metadata, part) {
					return false
				}
			}
		}
		return true
	}
	return c.coversMember(fields, member)
}

// coversMember checks one member of an object against the fields of that object.
func (c *check) coversMember(fields, member value) bool {
	owned := fields.field(member.name)
	if owned.exists() {
		return c.covers(owned, member)
	}
	return c.needsNoOwner(member, c.path)
}

// covers checks a value against its own fields.
func (c *check) covers(owned, v value) bool {
	if owned.empty() {
		// It is owned as a whole, or is an entry of a map that has lost all its members.
		c.doubtful = c.doubtful || v.kind == '{' && !v.empty()
		return true
	}
	c.path = append(c.path, owned.name)
	defer func() { c.path = c.path[:len(c.path)-1] }()
	if v.kind == '[' {
		return c.coversItems(owned, v.parts)
	}
	return !slices.ContainsFunc(v.parts, func(member value) bool { return !c.coversMember(owned, member) })
}

// ownedItem is an item of a list in a set of fields. It is named for its key or, in a
// list that is a set, for its value.
type ownedItem struct {
	fields, key value
	isValue     bool
}

func (c *check) coversItems(fields value, items []value) bool {
	all := make([]ownedItem, 0, len(fields.parts))
	for _, owned := range fields.parts {
		if kind, key, ok := bytes.Cut(owned.name, []byte(":")); ok {
			all = append(all, ownedItem{owned, c.parse(key), string(kind) == "v"})
		}
	}
	candidates := indexItems(all)
	for _, item := range items {
		covered := slices.ContainsFunc(candidates(item), func(owned ownedItem) bool {
			if owned.isValue {
				return owned.key.equals(item)
			}
			return hasKey(item, owned.key, owned.fields) && c.covers(owned.fields, item)
		})
		if !covered {
			return false
		}
	}
	return true
}

// indexItems returns a function that narrows the search for an item, if the list is long.
func indexItems(all []ownedItem) func(item value) []ownedItem {
	const short = 16
	if len(all) <= short {
		return func(value) []ownedItem { return all }
	}
	type term struct{ name, text string }
	terms := func(v value) []term {
		terms := []term{{"", string(v.text)}}
		for _, part := range v.parts {
			terms = append(terms, term{string(part.name), string(part.text)})
		}
		return terms
	}
	index := map[term][]ownedItem{}
	for _, owned := range all {
		for _, t := range terms(owned.key) {
			index[t] = append(index[t], owned)
		}
	}
	return func(item value) (fewest []ownedItem) {
		for _, t := range terms(item) {
			if found := index[t]; found != nil && (fewest == nil || len(found) < len(fewest)) {
				fewest = found
			}
		}
		return fewest
	}
}

// hasKey reports whether an item is the one with a key. The server fills in a part of the
// key that the item leaves out, such as a port's protocol, and then nobody owns that part.
func hasKey(item, key, owned value) bool {
	for _, part := range key.parts {
		given := item.member(part.name)
		if given.exists() && !given.equals(part) || !given.exists() && owned.field(part.name).exists() {
			return false
		}
	}
	return true
}

// needsNoOwner reports whether a member that the manager does not own is in place all the
// same. That is so for an empty list whose items have keys, and for objects of nothing else.
// An empty list that is atomic has been replaced if another manager owns it as a whole.
func (c *check) needsNoOwner(member value, parent [][]byte) bool {
	path := append(slices.Clip(parent), slices.Concat([]byte("f:"), member.name))
	switch {
	case member.kind == '[' && member.empty():
		return !c.isAnothersLeaf(path)
	case member.kind != '{' || member.empty() || c.isAnothersLeaf(path):
		return false
	}
	for _, part := range member.parts {
		if !c.needsNoOwner(part, path) {
			return false
		}
	}
	return true
}

func (c *check) isAnothersLeaf(path [][]byte) bool {
	for i := range c.entries {
		if i == c.own {
			continue
		}
		fields := c.fieldsOf(i)
		for _, name := range path {
			fields = fields.member(name)
		}
		if fields.exists() && fields.empty() {
			return true
		}
	}
	return false
}

// hasMembers reports whether live has each member of applied, at any depth, whatever its
// value. Zeros do not count, since a Go type may leave them out.
func hasMembers(live, applied value) bool {
	for _, part := range applied.parts {
		switch {
		case part.isZero():
		case applied.kind == '{':
			if there := live.member(part.name); !there.exists() || !hasMembers(there, part) {
				return false
			}
		case !hasItemLike(live, part):
			return false
		}
	}
	return true
}

func hasItemLike(list, item value) bool {
	for _, candidate := range list.parts {
		if hasMembers(candidate, item) {
			return true
		}
	}
	return false
}

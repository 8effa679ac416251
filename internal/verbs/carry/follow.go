package carry

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/kubeskiff/skiff/internal/codec"
)

// A Cursor is a position in an object that a function has just edited, for a
// caller that writes the changes in a form of its own.
type Cursor struct{ at *place }

// Root returns the cursor at the top of stored, which was decoded into goType.
func Root(goType reflect.Type, stored []byte) Cursor { return Cursor{rootOf(goType, stored)} }

// Member returns the cursor at a member of an object.
func (c Cursor) Member(name string) Cursor { return Cursor{c.at.member(name)} }

// Item returns the cursor at an item of a stored list.
func (c Cursor) Item(index int, stored codec.Raw) Cursor { return Cursor{c.at.item(index, stored)} }

// Origins maps the index of each wanted item to that of the stored item that it
// came from. New items are absent. It fails if it is unclear which item an
// unknown field belongs to.
//
// It starts as [Over] does. But a caller of Over may have built its list afresh,
// whereas this one was edited, so an item can also be known by the values that it kept.
func (c Cursor) Origins(stored, seen, wanted []codec.Raw) (map[int]int, error) {
	at := *c.at
	if at.mergeKey != "" { // which spares decoding managedFields, the larger part of most objects
		at.owned = func() []map[string]any { return nil }
	}
	origins, unclear := match(&at, stored, seen, wanted)
	if len(unclear) > 0 || len(origins) < min(len(seen), len(wanted)) {
		unclear = follow(origins, unclear, seen, wanted)
	}
	if field := c.at.firstUnknownField(unclear, stored, seen); field != "" {
		return nil, fmt.Errorf("the Go type lacks the field %s, and it is unclear which item of the changed list should keep it; "+
			"use a Go type that has the field, or an unstructured object", field)
	}
	guessOrigins(origins, unclear, seen, wanted)
	return origins, nil
}

// follow adds to origins the items that their values identify, and returns those
// that are still unclear.
func follow(origins map[int]int, unclear []int, seen, wanted []value) []int {
	before, after := factsOfEach(seen), factsOfEach(wanted)
	if slices.EqualFunc(before, after, func(was, is facts) bool { return was.missingFrom(is) == 0 }) {
		for i := range seen { // Each item has only gained values, which is what defaulting does.
			origins[i] = i
		}
		return nil
	}

	// A mark is a value that one item had, and no other. Those of an item that is
	// accounted for tell nothing more.
	taken, inPlace := map[int]bool{}, len(seen) == len(wanted)
	for j, i := range origins {
		taken[i], inPlace = true, inPlace && i == j
	}
	holders := map[fact][]int{}
	for i, was := range before {
		for f := range was {
			holders[f] = append(holders[f], i)
		}
	}
	sources, heirs := map[int][]int{}, map[int][]int{} // by wanted and by stored index
	for j, is := range after {
		if _, found := origins[j]; found {
			continue
		}
		for f := range is {
			if from := holders[f]; len(from) == 1 && !taken[from[0]] && !slices.Contains(sources[j], from[0]) {
				sources[j], heirs[from[0]] = append(sources[j], from[0]), append(heirs[from[0]], j)
			}
		}
	}

	isUnclear := map[int]bool{}
	for _, i := range unclear {
		isUnclear[i] = true
	}
	for j, from := range sources {
		i := from[0]
		lost, stayed := before[i].missingFrom(after[j]), inPlace && i == j
		alone := len(from) == 1 && len(heirs[i]) == 1
		// An item whose key is gone was renamed only if the rest of it is intact.
		if alone && (isUnclear[i] && (lost == 0 || stayed) || stayed && lost <= 1) {
			origins[j], taken[i] = i, true
		}
	}
	if len(origins) == len(wanted) { // The rest were removed.
		return nil
	}
	return slices.DeleteFunc(unclear, func(i int) bool { return taken[i] })
}

// A fact is a scalar inside an item. Its path has no indexes, so that it survives
// an insertion into an inner list.
type fact struct{ path, scalar string }

// facts holds an item's scalars, less the zeros, which stand for what is not set.
type facts map[fact]bool

func factsOfEach(items []value) []facts {
	all := make([]facts, len(items))
	for i, item := range items {
		all[i] = facts{}
		all[i].add("", item)
	}
	return all
}

// zeros includes those of a Quantity and a Duration.
var zeros = []string{`null`, `false`, `0`, `""`, `"0"`, `"0s"`}

func (f facts) add(path string, v value) {
	switch v.Kind() {
	case '{':
		for name, member := range codec.Members(v) {
			f.add(path+"."+name, member)
		}
	case '[':
		for _, item := range codec.Items(v) {
			f.add(path, item)
		}
	default:
		if !slices.Contains(zeros, string(v)) {
			f[fact{path, string(v)}] = true
		}
	}
}

func (f facts) missingFrom(other facts) (count int) {
	for one := range f {
		if !other[one] {
			count++
		}
	}
	return count
}

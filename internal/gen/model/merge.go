package model

import (
	"cmp"
	"slices"
	"strings"
)

// canonical returns the type that t has been merged into, or else t.
func (t *Type) canonical() *Type {
	for t.mergedInto != nil {
		t = t.mergedInto
	}
	return t
}

// A comparison finds out whether types can become one. It holds the pairs that
// it has begun on, as types may contain themselves.
type comparison map[[2]*Type]bool

// canMerge reports whether one Go type can stand for both a and b, with no
// change to a name or to the type of a field that earlier output had.
func canMerge(a, b *Type) bool { return comparison{}.agree(a, b) }

func (c comparison) agree(a, b *Type) bool {
	a, b = a.canonical(), b.canonical()
	switch {
	case a == b || c[[2]*Type{a, b}]:
		return true
	case a.Form != b.Form || a.Kind != nil || b.Kind != nil:
		return false
	case a.Elem != nil:
		return c.agree(a.Elem, b.Elem)
	case !a.isDeclared():
		return a.Name == b.Name
	case a.Name.Name != "" && b.Name.Name != "" && a.Name != b.Name, a.chosen || b.chosen:
		return false
	}
	c[[2]*Type{a, b}] = true
	for _, f := range a.Fields {
		other := b.field(f.Key)
		if other == nil || c.agree(f.Type.withoutPointer(), other.Type.withoutPointer()) {
			continue
		}
		// A new field is not worth a name that is in use. It can hold any JSON.
		if f.earlierName != "" || other.earlierName != "" || a.Name.Name == "" || b.Name.Name == "" {
			return false
		}
	}
	return true
}

// merge makes t stand for other too, and does the same for their fields' types.
// Where the two differ, t gets the members and values of both.
func (t *Type) merge(other *Type) {
	t, other = t.canonical(), other.canonical()
	if t == other || !t.isDeclared() {
		return
	}
	other.mergedInto = t
	t.Name, t.pin, t.authored = cmp.Or(t.Name, other.Name), cmp.Or(t.pin, other.pin), cmp.Or(t.authored, other.authored)
	t.Doc = commonDoc(t.Doc, other.Doc)
	t.Extra, t.keepsExtra = cmp.Or(t.Extra, other.Extra), t.keepsExtra || other.keepsExtra
	t.Untagged = slices.Compact(slices.Sorted(slices.Values(append(t.Untagged, other.Untagged...))))

	t.Values = append(t.Values, other.Values...)
	slices.SortStableFunc(t.Values, func(a, b Value) int {
		return cmp.Or(strings.Compare(a.Text, b.Text), strings.Compare(b.earlierName, a.earlierName))
	})
	t.Values = slices.CompactFunc(t.Values, func(a, b Value) bool { return a.Text == b.Text })

	var parts [][2]*Type
	for i := range t.Fields {
		f := &t.Fields[i]
		theirs := other.field(f.Key)
		if theirs == nil {
			f.makePartial()
			continue
		}
		f.merge(*theirs)
		if !f.conflicting {
			parts = append(parts, [2]*Type{f.Type.Base(), theirs.Type.Base()})
		}
	}
	for _, f := range other.Fields {
		if t.field(f.Key) == nil {
			f.makePartial()
			t.Fields = append(t.Fields, f)
		}
	}
	sortFields(t)
	for _, pair := range parts {
		pair[0].merge(pair[1])
	}
}

func (f *Field) merge(other Field) {
	f.Doc, f.earlierName = commonDoc(f.Doc, other.Doc), cmp.Or(f.earlierName, other.earlierName)
	f.zeroIsUnset = f.zeroIsUnset && other.zeroIsUnset
	// An optional value leaves out its zero, which a use that requires it may need.
	pointer := f.Type.Form == Pointer || other.Type.Form == Pointer || f.Optional != other.Optional && !f.zeroIsUnset
	f.Optional, f.Partial = f.Optional || other.Optional, f.Partial || other.Partial
	f.conflicting = f.conflicting || other.conflicting || !canMerge(f.Type.withoutPointer(), other.Type.withoutPointer())
	if f.conflicting {
		f.Type, pointer = anyJSON(), pointer || f.Optional
	}
	if pointer {
		f.Type = nilable(f.Type)
	}
}

// makePartial makes a field one that is left out where the schema lacks it.
func (f *Field) makePartial() {
	f.Partial, f.Optional = true, true
	if f.earlierName == "" || !f.zeroIsUnset {
		f.Type = nilable(f.Type)
	}
}

// commonDoc drops a comment that is not true of both uses.
func commonDoc(a, b string) string {
	if !slices.Equal(strings.Fields(a), strings.Fields(b)) {
		return ""
	}
	return a
}

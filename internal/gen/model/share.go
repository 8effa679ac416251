package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kubeskiff/skiff/internal/gen/naming"
)

// A place is a struct or enum where a walk first meets it.
type place struct {
	*Type
	path string // as -name takes it
	stem string // what its field calls it
	// context is the stem after that of its parent, and of further ones while they are vague.
	context string
	element bool // of a list or map
}

// places returns the structs and enums that the kinds hold, each before its parts.
func places(kinds []*Type) []place {
	var all []place
	seen := map[*Type]bool{}
	var visit func(parent place)
	visit = func(parent place) {
		for i := range parent.Fields {
			f := &parent.Fields[i]
			t := f.Type.Base().canonical()
			if !t.isDeclared() || t.Kind != nil || seen[t] {
				continue
			}
			seen[t] = true
			p := place{Type: t, path: parent.path + "." + f.Key, stem: f.stem(), context: parent.stem + f.stem()}
			p.element = f.Type.withoutPointer().Elem != nil
			if isVague(parent.stem) {
				p.context = parent.context + p.stem
			}
			all = append(all, p)
			visit(p)
		}
	}
	for _, kind := range kinds {
		visit(place{Type: kind, path: kind.Kind.stated, stem: kind.Kind.Name, context: kind.Kind.Name})
	}
	return all
}

// mergeByName makes one type of all that have one name from earlier output or a pin.
func mergeByName(kinds []*Type, note func(string)) error {
	named := slices.DeleteFunc(places(kinds), func(p place) bool { return p.Name.Name == "" })
	// Where they cannot be one, the name stays with a type that is as it was.
	rank := func(p place) int {
		if p.changed || p.renamed {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(named, func(a, b place) int { return rank(a) - rank(b) })
	first, outlines := map[string]place{}, newOutliner(false)
	for _, p := range named {
		name := p.Name.Name
		holder, taken := first[name]
		switch {
		case !taken:
			first[name] = p
		case holder.canonical() == p.canonical():
		case canMerge(holder.Type, p.Type) && (!p.renamed || outlines.of(holder.Type) == outlines.of(p.Type)):
			holder.merge(p.Type)
		case p.pin != nil:
			return p.pin.errorf("%s has that name too, and another schema", holder.path)
		default:
			p.canonical().Name.Name = ""
			note(fmt.Sprintf("%s is no longer a %s, as one of its members now has another type than in %s", p.path, name, holder.path))
		}
	}
	return nil
}

// mergeAlike makes one type of those that are plainly the same thing. They have
// the same members with the same descriptions, and one name fits them all:
// their fields' names end alike, or the descriptions give the authors' name.
func mergeAlike(kinds []*Type) {
	outlines := newOutliner(true)
	alike := map[int][]place{}
	for _, p := range places(kinds) {
		if p.definition != "" {
			continue
		}
		id := outlines.of(p.Type)
		alike[id] = append(alike[id], p)
	}
	// Parents go first and take their parts along, or a part could join one type and its parent need another.
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(alike))) {
		mergeRelated(alike[id])
	}
}

// mergeRelated merges those of some equal types that one name fits.
func mergeRelated(equal []place) {
	described := slices.ContainsFunc(equal[0].Fields, func(f Field) bool { return f.Doc != "" })
	named, authored := map[string]*Type{}, map[string]*Type{}
	for _, p := range equal {
		if t := p.canonical(); t.Name.Name != "" {
			named[t.Name.Name] = t
		} else if p.authored != "" && authored[p.authored] == nil {
			authored[p.authored] = t
		}
	}
	byEnding := map[string]*Type{}
	for _, p := range equal {
		if p.canonical().Name.Name != "" {
			continue
		}
		same := p.fittingName(named)
		if same == nil {
			same = authored[p.authored]
		}
		if same == nil && (described || p.Form == Enum) && len(authored) == 1 {
			for _, only := range authored {
				same = only
			}
		}
		if same == nil {
			same = p.sameEnding(byEnding, described)
		}
		if canMerge(same, p.Type) {
			same.merge(p.Type)
		}
	}
}

// fittingName returns the one of some named types whose name fits the place best, or nil.
func (p place) fittingName(named map[string]*Type) *Type {
	if t := named[p.authored]; t != nil {
		return t
	}
	for words := naming.Words(p.context); len(words) > 0; words = words[1:] {
		for _, prefix := range []string{"", commonPrefix} {
			if t := named[prefix+strings.Join(words, "")]; t != nil {
				return t
			}
		}
	}
	return nil
}

// sameEnding returns the first type whose field's name ends as this one's does.
// A vague name, such as spec, says that only of elements and of types with descriptions.
func (p place) sameEnding(byEnding map[string]*Type, described bool) *Type {
	endings := []string{tellingEnd(p.context)}
	if described || p.element {
		endings = append(endings, tellingEnd(p.stem))
	}
	first := p.Type
	if i := slices.IndexFunc(endings, func(ending string) bool { return byEnding[ending] != nil }); i >= 0 {
		first = byEnding[endings[i]]
	}
	for _, ending := range endings {
		if byEnding[ending] == nil {
			byEnding[ending] = first
		}
	}
	return first
}

// tellingEnd returns a name from its last word that is not vague: SecretRef for TokenSecretRef.
func tellingEnd(name string) string {
	words := naming.Words(name)
	for i := len(words) - 1; i > 0; i-- {
		if !isVague(words[i]) {
			return strings.Join(words[i:], "")
		}
	}
	return name
}

// An outliner gives types the same number if they have the same members, at every depth.
// A type has a higher number than its parts.
type outliner struct {
	withDocs bool
	byType   map[*Type]int
	byText   map[string]int
}

func newOutliner(withDocs bool) outliner {
	return outliner{withDocs, map[*Type]int{}, map[string]int{}}
}

func (o outliner) of(t *Type) int {
	t = t.canonical()
	if id, ok := o.byType[t]; ok {
		return id
	}
	// A definition equals only itself, as does a type inside itself.
	o.byType[t] = -len(o.byType) - 1
	if t.definition != "" || t.Kind != nil {
		return o.byType[t]
	}
	var text strings.Builder
	fmt.Fprintf(&text, "%d %t %q", t.Form, t.Extra != "", t.Untagged)
	if t.Elem != nil {
		fmt.Fprintf(&text, " %d", o.of(t.Elem))
	} else if !t.isDeclared() {
		fmt.Fprintf(&text, " %s %s", t.Name.Path, t.Name.Name)
	}
	for _, v := range t.Values {
		fmt.Fprintf(&text, " %q %s", v.Text, v.Name)
	}
	for _, f := range t.Fields {
		fmt.Fprintf(&text, " %q %s %d %t %d", f.Key, f.Name, o.of(f.Type), f.Optional, f.Number)
		if o.withDocs {
			fmt.Fprintf(&text, " %q", strings.Join(strings.Fields(f.Doc), " "))
		}
	}
	if o.byText[text.String()] == 0 {
		o.byText[text.String()] = len(o.byText) + 1
	}
	o.byType[t] = o.byText[text.String()]
	return o.byType[t]
}

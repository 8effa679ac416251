package model

import (
	"cmp"
	"go/token"
	"slices"
	"strings"

	"github.com/kubeskiff/skiff/internal/gen/naming"
)

// vague holds the words that say too little to name a type alone.
var vague = strings.Fields(`Action Auth Condition Config Configuration Data Entry Field Format From Info Item Key Kind Level List Match Meta
	Metadata Method Mode Name Object Operation Operator Option Param Parameter Phase Policy Reason Ref Reference Resource Result
	Rule Scope Selector Setting Source Spec State Status Strategy Target Template To Type Value Version`)

func isVague(name string) bool { return slices.Contains(vague, naming.Singular(name)) }

// commonPrefix qualifies the name of a type whose users have nothing else in common.
const commonPrefix = "Common"

// claimSettledNames claims the names from earlier output and from pins, and then
// names the new kinds, which give way to them.
func (p *Package) claimSettledNames(scope *naming.Scope) error {
	var pinned []*Type
	for _, t := range p.Types {
		switch {
		case t.renamed:
			pinned = append(pinned, t)
		case t.Name.Name != "":
			t.Name.Name = scope.Claim(t.Name.Name)
		}
		if t.Kind != nil && t.Kind.List != "" {
			t.Kind.List = scope.Claim(t.Kind.List)
		}
		for i, v := range t.Values {
			if v.Name == "" && v.earlierName != "" {
				t.Values[i].earlierName = scope.Claim(v.earlierName)
			}
		}
	}
	for _, t := range p.Kinds {
		if t.Name.Name == "" {
			t.Name.Name = scope.Claim(t.Kind.Name, t.Kind.Name+"Object")
		}
	}
	for _, t := range p.Kinds {
		if t.Kind.List == "" {
			t.Kind.List = scope.Claim(t.Name.Name+"List", t.Name.Name+"Items")
		}
	}
	for _, t := range pinned {
		if scope.Claim(t.Name.Name) != t.Name.Name {
			return t.pin.errorf("the package declares that name already")
		}
	}
	return nil
}

// NameTypes names the types and constants that Build left unnamed. A type has
// the name that its authors gave it, where a description tells. Otherwise it is
// called after the fields that hold it, with as much in front as it takes to be
// clear and unique. Every part of a name is true of all those fields.
func (p *Package) NameTypes(scope *naming.Scope) {
	for _, t := range p.Types {
		if t.definition != "" && t.Name.Name == "" {
			t.Name.Name = scope.Claim(t.definition, t.definition+"Type")
		}
	}
	p.nameKindParts(scope)
	n := namer{scope: scope, stems: map[*Type]string{}, wanted: map[string][]*Type{}, owners: map[*Type]*Type{}}
	for _, t := range p.Types {
		if t.Kind == nil {
			n.stems[t] = stemOf(t)
			n.wanted[n.stems[t]] = append(n.wanted[n.stems[t]], t)
		}
	}
	for _, t := range p.Types {
		if t.Name.Name == "" && n.deservesStem(t) && !scope.Has(n.stems[t]) {
			t.Name.Name = scope.Claim(n.stems[t])
		}
	}
	for _, t := range p.Types {
		if t.Name.Name == "" {
			t.Name.Name = scope.Claim(n.candidates(t)...)
		}
	}
	for _, t := range p.Types {
		nameValues(t, scope)
	}
}

func isKindPart(parent *Type, f *Field) bool {
	return parent.Kind != nil && (f.Key == "spec" || f.Key == "status") && f.Type.Base().Form == Struct
}

func isKindStatus(t *Type) bool {
	return slices.ContainsFunc(t.Uses, func(use Use) bool { return isKindPart(use.Parent, use.Field) && use.Field.Key == "status" })
}

// nameKindParts names the spec and status of each kind after it, as users expect.
// Where kinds share one, it has a name that fits them all, and each has an alias.
func (p *Package) nameKindParts(scope *naming.Scope) {
	for _, t := range p.Types {
		var names []string
		for _, use := range t.Uses {
			if isKindPart(use.Parent, use.Field) && !scope.Has(use.Parent.Name.Name+use.Field.Name) {
				names = append(names, use.Parent.Name.Name+use.Field.Name)
			}
		}
		if len(names) > 0 && t.Name.Name == "" {
			name := commonEnd(names)
			if !slices.Contains(names, name) {
				name = commonPrefix + name
			}
			t.Name.Name = scope.Claim(name)
		}
		for _, name := range names {
			if !scope.Has(name) {
				p.Aliases = append(p.Aliases, Alias{scope.Claim(name), t})
			}
		}
	}
}

// A namer names the types that are neither kinds nor their specs and statuses.
type namer struct {
	scope  *naming.Scope
	stems  map[*Type]string
	wanted map[string][]*Type // by stem
	owners map[*Type]*Type
}

// stemOf returns the authors' name for a type, or what the names of its fields have in common.
func stemOf(t *Type) string {
	var names []string
	for _, use := range t.Uses {
		names = append(names, use.Field.stem())
	}
	stem := commonEnd(names)
	if !token.IsExported(stem) {
		stem = names[0]
	}
	// A field's description may start with any name. It is the type's if it says more than the key.
	if stated := nameInDescription(t.Doc); !isVague(stem) && strings.Contains(stated, stem) && naming.Singular(stated) != stem {
		stem = stated
	}
	return cmp.Or(t.authored, t.definition, stem)
}

// deservesStem reports whether a type's stem is clear alone, and no other type
// has as good a claim to it. One word is clear only at the top of a kind, or
// where no one struct owns the type: Cloud says less than VenafiCloud.
func (n namer) deservesStem(t *Type) bool {
	stem, owner := n.stems[t], n.owner(t)
	isRival := func(other *Type) bool { return other != t && len(other.Uses) >= len(t.Uses) }
	if isVague(stem) || slices.ContainsFunc(n.wanted[stem], isRival) {
		return false
	}
	return len(naming.Words(stem)) > 1 || owner == nil || owner.Kind != nil || isKindPart(owner.Uses[0].Parent, owner.Uses[0].Field)
}

// candidates returns the names that fit a type, from the best.
func (n namer) candidates(t *Type) []string {
	stem := n.stems[t]
	var parents, names []string
	for _, use := range t.Uses {
		parents = append(parents, n.prefix(use.Parent))
	}
	// What a status reports about the spec's sync is a SyncStatus.
	if use := t.Uses[0]; len(t.Uses) == 1 && isKindStatus(use.Parent) && use.Field.Type.withoutPointer().Form == Struct && !isVague(stem) {
		names = append(names, join(stem, "Status"))
	}
	name := stem
	if shared := commonEnd(parents); token.IsExported(shared) {
		name = join(shared, stem)
		names = append(names, name)
	}
	for owner := n.owner(t); owner != nil && len(names) < 4; owner = n.owner(owner) {
		name = join(n.prefix(owner), name)
		names = append(names, name)
	}
	if len(names) == 0 {
		names = []string{stem, join(commonPrefix, stem)}
	} else if len(t.Uses) > 1 {
		names = append(n.withoutRivals(names, t), join(commonPrefix, stem))
	}
	endings := []string{"Config", "Settings", "Options"}
	if t.Form == Enum {
		endings = []string{"Type", "Value"}
	}
	best := names[0]
	for _, ending := range endings {
		if !slices.Contains(naming.Words(best), ending) {
			names = append(names, best+ending)
		}
	}
	return append(names, best)
}

// withoutRivals removes from a shared type's names those that point to another
// field: KafkaTemplate is for kafka.template, not for what the rest of a Kafka shares.
func (n namer) withoutRivals(names []string, t *Type) []string {
	for _, other := range n.wanted[n.stems[t]] {
		if len(other.Uses) == 1 {
			theirs := join(n.prefix(other.Uses[0].Parent), n.stems[t])
			names = slices.DeleteFunc(names, func(name string) bool { return name == theirs })
		}
	}
	return names
}

// prefix returns what a struct lends to the names of the types inside it.
func (n namer) prefix(t *Type) string {
	if t.Kind != nil {
		return t.Name.Name
	}
	// The stem is enough, unless it is vague or would point to another type.
	stem := n.stems[t]
	name := cmp.Or(t.Name.Name, stem)
	hasStem := func(other *Type) bool { return other.Name.Name == stem }
	if !isVague(stem) && !slices.ContainsFunc(n.wanted[stem], hasStem) && !isKindPart(t.Uses[0].Parent, t.Uses[0].Field) {
		return cmp.Or(strings.TrimSuffix(stem, "Spec"), stem)
	}
	return cmp.Or(strings.TrimSuffix(strings.TrimSuffix(name, "Spec"), "Status"), name)
}

// owner returns the nearest struct that all uses of a type are inside, or nil.
func (n namer) owner(t *Type) *Type {
	if owner, known := n.owners[t]; known || t.Kind != nil || t.definition != "" {
		return owner
	}
	n.owners[t] = nil // a type may contain itself
	var shared []*Type
	for i, use := range t.Uses {
		var chain []*Type
		for above := use.Parent; above != nil && above != t; above = n.owner(above) {
			chain = append(chain, above)
		}
		if i == 0 {
			shared = chain
		}
		shared = slices.DeleteFunc(shared, func(above *Type) bool { return !slices.Contains(chain, above) })
	}
	if len(shared) > 0 {
		n.owners[t] = shared[0]
	}
	return n.owners[t]
}

// join puts two names together, and says only once the words that end one and start the other.
func join(prefix, stem string) string {
	before, after := naming.Words(prefix), naming.Words(stem)
	sameWord := func(a, b string) bool { return strings.EqualFold(naming.Singular(a), naming.Singular(b)) }
	for n := min(len(before), len(after)); n > 0; n-- {
		if slices.EqualFunc(before[len(before)-n:], after[:n], sameWord) {
			return strings.Join(before[:len(before)-n], "") + stem
		}
	}
	return prefix + stem
}

// commonEnd returns the last words that all names have, as SecretRef is of TokenSecretRef and KeySecretRef.
func commonEnd(names []string) string {
	shared := naming.Words(names[0])
	for _, name := range names[1:] {
		for !endsIn(name, strings.Join(shared, " ")) {
			shared = shared[1:]
		}
	}
	return strings.Join(shared, "")
}

// symbols spells values such as "!=" that have no letters.
var symbols = strings.NewReplacer("=", " equal ", "!", " not ", "~", " tilde ", "<", " less ", ">", " greater ", "*", " any ", "+", " plus ", "-", " minus ")

func nameValues(t *Type, scope *naming.Scope) {
	// Beside ROUND_ROBIN, RANDOM is a word and not an initialism.
	shouting := slices.ContainsFunc(t.Values, func(v Value) bool { return strings.Contains(v.Text, "_") && v.Text == strings.ToUpper(v.Text) })
	for i, v := range t.Values {
		if v.Name == "" && v.earlierName != "" {
			t.Values[i].Name = v.earlierName
			continue
		}
		if shouting {
			v.Text = strings.ToLower(v.Text)
		}
		name := t.Name.Name + cmp.Or(naming.Camel(v.Text), naming.Camel(symbols.Replace(v.Text)), "Empty")
		t.Values[i].Name = scope.Claim(cmp.Or(v.Name, name))
	}
}

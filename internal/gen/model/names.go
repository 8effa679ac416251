package model

import (
	"cmp"
	"go/token"
	"slices"
	"strings"

	"github.com/kubeskiff/skiff/internal/gen/naming"
)

// vague holds the words that say too little to name a type alone.
const vague = ` Action Auth Condition Config Data Entry Field Format From Info Item Key Kind Level List Match Meta Metadata Method Mode Name
	Object Operation Operator Option Options Param Parameter Phase Policy Reason Ref Resource Resources Result Rule Scope Selector Settings Source
	Spec State Status Strategy Target Template To Type Value Version `

func isVague(name string) bool { return slices.Contains(strings.Fields(vague), name) }

// NameTypes names the types and constants that Build left unnamed. A type is
// called after the fields that hold it, with as much of its parents' names in
// front as it takes to be clear and unique.
func (p *Package) NameTypes(scope *naming.Scope) {
	for _, t := range p.Types {
		if t.definition != "" {
			t.Name.Name = scope.Claim(t.definition, t.definition+"Type")
		}
	}
	p.nameKindFields(scope)

	// Of the types that want one name, the most used has it; in a tie none does.
	stems, most, rivals := map[*Type]string{}, map[string]int{}, map[string]int{}
	for _, t := range p.Types {
		if t.Name.Name != "" {
			continue
		}
		stem := stemOf(t.Uses)
		stems[t] = stem
		if len(t.Uses) > most[stem] {
			most[stem], rivals[stem] = len(t.Uses), 0
		} else if len(t.Uses) == most[stem] {
			rivals[stem]++
		}
	}
	// prefix is what a struct lends to the names of its fields' types.
	prefix := func(t *Type) string {
		if stem := stems[t]; stem != "" && !isVague(stem) {
			return stem
		}
		return cmp.Or(strings.TrimSuffix(strings.TrimSuffix(t.Name.Name, "Spec"), "Status"), t.Name.Name)
	}
	for _, t := range p.Types {
		stem, unnamed := stems[t]
		if !unnamed {
			continue
		}
		var names []string
		if len(t.Uses) == most[stem] && rivals[stem] == 0 && !isVague(stem) {
			names = append(names, stem)
		}
		parent := t.Uses[0].Parent
		names = append(names, join(prefix(parent), stem))
		if len(parent.Uses) > 0 {
			names = append(names, join(prefix(parent.Uses[0].Parent), join(prefix(parent), stem)))
		}
		t.Name.Name = scope.Claim(append(names, parent.Name.Name+stem)...)
	}
	for _, t := range p.Types {
		nameValues(t, scope)
	}
}

// nameKindFields names the spec and status of each kind after it, as users expect.
func (p *Package) nameKindFields(scope *naming.Scope) {
	kinds := slices.Clone(p.Kinds)
	slices.SortStableFunc(kinds, func(a, b *Type) int { return cmp.Compare(len(a.Name.Name), len(b.Name.Name)) })
	for _, kind := range kinds {
		for _, f := range kind.Fields {
			t, name := f.Type.Base(), kind.Name.Name+f.Name
			if f.Key != "spec" && f.Key != "status" || t.Form != Struct || scope.Has(name) {
				continue
			}
			if scope.Claim(name); t.Name.Name == "" {
				t.Name.Name = name
			} else {
				p.Aliases = append(p.Aliases, Alias{name, t})
			}
		}
	}
}

// join puts two names together without saying a word twice.
func join(prefix, stem string) string {
	words := naming.Words(prefix)
	for i := range words {
		if overlap := strings.Join(words[i:], ""); strings.HasPrefix(stem, overlap) && stem != overlap {
			return strings.Join(words[:i], "") + stem
		}
	}
	return prefix + stem
}

// stemOf returns what the names of a type's fields have in common: their last
// words, as in TokenSecretRef and KeySecretRef, or else the commonest name.
func stemOf(uses []Use) string {
	var shared []string
	var commonest string
	counts := map[string]int{}
	for i, use := range uses {
		name := use.Field.Name
		for t := use.Field.Type; t.Elem != nil; t = t.Elem {
			if t.Form != Pointer {
				name = naming.Singular(use.Field.Name)
			}
		}
		if counts[name]++; counts[name] > counts[commonest] {
			commonest = name
		}
		words := naming.Words(name)
		if i == 0 {
			shared = words
		}
		for len(shared) > len(words) || !slices.Equal(shared, words[len(words)-len(shared):]) {
			shared = shared[1:]
		}
	}
	if stem := strings.Join(shared, ""); token.IsExported(stem) && !isVague(stem) {
		return stem
	}
	return commonest
}

// symbols spells values such as "!=" that have no letters.
var symbols = strings.NewReplacer("=", " equal ", "!", " not ", "~", " tilde ", "<", " less ", ">", " greater ", "*", " any ", "+", " plus ", "-", " minus ")

func nameValues(t *Type, scope *naming.Scope) {
	// Beside ROUND_ROBIN, RANDOM is a word and not an initialism.
	shouting := slices.ContainsFunc(t.Values, func(v Value) bool { return strings.Contains(v.Text, "_") && v.Text == strings.ToUpper(v.Text) })
	for i, v := range t.Values {
		if shouting {
			v.Text = strings.ToLower(v.Text)
		}
		name := t.Name.Name + cmp.Or(naming.Camel(v.Text), naming.Camel(symbols.Replace(v.Text)), "Empty")
		t.Values[i].Name = scope.Claim(cmp.Or(v.Name, name))
	}
}

package input

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/kubeskiff/skiff/internal/gen/api"
)

// Options holds what the user said on the command line.
type Options struct {
	// Group, Version and Kind stand in where an input lacks them, and select
	// among the kinds where it has them. The core group is "core".
	Group, Version, Kind string
	// Scopes and Plurals stand in where an input lacks them.
	Scopes, Plurals Rules
	// TypesOnly says that no client is wanted, so scope and plural do not matter.
	TypesOnly bool
	// Note reports something that is not an error.
	Note func(string)
}

// Rules gives values to kinds. It is a flag.Value that takes "value" or
// "pattern=value", where a pattern is a kind that may hold a *.
type Rules []rule

type rule struct{ pattern, value string }

// Set adds a rule. It overrides earlier ones, unless it has no pattern.
func (r *Rules) Set(text string) error {
	pattern, value, ok := strings.Cut(text, "=")
	if !ok {
		*r = append(*r, rule{"*", text})
		return nil
	}
	*r = append(Rules{{pattern, value}}, *r...)
	_, err := path.Match(pattern, "")
	return err
}

// String returns nothing, as the flag has no default to show.
func (r *Rules) String() string { return "" }

func (r Rules) lookup(kind string) string {
	for _, rule := range r {
		if ok, _ := path.Match(rule.pattern, kind); ok {
			return rule.value
		}
	}
	return ""
}

const coreGroup = "core"

func (o Options) selects(r api.Resource) bool {
	return (o.Group == "" || o.Group == cmp.Or(r.Group, coreGroup)) &&
		(o.Version == "" || o.Version == r.Version) && (o.Kind == "" || o.Kind == r.Kind)
}

func (o Options) nothingFound() error {
	if o.Group+o.Version+o.Kind != "" {
		return errors.New("the input defines no served kind that matches -group, -version and -kind")
	}
	return errors.New("the input defines no served kind: in a schema, that is an object with apiVersion, kind and metadata")
}

// sketch is what an input says of a kind when it does not list its resource.
// Any field but kind may be empty.
type sketch struct {
	group, version, kind, plural, scope string
	status, scale                       bool
}

// complete fills the gaps in s, and reports whether the options select it.
func (o Options) complete(s sketch) (r api.Resource, selected bool, err error) {
	r = api.Resource{
		Group: cmp.Or(s.group, o.Group), Version: cmp.Or(s.version, o.Version), Kind: cmp.Or(s.kind, o.Kind),
		Verbs: api.AllVerbs(), Subresources: subresources(s.status, s.scale),
	}
	scope := cmp.Or(s.scope, o.Scopes.lookup(r.Kind))
	if o.TypesOnly {
		scope = "Cluster"
	}
	for _, fact := range [][2]string{{"kind", r.Kind}, {"group", r.Group}, {"version", r.Version}, {"scope", scope}} {
		if fact[1] == "" && (fact[0] != "scope" || o.selects(r)) {
			return r, false, fmt.Errorf("the input does not state the %s of %q; give it with -%[1]s", fact[0], cmp.Or(r.Kind, "this schema"))
		}
	}
	if !o.selects(r) {
		return r, false, nil
	}
	if r.Group == coreGroup {
		r.Group = ""
	}
	r.Plural = cmp.Or(s.plural, o.Plurals.lookup(r.Kind))
	if r.Plural == "" {
		r.Plural = guessPlural(r.Kind)
		if !o.TypesOnly {
			o.Note(fmt.Sprintf("the input has no plural for %q, so it is %q; if that is wrong, use -plural KIND=PLURAL", r.Kind, r.Plural))
		}
	}
	r.Namespaced, err = api.ParseScope(scope)
	if err != nil {
		return r, false, err
	}
	return r, true, r.Validate()
}

func subresources(status, scale bool) map[string][]string {
	verbs := map[string][]string{}
	if status {
		verbs["status"] = api.SubresourceVerbs()
	}
	if scale {
		verbs["scale"] = api.SubresourceVerbs()
	}
	return verbs
}

func guessPlural(kind string) string {
	kind = strings.ToLower(kind)
	for _, rule := range [][2]string{
		{"ay", "ays"}, {"ey", "eys"}, {"oy", "oys"}, {"y", "ies"}, {"s", "ses"}, {"x", "xes"}, {"ch", "ches"}, {"sh", "shes"},
	} {
		if stem, ok := strings.CutSuffix(kind, rule[0]); ok {
			return stem + rule[1]
		}
	}
	return kind + "s"
}

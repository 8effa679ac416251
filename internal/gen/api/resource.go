package api

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
)

// A Resource is one kind at one version of its group, as a server lists it.
type Resource struct {
	Group, Version, Kind, Plural string
	Namespaced                   bool
	ShortNames                   []string
	Verbs                        []string // sorted
	// Subresources holds the sorted verbs of each subresource, by name.
	Subresources map[string][]string
}

// AllVerbs returns the verbs of an ordinary resource.
func AllVerbs() []string {
	return []string{"create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"}
}

// SubresourceVerbs returns the verbs of an ordinary status or scale subresource.
func SubresourceVerbs() []string { return []string{"get", "patch", "update"} }

// APIVersion returns the resource's apiVersion, such as "v1" or "apps/v1".
func (r Resource) APIVersion() string {
	if r.Group == "" {
		return r.Version
	}
	return r.Group + "/" + r.Version
}

// Scope returns "Namespaced" or "Cluster".
func (r Resource) Scope() string {
	if r.Namespaced {
		return "Namespaced"
	}
	return "Cluster"
}

// ParseScope reports whether a scope, spelled as in a CRD, is the namespaced one.
func ParseScope(scope string) (namespaced bool, err error) {
	if scope != "Namespaced" && scope != "Cluster" {
		return false, fmt.Errorf("scope is %q; it must be Namespaced or Cluster", scope)
	}
	return scope == "Namespaced", nil
}

const label = `[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?`

var (
	groupSyntax = regexp.MustCompile(`^(` + label + `(\.` + label + `)*)?$`)
	labelSyntax = regexp.MustCompile(`^` + label + `$`)
	kindSyntax  = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9]{0,62}$`)
)

// Validate refuses names that no server accepts. The names of a valid resource
// are safe in a path, a comment and a string literal.
func (r Resource) Validate() error {
	const advice = "it must be 1 to 63 lower-case letters, digits and inner hyphens"
	switch {
	case len(r.Group) > 253 || !groupSyntax.MatchString(r.Group):
		return fmt.Errorf("group is %q; it must be a lower-case DNS name", r.Group)
	case !labelSyntax.MatchString(r.Version):
		return fmt.Errorf("version is %q; %s", r.Version, advice)
	case !kindSyntax.MatchString(r.Kind):
		return fmt.Errorf("kind is %q; it must be a letter and then letters, digits or hyphens", r.Kind)
	case !labelSyntax.MatchString(r.Plural):
		return fmt.Errorf("plural is %q; %s", r.Plural, advice)
	}
	for name := range r.Subresources {
		if !labelSyntax.MatchString(name) {
			return fmt.Errorf("a subresource is named %q; %s", name, advice)
		}
	}
	return nil
}

// Compare orders resources by group, version and plural.
func Compare(a, b Resource) int {
	return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Version, b.Version), cmp.Compare(a.Plural, b.Plural))
}

// ByVersion sorts items and splits them into one run for each version of each group.
func ByVersion[T any](items []T, resource func(T) Resource) [][]T {
	items = slices.Clone(items)
	slices.SortStableFunc(items, func(a, b T) int { return Compare(resource(a), resource(b)) })
	var runs [][]T
	for i, item := range items {
		if i == 0 || resource(item).APIVersion() != resource(items[i-1]).APIVersion() {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], item)
	}
	return runs
}

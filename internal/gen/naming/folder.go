package naming

import (
	"cmp"
	"go/token"
	"regexp"
	"slices"
	"strings"
)

// reserved matches names that mean something to the go command or to Windows.
var reserved = regexp.MustCompile(`^(internal|vendor|testdata|main|init|documentation|con|prn|aux|nul|com\d|lpt\d)$`)

// Package returns a name, valid for both a package and its folder, for a
// version or for some labels of a group.
func Package(dnsName string) string {
	name := strings.NewReplacer("-", "", ".", "").Replace(dnsName)
	switch {
	case token.IsKeyword(name) || reserved.MatchString(name):
		return name + "api"
	case !token.IsIdentifier(name):
		return "x" + name
	}
	return name
}

// GroupFolders gives each group its own folder: the group's first label, or as
// many labels as it takes to tell it from the others. A group keeps the folder
// that it has in earlier.
func GroupFolders(groups []string, earlier map[string]string) map[string]string {
	groups = slices.Compact(slices.Sorted(slices.Values(groups)))
	candidates, wanted := map[string][]string{}, map[string]int{}
	for _, group := range groups {
		labels := strings.Split(cmp.Or(group, "core"), ".")
		for n := range labels {
			name := Package(strings.Join(labels[:n+1], ""))
			candidates[group] = append(candidates[group], name)
			wanted[name]++
		}
	}
	folders, scope := map[string]string{}, NewScope()
	for _, group := range groups {
		if earlier[group] != "" {
			folders[group] = scope.Claim(earlier[group])
		}
	}
	for _, group := range groups {
		if folders[group] != "" {
			continue
		}
		names := candidates[group]
		for len(names) > 1 && wanted[names[0]] > 1 {
			names = names[1:]
		}
		folders[group] = scope.Claim(names[0])
	}
	return folders
}

package api

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A table has one resource a line, in these columns. An empty cell is a dash.
const (
	tableHeader = "group\tversion\tkind\tplural\tscope\tshort names\tverbs\tsubresources"
	emptyCell   = "-"
)

// ParseTable reads what FormatTable writes. Lines that start with # are comments.
func ParseTable(text string) ([]Resource, error) {
	var resources []Resource
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line == tableHeader || line[0] == '#' {
			continue
		}
		r, err := parseRow(strings.Split(line, "\t"))
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		resources = append(resources, r)
	}
	return resources, nil
}

func parseRow(cells []string) (Resource, error) {
	if want := strings.Count(tableHeader, "\t") + 1; len(cells) != want {
		return Resource{}, fmt.Errorf("found %d tab-separated cells, want %d", len(cells), want)
	}
	for i, cell := range cells {
		if cell == emptyCell {
			cells[i] = ""
		}
	}
	list := func(s string) []string {
		if s == "" {
			return nil
		}
		return strings.Split(s, ",")
	}
	namespaced, err := ParseScope(cells[4])
	if err != nil {
		return Resource{}, err
	}
	r := Resource{
		Group: cells[0], Version: cells[1], Kind: cells[2], Plural: cells[3], Namespaced: namespaced,
		ShortNames: list(cells[5]), Verbs: list(cells[6]), Subresources: map[string][]string{},
	}
	for sub := range strings.FieldsSeq(cells[7]) {
		name, verbs, _ := strings.Cut(sub, "=")
		r.Subresources[name] = list(verbs)
	}
	return r, r.Validate()
}

// FormatTable returns resources as sorted, tab-separated text.
func FormatTable(resources []Resource) string {
	lines := []string{tableHeader}
	for _, r := range slices.SortedFunc(slices.Values(resources), Compare) {
		var subs []string
		for _, name := range slices.Sorted(maps.Keys(r.Subresources)) {
			subs = append(subs, name+"="+strings.Join(r.Subresources[name], ","))
		}
		cells := []string{
			r.Group, r.Version, r.Kind, r.Plural, r.Scope(),
			strings.Join(r.ShortNames, ","), strings.Join(r.Verbs, ","), strings.Join(subs, " "),
		}
		for i, cell := range cells {
			cells[i] = cmp.Or(cell, emptyCell)
		}
		lines = append(lines, strings.Join(cells, "\t"))
	}
	return strings.Join(lines, "\n") + "\n"
}

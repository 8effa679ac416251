package carry

import (
	"reflect"
	"slices"

	"github.com/kubeskiff/skiff/internal/codec"
)

// match finds the stored item that each wanted item came from: first by equal
// content, then by key. It also returns the stored items that may have become
// any of several wanted ones, or may have been removed. The rest were removed.
func match(at place, stored, seen, wanted []any) (origins map[int]int, doubtful []int) {
	origins = map[int]int{}
	var rest group
	for _, g := range groupBy(content, seen, wanted, group{indexes(seen), indexes(wanted)}) {
		switch {
		case len(g.seen) == 0 || len(g.wanted) == 0:
			rest.add(g)
		case len(g.seen) == len(g.wanted) || len(g.seen) > len(g.wanted) && allEqual(stored, g.seen):
			// Items that look the same to the caller keep their order.
			for n, j := range g.wanted {
				origins[j] = g.seen[n]
			}
			rest.seen = append(rest.seen, g.seen[len(g.wanted):]...)
		default:
			doubtful = append(doubtful, g.seen...)
		}
	}
	if len(rest.seen) == 0 || len(rest.wanted) == 0 {
		return origins, doubtful
	}

	key := listKey(at, seen, wanted)
	if key == nil {
		return origins, append(doubtful, rest.seen...)
	}
	byKey := func(item any) string { text, _ := keyOf(item, key); return text }
	for _, g := range groupBy(byKey, seen, wanted, rest) {
		switch {
		case len(g.seen) == 1 && len(g.wanted) == 1:
			origins[g.wanted[0]] = g.seen[0]
		case len(g.wanted) > 0:
			doubtful = append(doubtful, g.seen...)
		}
	}
	return origins, doubtful
}

// group is some items of the two lists, by index.
type group struct{ seen, wanted []int }

func (g *group) add(other *group) {
	g.seen, g.wanted = append(g.seen, other.seen...), append(g.wanted, other.wanted...)
}

// groupBy splits a group into those whose items have the same label.
func groupBy(label func(any) string, seen, wanted []any, whole group) (groups []*group) {
	byLabel := map[string]*group{}
	groupOf := func(item any) *group {
		text := label(item)
		if byLabel[text] == nil {
			byLabel[text] = &group{}
			groups = append(groups, byLabel[text])
		}
		return byLabel[text]
	}
	for _, i := range whole.seen {
		g := groupOf(seen[i])
		g.seen = append(g.seen, i)
	}
	for _, j := range whole.wanted {
		g := groupOf(wanted[j])
		g.wanted = append(g.wanted, j)
	}
	return groups
}

func indexes(list []any) []int {
	all := make([]int, len(list))
	for i := range all {
		all[i] = i
	}
	return all
}

func allEqual(list []any, among []int) bool {
	return !slices.ContainsFunc(among, func(i int) bool { return !reflect.DeepEqual(list[i], list[among[0]]) })
}

// content is the same for equal values, as members are written in order of name.
func content(value any) string {
	data, _ := codec.MarshalJSON(value) // it came from JSON
	return string(data)
}

// listKey returns the members that identify an item of both lists, or nil.
func listKey(at place, seen, wanted []any) []string {
	for _, declared := range [][]string{at.serverKey(), {at.mergeKey}} {
		if all, _ := keyed(slices.Concat(seen, wanted), declared); all {
			return declared
		}
	}
	// By the API conventions a name identifies an item, and a type a condition.
	conventional := []string{"name"}
	if at.steps[len(at.steps)-1] == ".conditions" {
		conventional = []string{"type"}
	}
	_, seenUnique := keyed(seen, conventional)
	if _, wantedUnique := keyed(wanted, conventional); seenUnique && wantedUnique {
		return conventional
	}
	return nil
}

// keyed reports whether all items have the key, and whether each has its own.
func keyed(list []any, key []string) (all, unique bool) {
	values := map[string]bool{}
	for _, item := range list {
		value, ok := keyOf(item, key)
		if !ok {
			return false, false
		}
		values[value] = true
	}
	return true, len(values) == len(list)
}

// keyOf returns an item's key as managedFields spells it: {"name":"web"}.
func keyOf(item any, key []string) (_ string, ok bool) {
	members, _ := item.(map[string]any)
	picked := map[string]any{}
	for _, name := range key {
		if picked[name], ok = members[name]; ok {
			continue
		}
		if name != "protocol" {
			return "", false
		}
		picked[name] = "TCP" // the default, which callers leave to the server
	}
	return content(picked), len(key) > 0
}

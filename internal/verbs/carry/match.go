package carry

import (
	"bytes"
	"slices"

	"github.com/kubeskiff/skiff/internal/codec"
)

// match finds the stored item that each wanted item came from: first by equal
// content, then by key. It also returns the stored items that may have become
// any of several wanted ones, or may have been removed. The rest were removed.
func match(at *place, stored, seen, wanted []value) (origins map[int]int, unclear []int) {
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
			unclear = append(unclear, g.seen...)
		}
	}
	if len(rest.seen) == 0 || len(rest.wanted) == 0 {
		return origins, unclear
	}

	key := listKey(at, seen, wanted)
	if key == nil {
		return origins, append(unclear, rest.seen...)
	}
	byKey := func(item value) string { text, _ := keyOf(item, key); return text }
	for _, g := range groupBy(byKey, seen, wanted, rest) {
		switch {
		case len(g.seen) == 1 && len(g.wanted) == 1:
			origins[g.wanted[0]] = g.seen[0]
		case len(g.wanted) > 0:
			unclear = append(unclear, g.seen...)
		}
	}
	return origins, unclear
}

// guessOrigins gives each wanted item without an origin the first unclear item
// that has a member in common with it. Those hold no unknown field, so a wrong
// guess changes no value: it only borrows a spelling.
func guessOrigins(origins map[int]int, unclear []int, seen, wanted []value) {
	const lookAhead = 8 // bounds the work for a list in which everything is new
	slices.Sort(unclear)
	for j := 0; j < len(wanted) && len(unclear) > 0; j++ {
		if _, found := origins[j]; found {
			continue
		}
		members := codec.Members(wanted[j])
		n := slices.IndexFunc(unclear[:min(lookAhead, len(unclear))], func(i int) bool {
			for name, was := range codec.Members(seen[i]) {
				if is := members[name]; bytes.Equal(was, is) || is.Kind() == '{' || is.Kind() == '[' {
					return true
				}
			}
			return false
		})
		if n >= 0 {
			origins[j], unclear = unclear[n], unclear[n+1:]
		}
	}
}

// group is some items of the two lists, by index.
type group struct{ seen, wanted []int }

func (g *group) add(other *group) {
	g.seen, g.wanted = append(g.seen, other.seen...), append(g.wanted, other.wanted...)
}

// groupBy splits a group into those whose items have the same label.
func groupBy(label func(value) string, seen, wanted []value, whole group) (groups []*group) {
	byLabel := map[string]*group{}
	groupOf := func(item value) *group {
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

func indexes(list []value) []int {
	all := make([]int, len(list))
	for i := range all {
		all[i] = i
	}
	return all
}

func allEqual(list []value, among []int) bool {
	return !slices.ContainsFunc(among, func(i int) bool { return !bytes.Equal(list[i], list[among[0]]) })
}

// content is the same for equal items, as one encoder has written them all.
func content(item value) string { return string(item) }

// listKey returns the members that identify an item of both lists, or nil.
func listKey(at *place, seen, wanted []value) []string {
	for _, declared := range [][]string{at.serverKey(), {at.mergeKey}} {
		if all, _ := keyed(slices.Concat(seen, wanted), declared); all {
			return declared
		}
	}
	// By the API conventions a name identifies an item, and a type a condition.
	conventional := []string{"name"}
	if at.step == ".conditions" {
		conventional = []string{"type"}
	}
	_, seenUnique := keyed(seen, conventional)
	if _, wantedUnique := keyed(wanted, conventional); seenUnique && wantedUnique {
		return conventional
	}
	return nil
}

// keyed reports whether all items have the key, and whether each has its own.
func keyed(list []value, key []string) (all, unique bool) {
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
func keyOf(item value, key []string) (_ string, ok bool) {
	members, picked := codec.Members(item), map[string]value{}
	for _, name := range key {
		switch {
		case members[name] != nil:
			picked[name] = members[name]
		case name == "protocol":
			picked[name] = value(`"TCP"`) // the default, which callers leave to the server
		default:
			return "", false
		}
	}
	return string(codec.JoinMembers(picked)), len(key) > 0
}

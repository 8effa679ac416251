package patch

import (
	"bytes"
	"cmp"
	"slices"
)

const (
	noOrigin = -1

	// maxComparisons bounds the one step whose cost is quadratic.
	maxComparisons = 1 << 16
)

// match works out which old item each item of a changed list was. It returns
// each one's index in old, or noOrigin, and which old items are still there.
//
// Go keeps no identity for a slice's items, so the evidence is taken from the
// strongest to the weakest: equal content, an equal name, the most equal members,
// and the same place after the item before.
func match(old, changed [][]byte) (origins []int, kept []bool) {
	m := matcher{old: asItems(old), changed: asItems(changed), origins: slices.Repeat([]int{noOrigin}, len(changed)), kept: make([]bool, len(old))}
	if len(old) == len(changed) {
		for i := range old {
			if bytes.Equal(old[i], changed[i]) {
				m.pair(i, i)
			}
		}
	}
	m.byKey(func(it *item) []byte { return it.data })
	m.byKey((*item).name)
	m.byMembers()
	m.byPlace()
	return m.origins, m.kept
}

type matcher struct {
	old, changed []item
	origins      []int
	kept         []bool
}

// An item is parsed only if its bytes do not settle its origin.
type item struct {
	data   []byte
	parsed map[string][]byte
}

func asItems(list [][]byte) []item {
	items := make([]item, len(list))
	for i, data := range list {
		items[i].data = data
	}
	return items
}

func (it *item) members() map[string][]byte {
	if it.parsed == nil {
		it.parsed = membersOf(it.data)
	}
	return it.parsed
}

// name returns the member that identifies an item in most Kubernetes lists, or nil.
func (it *item) name() []byte {
	if name := it.members()["name"]; string(name) != `""` {
		return name
	}
	return nil
}

func (it *item) namedOtherThan(other *item) bool {
	return it.name() != nil && other.name() != nil && !bytes.Equal(it.name(), other.name())
}

// shared counts the members that are equal in both items.
func (it *item) shared(other *item) (count int) {
	for name, value := range it.members() {
		if bytes.Equal(value, other.members()[name]) {
			count++
		}
	}
	return count
}

func (m *matcher) pair(origin, i int) {
	m.origins[i], m.kept[origin] = origin, true
}

// unpaired returns the indexes that are still free, in old and in changed.
func (m *matcher) unpaired() (old, changed []int) {
	for origin, kept := range m.kept {
		if !kept {
			old = append(old, origin)
		}
	}
	for i, origin := range m.origins {
		if origin == noOrigin {
			changed = append(changed, i)
		}
	}
	return old, changed
}

// byKey pairs the items that have the same key, in order.
func (m *matcher) byKey(keyOf func(*item) []byte) {
	old, changed := m.unpaired()
	free := map[string][]int{}
	for _, origin := range old {
		if key := keyOf(&m.old[origin]); key != nil {
			free[string(key)] = append(free[string(key)], origin)
		}
	}
	for _, i := range changed {
		key := keyOf(&m.changed[i])
		if origins := free[string(key)]; len(origins) > 0 {
			m.pair(origins[0], i)
			free[string(key)] = origins[1:]
		}
	}
}

func (m *matcher) byMembers() {
	old, changed := m.unpaired()
	if len(old)*len(changed) > maxComparisons {
		return
	}
	type candidate struct{ origin, i, shared, distance int }
	var candidates []candidate
	for oldRank, origin := range old {
		for rank, i := range changed {
			was, is := &m.old[origin], &m.changed[i]
			if shared := was.shared(is); shared > 0 && !was.namedOtherThan(is) {
				candidates = append(candidates, candidate{origin, i, shared, max(rank-oldRank, oldRank-rank)})
			}
		}
	}
	slices.SortStableFunc(candidates, func(a, b candidate) int { return cmp.Or(b.shared-a.shared, a.distance-b.distance) })
	for _, c := range candidates {
		if !m.kept[c.origin] && m.origins[c.i] == noOrigin {
			m.pair(c.origin, c.i)
		}
	}
}

// byPlace takes an item with a new name for the old one only if the rest of that is intact.
func (m *matcher) byPlace() {
	next := 0
	for i := range m.changed {
		if m.origins[i] == noOrigin && next < len(m.old) && !m.kept[next] {
			was, is := &m.old[next], &m.changed[i]
			if !was.namedOtherThan(is) || was.shared(is) == len(was.members())-1 {
				m.pair(next, i)
			}
		}
		if m.origins[i] != noOrigin {
			next = m.origins[i] + 1
		}
	}
}

package store

// namespaceEntries holds the entries of one namespace: by name for lookups, and in a slice
// because scanning a map is several times slower. The zero value is empty.
type namespaceEntries struct {
	byName  map[string]*Entry
	entries []*Entry
}

// with returns the entries with e in place of old, which may be nil.
func (s namespaceEntries) with(e, old *Entry) namespaceEntries {
	if s.byName == nil {
		s.byName = map[string]*Entry{}
	}
	s.byName[e.Name] = e
	if old != nil {
		e.position, s.entries[old.position] = old.position, e
	} else {
		e.position, s.entries = int32(len(s.entries)), append(s.entries, e)
	}
	return s
}

func (s namespaceEntries) without(e *Entry) namespaceEntries {
	delete(s.byName, e.Name)
	swapOut(&s.entries, int(e.position)).position = e.position
	return s
}

// swapOut removes item i by moving the last item into its place. It returns
// that one, so that the caller can note its new position.
func swapOut[T any](items *[]*T, i int) (moved *T) {
	all, end := *items, len(*items)-1
	moved = all[end]
	all[i] = moved
	all[end], *items = nil, all[:end]
	return moved
}

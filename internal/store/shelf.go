package store

// shelf holds the entries of one namespace: by name for lookups, and in a slice
// because scanning a map is several times slower. The zero value is empty.
type shelf struct {
	byName  map[string]*Entry
	entries []*Entry
}

// with returns the shelf with e in place of old, which may be nil.
func (s shelf) with(e, old *Entry) shelf {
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

func (s shelf) without(e *Entry) shelf {
	delete(s.byName, e.Name)
	end := len(s.entries) - 1
	last := s.entries[end]
	last.position, s.entries[e.position] = e.position, last
	s.entries[end], s.entries = nil, s.entries[:end]
	return s
}

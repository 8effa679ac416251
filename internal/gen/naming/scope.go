package naming

import (
	"slices"
	"strconv"
)

// A Scope is the set of names in use in one package or struct.
type Scope struct {
	next map[string]int // for each name in use, the last number tried after it
	held map[string]bool
}

// NewScope returns a scope in which the given names are in use.
func NewScope(taken ...string) *Scope {
	s := &Scope{next: map[string]int{}, held: map[string]bool{}}
	for _, name := range taken {
		s.next[name] = 1
	}
	return s
}

// Has reports whether name is in use.
func (s *Scope) Has(name string) bool { return s.next[name] > 0 }

// Claim takes the first of the names that is free, or else the last one
// followed by a number.
func (s *Scope) Claim(names ...string) string {
	base := names[len(names)-1]
	if i := slices.IndexFunc(names, func(name string) bool { return !s.Has(name) }); i >= 0 {
		base = names[i]
	}
	name := base
	for s.Has(name) {
		s.next[base]++
		name = base + strconv.Itoa(s.next[base])
	}
	s.next[name] = 1
	return name
}

// Hold puts names in use, and keeps them for Reclaim.
func (s *Scope) Hold(names ...string) {
	for _, name := range names {
		s.next[name], s.held[name] = 1, true
	}
}

// Reclaim takes the first of the names that is held, and otherwise is Claim.
func (s *Scope) Reclaim(names ...string) string {
	for _, name := range names {
		if s.held[name] {
			delete(s.held, name)
			return name
		}
	}
	return s.Claim(names...)
}

package store

// Handle is embedded in listers.Lister, to tie it to a store without the store
// showing in the public API. It has no exported name of its own to promote.
type Handle struct{ store *Store }

func (h *Handle) bind(s *Store) { h.store = s }

func (h Handle) bound() *Store { return h.store }

// Bind makes a *listers.Lister read s.
func Bind(lister interface{ bind(*Store) }, s *Store) { lister.bind(s) }

// Of returns the store that a listers.Lister reads.
func Of(lister interface{ bound() *Store }) *Store { return lister.bound() }

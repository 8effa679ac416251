// Package store is the cache behind informers and listers. It keeps each
// object as compressed bytes beside the little metadata that selectors and
// ownership need, and decodes on demand.
//
// Entries are immutable. Readers copy entry pointers under a read lock and
// decode outside it, and no lock is held across a caller's function.
package store

// Package listers reads and indexes the cache that an informer keeps. Get a
// [Lister] from the informer; it stays current for as long as that runs.
//
// Reads give the caller's own copies, at about the cost of a DeepCopy. Through
// View they give shared, read-only objects instead, at about the cost of a map
// lookup. Results come in no particular order.
package listers

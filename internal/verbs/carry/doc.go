// Package carry writes a caller's changes over a stored object, and keeps the
// rest as it was: the fields that the Go type lacks, and the spelling of those
// that it has. It serves internal/verbs, which reads the stored object for it,
// and tells a defaulting webhook where the items of a list have gone.
//
// It compares three JSON forms of each value: stored, as the server has it;
// seen, what is left of that after passing through the Go type; and wanted,
// what the caller is writing. Where wanted equals seen, the caller changed
// nothing, and stored stands. Whatever is stored but was not seen cannot have
// been removed on purpose, so it is added to what is wanted. It does go away
// with a parent that the caller removed: a list item, a map entry or a pointer.
package carry

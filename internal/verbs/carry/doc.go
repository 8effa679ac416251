// Package carry keeps the fields that a Go type lacks through an update. It
// serves internal/verbs, which reads the stored object for it.
//
// It compares three JSON forms of each value: stored, as the server has it;
// seen, what is left of that after passing through the Go type; and wanted,
// what the caller is writing. Whatever is stored but was not seen cannot have
// been removed on purpose, so it is added to what is wanted. It does go away
// with a parent that the caller removed: a list item, a map entry or a pointer.
package carry

// Package prune writes the body of a server-side apply from an ordinary struct,
// leaving out what the caller did not set. It sits between internal/verbs and
// internal/codec.
//
// A plain encoding will not do: the server makes the manager own every field in
// the body, so a stray null or 0 takes a field from someone else or erases it.
// Where a zero has to be sent all the same, the Body says so.
package prune

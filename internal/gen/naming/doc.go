// Package naming turns the names in a schema into Go names and folder names
// for skiffgen. Every result is valid whatever the input, and depends on
// nothing else.
package naming

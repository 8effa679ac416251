// Package source assembles the Go files that skiffgen writes: their header,
// imports and comments. Text from a schema enters a file only through it.
package source

// Package gotypes writes the Go code for the types that skiffgen's model has
// chosen: their declarations, and their methods for JSON and deep copies.
package gotypes

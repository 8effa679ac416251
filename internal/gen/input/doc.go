// Package input finds the kinds in what skiffgen is given: CRDs, OpenAPI
// documents, JSON Schema, a live cluster, or a package of Go types.
package input

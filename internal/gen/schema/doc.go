// Package schema lets skiffgen walk a CRD, an OpenAPI document or a JSON
// Schema while keeping track of where it is, so that every error has a path.
package schema

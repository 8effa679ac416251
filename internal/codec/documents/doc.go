// Package documents reads manifests: YAML or JSON, any number of documents,
// from a stream, files, folders or an fs.FS. It gives each object as JSON with
// its position, for skiffgen, the dynamic client and the fake server.
//
// YAML means what it means to kubectl, so an unquoted "yes" is true, and "<<"
// overrides the keys above it. Unlike kubectl, the package refuses a key
// that appears twice.
package documents

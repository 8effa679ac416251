// Skiffgen generates Go types and typed clients for Kubernetes APIs.
//
// Usage:
//
//	skiffgen -out DIR [flags] INPUT...
//	skiffgen -out DIR -kubeconfig FILE -group GROUP
//	skiffgen [-out DIR] -types PACKAGES [INPUT...]
//
// An INPUT is a file, a folder, or - for standard input, and holds CRDs, OpenAPI
// documents or JSON Schema. Each group and version becomes a package in
// DIR/group/version. A later run keeps the names that it finds there. With
// -types, only clients are written, by default beside the types.
//
// Run "skiffgen -help" for the flags, and see docs/skiffgen.md for the rest.
package main

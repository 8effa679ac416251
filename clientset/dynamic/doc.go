// Package dynamic reaches any resource without its Go type, as
// *unstructured.Unstructured objects or as the tables that kubectl prints.
// It also reads, applies, compares, prunes, awaits, deletes and writes manifests.
//
// It sits on clientset/typed and clientset/discovery. Its clients are ordinary
// [typed.Client] values, so they have every verb, and informers take them.
package dynamic

// Package clientgo puts Skiff's cache under a client-go program. Replace the line
// that makes the informer factory with [NewSharedInformerFactory], and change
// nothing else: informers, listers and handlers keep client-go's interfaces.
//
// [NewDynamicSharedInformerFactory], [NewMetadataSharedInformerFactory] and
// [NewInformer] do the same for other kinds. [FromConfig] and [ToConfig] convert
// between the two libraries' configs.
//
// This is a module of its own, so that Skiff does not depend on client-go.
// docs/client-go.md lists the differences from client-go's informers.
package clientgo

//go:generate go run ./internal/gen kinds_gen.go

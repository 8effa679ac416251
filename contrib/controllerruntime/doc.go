// Package controllerruntime runs a controller-runtime operator on Skiff's
// informers, whose packed store takes a fraction of the stock cache's memory.
// Set the manager's NewCache option to [NewCache] and change nothing else.
//
// The package arranges the informers of contrib/clientgo behind the interfaces of
// sigs.k8s.io/controller-runtime/pkg/cache. It is a module of its own, so that
// Skiff does not depend on client-go. docs/controller-runtime.md lists the
// differences from the stock cache.
package controllerruntime

// Package informer is client-go's SharedIndexInformer on Skiff's cache.
//
// The factories of package clientgo and the cache of package controllerruntime
// are both made of it. Use it directly to build another such bridge, or to give a
// custom kind's lister the speed of [List]. It links none of client-go's generated
// clients.
package informer

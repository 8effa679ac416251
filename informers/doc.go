// Package informers keeps a cache of a resource by listing and watching it, and
// tells subscribers of each change. It sits on clientset/typed, and is read
// through package listers.
//
// An informer promises:
//
//   - Only list and watch write to the cache. It follows the server, and goes
//     back only if the server did.
//   - A cache cannot be read before it is complete, and once [Informer.Lister]
//     has returned, no key shows a state older than the same client's writes.
//   - A subscriber first gets an add for every object, then the changes, in
//     order for each object. It sees every change, and slows nobody else if
//     it falls behind.
//   - A delete carries the last known object. A new UID under an old name is a
//     delete and an add. A relist causes no event for an unchanged object.
//   - An object that does not decode is reported, and never looks deleted.
package informers

// Package listwatch follows a collection on the server. [Watch] turns a series of
// connections into one stream of events, and [Mirror] keeps a copy of the whole
// collection with it. It sits on package verbs, below caches and typed clients.
package listwatch

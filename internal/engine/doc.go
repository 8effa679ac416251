// Package engine performs every verb on every resource, without type
// parameters. It sits on package rest; clientset/typed is a thin generic shell
// over it, and informers feed their caches from its Mirror.
package engine

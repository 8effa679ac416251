// Package discovery tells what a server offers: its version, its groups and
// resources, its OpenAPI documents and its health. It also maps a kind, or a
// name as kubectl takes it, to the [typed.Resource] that a client needs.
//
// It sits on package rest, beside clientset/typed; clientset/dynamic builds on
// it. Only the two mapping methods use a cache. All others ask the server.
package discovery

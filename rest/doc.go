// Package rest connects to a Kubernetes API server. It is the bottom layer of
// Skiff: typed clients, discovery and informers all send their requests
// through one [Client].
package rest

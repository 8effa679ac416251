// Package rest connects to a Kubernetes API server. It is the bottom layer of
// Skiff: typed clients, discovery and informers all send their requests
// through one [Client].
//
// [LoadConfig] finds a [Config] where kubectl would. [NewClient] turns it into
// a client, which keeps credentials fresh, repeats a request only when that is
// safe, and reports a refusal as an error that satisfies the functions of
// k8s.io/apimachinery/pkg/api/errors.
package rest

// Package kubeconfig checks that Skiff and client-go find the same server,
// identity and namespace in a kubeconfig. It holds only tests.
package kubeconfig

// Package streamtest tests logs, exec, attach, port-forward, copying and proxies
// through real API servers to a stand-in node, and measures them beside
// client-go. It is a module of its own so that Skiff requires neither
// k8s.io/cri-streaming nor client-go.
package streamtest

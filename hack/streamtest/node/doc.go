// Package node is a stand-in for a kubelet and its container runtime. It
// registers a Node on a real API server and serves its pods' logs, exec, attach
// and port-forward on loopback, with the streaming server that real runtimes use.
//
// Nothing is contained: by default exec runs a program on this machine, and
// port-forward connects to this machine's loopback.
package node

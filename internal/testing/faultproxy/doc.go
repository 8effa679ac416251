// Package faultproxy breaks the network between a client and a server, for
// Skiff's own tests. A [Proxy] works on TCP, so TLS and HTTP/2 pass through it
// untouched. A [WatchLag] works on HTTP, and holds back watches only.
package faultproxy

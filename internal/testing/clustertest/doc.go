// Package clustertest gives Skiff's own tests a real API server: one for each
// test binary, started on first use and ended with the binary. Tests share it,
// so each works in a namespace of its own; one that restarts or reconfigures the
// server uses [Launch].
package clustertest

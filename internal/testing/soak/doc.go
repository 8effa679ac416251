// Package soak holds one test, which runs writers and informers on a real server
// through every fault at hand, and checks that nothing is lost, doubled or leaked.
//
// It causes each fault once. SKIFF_SOAK makes it go on for longer:
//
//	SKIFF_SOAK=15m go test -v -timeout 30m ./internal/testing/soak
package soak

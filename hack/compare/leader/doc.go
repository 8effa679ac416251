// Package leader tests that Skiff's candidates and client-go's can share a Lease.
package leader

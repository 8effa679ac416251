// Package catalog lists every kind in the clientset as plain data, for the fake
// server and for tests. It imports API types only, and no client.
package catalog

// Package builtin generates Skiff's own clients from tables of resources: a
// package for each group and version, the clientset, the catalog of kinds and
// the manual's list of resources.
package builtin

// Package conformance holds only tests. They use Skiff as a program would, and
// show that it covers the whole API: each row of testdata/operations.tsv sends
// the right request, and each resource of a real server goes through its life.
package conformance

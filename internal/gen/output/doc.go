// Package output puts skiffgen's files on disk, or checks that they are there.
// It never changes a file that skiffgen did not write, nor one outside the
// output folder.
package output

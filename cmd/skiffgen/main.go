// Skiffgen generates typed clients for Kubernetes APIs.
package main

import (
	"flag"
	"fmt"
	"os"

	"github.com/kubeskiff/skiff/internal/gen/builtin"
)

func main() {
	out := flag.String("out", ".", "the `folder` to write to")
	flag.Bool("clientset", true, "write Skiff's own clientset from tables of resources")
	flag.Parse()
	tree, err := builtin.Generate(*out, flag.Args())
	if err == nil {
		err = tree.Write(*out)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "skiffgen:", err)
		os.Exit(1)
	}
}

// Command testcluster runs a real kube-apiserver and etcd on loopback until it
// is interrupted, and prints the path of their kubeconfig. Arguments after "--"
// go to the API server.
//
// With -build it only builds the two programs, if need be, and prints their
// folder, which suits KUBEBUILDER_ASSETS.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/kubeskiff/skiff/testcluster"
)

func main() {
	buildOnly := flag.Bool("build", false, "only build kube-apiserver and etcd, and print their folder")
	flag.Parse()
	if err := run(*buildOnly, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(buildOnly bool, apiServerFlags []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if buildOnly {
		dir, err := testcluster.Build(ctx, os.Stderr)
		if err == nil {
			fmt.Println(dir)
		}
		return err
	}
	cluster, err := testcluster.Launch(ctx, testcluster.Options{APIServerFlags: apiServerFlags})
	if err != nil {
		return err
	}
	fmt.Println(cluster.Kubeconfig())
	<-ctx.Done()
	return cluster.Close()
}

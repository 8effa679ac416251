// Command testcluster runs a real kube-apiserver and etcd on loopback until it
// is interrupted, and prints the path of their kubeconfig. Arguments after "--"
// go to the API server. With -controllers it also runs kube-controller-manager.
//
// With -build it only builds the programs, if need be, and prints their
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
	buildOnly := flag.Bool("build", false, "only build the programs, and print their folder")
	controllers := flag.Bool("controllers", false, "also build and run kube-controller-manager")
	flag.Parse()
	opts := testcluster.Options{ControllerManager: *controllers, APIServerFlags: flag.Args()}
	if err := run(*buildOnly, opts); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(buildOnly bool, opts testcluster.Options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if buildOnly {
		build := testcluster.Build
		if opts.ControllerManager {
			build = testcluster.BuildAll
		}
		dir, err := build(ctx, os.Stderr)
		if err == nil {
			fmt.Println(dir)
		}
		return err
	}
	cluster, err := testcluster.Launch(ctx, opts)
	if err != nil {
		return err
	}
	fmt.Println(cluster.Kubeconfig())
	<-ctx.Done()
	return cluster.Close()
}

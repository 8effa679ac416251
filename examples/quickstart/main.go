// Command quickstart creates, updates, pages through and deletes objects, while
// an informer prints each change and a lister answers a query.
//
// It runs on Skiff's in-memory server. With -real it starts a real control
// plane instead, and with -kubeconfig it uses yours.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"

	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/rest"
	"github.com/kubeskiff/skiff/testcluster"
)

func main() {
	useReal := flag.Bool("real", false, "start a real kube-apiserver and etcd; the first time, building them takes some minutes")
	kubeconfig := flag.String("kubeconfig", "", "use the cluster, and the namespace, of this kubeconfig file")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout, *useReal, *kubeconfig)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, useReal bool, kubeconfig string) error {
	switch {
	case useReal && kubeconfig != "":
		return errors.New("give -real or -kubeconfig, not both")

	case kubeconfig != "":
		cfg, err := rest.LoadConfig(rest.LoadOptions{Path: kubeconfig})
		if err != nil {
			return err
		}
		fmt.Fprintln(out, "Using your server at", cfg.Host)
		return tour(ctx, out, cfg)

	case useReal:
		fmt.Fprintln(out, "Using a real kube-apiserver", testcluster.Version, "on loopback")
		cluster, err := testcluster.Launch(ctx, testcluster.Options{})
		if err != nil {
			return err
		}
		return errors.Join(tour(ctx, out, cluster.Config()), cluster.Close())

	default:
		fmt.Fprintln(out, "Using the in-memory server; try -real or -kubeconfig too")
		server, err := fake.Start()
		if err != nil {
			return err
		}
		defer server.Close()
		return tour(ctx, out, server.Config())
	}
}

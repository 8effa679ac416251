// Operator runs a web server for each Site. README.md is the tour.
package main

//go:generate go tool skiffgen -out api deploy/crd.yaml

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/kubeskiff/skiff/clientset"
	skiffprom "github.com/kubeskiff/skiff/contrib/prometheus"
	"github.com/kubeskiff/skiff/rest"
)

// name is that of the operator's controller, Lease, Service and source of Events.
const name = "site-operator"

func main() {
	var load rest.LoadOptions
	load.AddFlags(flag.CommandLine)
	flag.Parse()
	ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	if err := run(ctx, load); err != nil && ctx.Err() == nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, load rest.LoadOptions) error {
	cfg, err := rest.LoadConfig(load)
	if err != nil {
		return err
	}
	metrics := skiffprom.New()
	metrics.Instrument(cfg)
	cs, err := clientset.NewForConfig(cfg)
	if err != nil {
		return err
	}
	defer cs.Close()

	parts, ctx := errgroup.WithContext(ctx)
	op, hooks := newOperator(ctx, cs, cfg.Namespace, metrics), newHooks()
	defer op.events.Close()
	parts.Go(func() error { return serveHooks(ctx, hooks, cs, cfg.Namespace) })
	parts.Go(func() error { return serveProbes(ctx, op, hooks.Readyz(), metrics) })
	parts.Go(func() error { return lead(ctx, cs, cfg.Namespace, metrics.Leading(name, op.controller.Run)) })
	return parts.Wait()
}

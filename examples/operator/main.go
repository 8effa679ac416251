// Operator runs a web server for each Site. It has what an operator needs in
// production; README.md is the tour.
package main

//go:generate go tool skiffgen -out api deploy/crd.yaml

import (
	"context"
	"errors"
	"flag"
	"log"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/kubeskiff/skiff/clientset"
	skiffprom "github.com/kubeskiff/skiff/contrib/prometheus"
	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/controller/leader"
	"github.com/kubeskiff/skiff/rest"
)

// name is the operator's Lease, field manager and source of Events.
const name = "site-operator"

func main() {
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(args []string) error {
	flags := flag.NewFlagSet(name, flag.ExitOnError)
	var load rest.LoadOptions
	load.AddFlags(flags)
	namespaces := flags.String("watch", "", "the `namespaces` of the Sites, with commas between; all if empty")
	address := flags.String("listen", "localhost:8080", "the `address` for /healthz, /readyz and /metrics")
	leaseDuration := flags.Duration("lease-duration", 15*time.Second, "how long a standby waits for a silent leader")
	if err := flags.Parse(args); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	cfg, err := rest.LoadConfig(load)
	if err != nil {
		return err
	}
	metrics := skiffprom.New()
	prometheus.MustRegister(metrics)
	metrics.Instrument(cfg)
	cs, err := clientset.NewForConfig(cfg)
	if err != nil {
		return err
	}
	defer cs.Close()

	// The informers outlive ctx, for the reconciles that finish after a signal. They
	// run on a standby too, which can then take over at once.
	caching, stopCaching := context.WithCancel(context.Background())
	defer stopCaching()
	op := newOperator(caching, cs, cfg.Namespace, strings.Split(*namespaces, ","))
	defer func() {
		if err := op.events.Close(); err != nil {
			slog.Warn("Events were lost", "error", err)
		}
	}()

	server, err := serve(*address, op, metrics)
	if err != nil {
		return err
	}
	defer server.Close()

	c, err := op.controller(ctx, metrics)
	if err == nil {
		err = lead(ctx, cs, leader.Options{Namespace: cfg.Namespace, Name: name, LeaseDuration: *leaseDuration}, metrics.Leading(name, c.Run))
	}
	if ctx.Err() != nil {
		return nil // asked to stop
	}
	return err
}

// lead runs work as the leader, and stands again whenever the Lease is lost.
func lead(ctx context.Context, cs *clientset.Clientset, opts leader.Options, work func(context.Context) error) error {
	for {
		err := leader.Run(ctx, cs.REST(), opts, work)
		if !errors.Is(err, leader.ErrLost) {
			return err
		}
		slog.Warn("standing by", "error", err)
	}
}

// serve answers probes and scrapes until the server is closed.
func serve(address string, op *operator, metrics *skiffprom.Metrics) (*http.Server, error) {
	caches := []controller.Informer{op.sites, op.deployments, op.services, op.monitors, op.secrets}
	for _, inf := range caches {
		metrics.Informer(inf.Untyped().Resource().Plural, inf)
	}
	mux := http.NewServeMux()
	mux.Handle("/healthz", controller.Healthz(caches...))
	mux.Handle("/readyz", controller.Readyz(caches...))
	mux.Handle("/metrics", promhttp.Handler())

	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	slog.Info("serving probes and metrics", "address", listener.Addr())
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	go server.Serve(listener) //nolint:errcheck // if it fails, so does the liveness probe
	return server, nil
}

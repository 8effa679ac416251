package main

import (
	"context"
	"flag"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	skiffprom "github.com/kubeskiff/skiff/contrib/prometheus"
	"github.com/kubeskiff/skiff/controller"
)

var probeAddress = flag.String("listen", "localhost:8080", "the `address` for /healthz, /readyz, /metrics and /explain")

// serveProbes answers until ctx ends. Readiness must not wait for the informers: a pod
// that is not ready gets no webhook requests, and listing Sites may need a conversion.
func serveProbes(ctx context.Context, op *operator, ready http.Handler, metrics *skiffprom.Metrics) error {
	caches := []controller.Informer{op.sites, op.secrets, op.deployments, op.services, op.budgets, op.directory}
	for _, inf := range caches {
		metrics.Informer(inf.Untyped().Resource().Plural, inf)
	}
	prometheus.MustRegister(metrics)
	mux := http.NewServeMux()
	mux.Handle("/healthz", controller.Healthz(caches...))
	mux.Handle("/readyz", ready)
	mux.Handle("/metrics", promhttp.Handler())
	mux.Handle("/explain", controller.ExplainHandler(op.controller))

	listener, err := net.Listen("tcp", *probeAddress)
	if err != nil {
		return err
	}
	slog.Info("serving probes", "address", listener.Addr())
	server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
	context.AfterFunc(ctx, func() { server.Close() })
	return server.Serve(listener)
}

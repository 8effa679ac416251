package prometheus_test

import (
	"context"
	"log"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeskiff/skiff/clientset"
	skiffprom "github.com/kubeskiff/skiff/contrib/prometheus"
	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/rest"
)

func Example() {
	ctx := context.Background()
	reconcile := func(context.Context, *corev1.Pod) (controller.Result, error) { return controller.Result{}, nil }
	cfg, err := rest.LoadConfig(rest.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}

	metrics := skiffprom.New()
	prometheus.MustRegister(metrics)
	http.Handle("/metrics", promhttp.Handler())

	metrics.Instrument(cfg) // before making the client
	cs, err := clientset.NewForConfig(cfg)
	if err != nil {
		log.Fatal(err)
	}
	pods := informers.Start(ctx, cs.CoreV1().Pods(""), informers.Options{})
	metrics.Informer("pods", pods)
	c := controller.New(pods, reconcile, controller.Options{Metrics: metrics})

	if err := c.Run(ctx); err != nil {
		log.Fatal(err)
	}
}

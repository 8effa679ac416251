// Command controllerruntime is the benchmark's worker for controller-runtime,
// with no rate limit, compression or metrics server.
package main

import (
	"context"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeskiff/skiff/hack/bench/work"
)

func main() {
	ctrl.SetLogger(logr.Discard())
	work.Check(gatewayv1.Install(scheme.Scheme))
	work.Main(func(ctx context.Context, job work.Job) []work.Measure {
		return work.Converge(ctx, job, func(settled func(string)) { control(ctx, job, settled) })
	})
}

func control(ctx context.Context, job work.Job, settled func(name string)) {
	config := &rest.Config{
		Host: job.Server.Host, BearerToken: job.Server.Token, TLSClientConfig: rest.TLSClientConfig{CAData: job.Server.CA},
		QPS: -1, DisableCompression: true,
	}
	manager := work.Must(ctrl.NewManager(config, ctrl.Options{
		Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{job.Namespace: {}}}, Metrics: metrics.Options{BindAddress: "0"},
	}))
	client := manager.GetClient()

	work.Check(ctrl.NewControllerManagedBy(manager).
		For(&gatewayv1.HTTPRoute{}).Owns(&corev1.ConfigMap{}).
		WithOptions(controller.Options{MaxConcurrentReconciles: work.Workers}).
		Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
			var route gatewayv1.HTTPRoute
			work.Check(client.Get(ctx, req.NamespacedName, &route))
			err := client.Get(ctx, req.NamespacedName, &corev1.ConfigMap{})
			if err == nil {
				settled(route.Name)
			} else if apierrors.IsNotFound(err) {
				child := work.Child(&route)
				work.Check(ctrl.SetControllerReference(&route, child, scheme.Scheme))
				err = client.Create(ctx, child)
			}
			return ctrl.Result{}, err
		})))
	work.Check(manager.Start(ctx))
}

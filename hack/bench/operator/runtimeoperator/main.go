// Command runtimeoperator is the benchmark's operator on controller-runtime, with no
// rate limit, compression or metrics server. It sets fields one by one, so that the
// server's defaults cause no update.
package main

import (
	"context"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeskiff/skiff/hack/bench/operator"
	"github.com/kubeskiff/skiff/hack/bench/work"
)

func main() {
	ctrl.SetLogger(logr.Discard())
	work.Check(gatewayv1.Install(scheme.Scheme))
	operator.Main(run)
}

func run(ctx context.Context, job work.Job, life *operator.Life) {
	config := &rest.Config{
		Host: job.Server.Host, BearerToken: job.Server.Token, TLSClientConfig: rest.TLSClientConfig{CAData: job.Server.CA},
		QPS: -1, DisableCompression: true, WrapTransport: life.Count,
	}
	manager := work.Must(ctrl.NewManager(config, ctrl.Options{
		Cache: cache.Options{DefaultNamespaces: map[string]cache.Config{job.Namespace: {}}}, Metrics: metrics.Options{BindAddress: "0"},
	}))
	c := manager.GetClient()

	work.Check(ctrl.NewControllerManagedBy(manager).
		For(&gatewayv1.HTTPRoute{}).Owns(&appsv1.Deployment{}).Owns(&corev1.Service{}).Owns(&corev1.ConfigMap{}).
		WithOptions(controller.Options{MaxConcurrentReconciles: work.Workers, SkipNameValidation: new(true)}).
		Complete(reconcile.Func(func(ctx context.Context, req ctrl.Request) (done ctrl.Result, _ error) {
			route := new(gatewayv1.HTTPRoute)
			work.Check(c.Get(ctx, req.NamespacedName, route))
			if err := ensure(ctx, c, route, new(appsv1.Deployment), operator.Deployment(route), mergeDeployment); err != nil {
				return done, err
			}
			if err := ensure(ctx, c, route, new(corev1.Service), operator.Service(route), mergeService); err != nil {
				return done, err
			}
			if err := ensure(ctx, c, route, new(corev1.ConfigMap), work.Child(route), func(live, wanted *corev1.ConfigMap) { live.Data = wanted.Data }); err != nil {
				return done, err
			}
			life.Reconciled(route.Name)
			return done, nil
		})))
	work.Check(manager.Start(ctx))
}

func ensure[T client.Object](ctx context.Context, c client.Client, owner client.Object, live, wanted T, merge func(live, wanted T)) error {
	live.SetNamespace(wanted.GetNamespace())
	live.SetName(wanted.GetName())
	_, err := ctrl.CreateOrUpdate(ctx, c, live, func() error {
		live.SetLabels(wanted.GetLabels())
		merge(live, wanted)
		return ctrl.SetControllerReference(owner, live, scheme.Scheme)
	})
	return err
}

func mergeDeployment(live, wanted *appsv1.Deployment) {
	live.Spec.Replicas, live.Spec.Selector, live.Spec.Template.Labels = wanted.Spec.Replicas, wanted.Spec.Selector, wanted.Spec.Template.Labels
	if len(live.Spec.Template.Spec.Containers) == 0 {
		live.Spec.Template.Spec.Containers = make([]corev1.Container, 1)
	}
	to, from := &live.Spec.Template.Spec.Containers[0], wanted.Spec.Template.Spec.Containers[0]
	to.Name, to.Image, to.Args, to.Env, to.Ports, to.Resources = from.Name, from.Image, from.Args, from.Env, from.Ports, from.Resources
}

func mergeService(live, wanted *corev1.Service) {
	live.Spec.ClusterIP, live.Spec.Selector, live.Spec.Ports = wanted.Spec.ClusterIP, wanted.Spec.Selector, wanted.Spec.Ports
}

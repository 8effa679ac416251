// Command skiffoperator is the benchmark's operator on Skiff.
package main

import (
	"context"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeskiff/skiff/clientset/typed"
	appsv1client "github.com/kubeskiff/skiff/clientset/typed/apps/v1"
	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/hack/bench/operator"
	"github.com/kubeskiff/skiff/hack/bench/work"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/rest"
)

var routeResource = typed.Resource{Group: gatewayv1.GroupName, Version: "v1", Kind: "HTTPRoute", Plural: "httproutes", Namespaced: true}

func main() { operator.Main(run) }

func run(ctx context.Context, job work.Job, life *operator.Life) {
	client := work.Must(rest.NewClient(&rest.Config{
		Host: job.Server.Host, BearerToken: job.Server.Token, TLSClientConfig: rest.TLSClientConfig{CAData: job.Server.CA},
		WrapTransport: life.Count,
	}))
	defer client.Close()
	var (
		routes      = informers.Start(ctx, typed.For[*gatewayv1.HTTPRoute](client, routeResource).Namespace(job.Namespace), informers.Options{})
		deployments = informers.Start(ctx, appsv1client.New(client).Deployments(job.Namespace), informers.Options{})
		services    = informers.Start(ctx, corev1client.New(client).Services(job.Namespace), informers.Options{})
		maps        = informers.Start(ctx, corev1client.New(client).ConfigMaps(job.Namespace), informers.Options{})
	)
	c := controller.New(routes, func(ctx context.Context, route *gatewayv1.HTTPRoute) (done controller.Result, _ error) {
		if _, err := controller.Declare(ctx, deployments, operator.Deployment(route)); err != nil {
			return done, err
		}
		if _, err := controller.Declare(ctx, services, operator.Service(route)); err != nil {
			return done, err
		}
		if _, err := controller.Declare(ctx, maps, work.Child(route)); err != nil {
			return done, err
		}
		if err := controller.Prune(ctx); err != nil {
			return done, err
		}
		life.Reconciled(route.Name)
		return done, nil
	}, controller.Options{Name: "bench", Workers: work.Workers})
	c.Owns(deployments)
	c.Owns(services)
	c.Owns(maps)
	work.Check(c.Run(ctx))
}

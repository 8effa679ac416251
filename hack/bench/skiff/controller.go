package main

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/hack/bench/work"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/rest"
)

func (l library) control(ctx context.Context, namespace string, settled func(name string)) {
	maps := l.core.ConfigMaps(namespace)
	children := informers.Start(ctx, maps, informers.Options{})
	cached := work.Must(children.Lister(ctx))

	reconcile := func(ctx context.Context, route *gatewayv1.HTTPRoute) (controller.Result, error) {
		_, err := cached.Get(route.Name)
		if err == nil {
			settled(route.Name)
		} else if apierrors.IsNotFound(err) {
			child := work.Child(route)
			work.Check(controller.SetOwner(child, route))
			_, err = maps.Create(ctx, child, rest.CreateOptions{})
		}
		return controller.Result{}, err
	}
	c := controller.New(informers.Start(ctx, l.routes(namespace), informers.Options{}), reconcile, controller.Options{Workers: work.Workers})
	c.Owns(children)
	work.Check(c.Run(ctx))
}

package main

import (
	"context"

	appsv1client "github.com/kubeskiff/skiff/clientset/typed/apps/v1"
	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/hack/bench/work"
	"github.com/kubeskiff/skiff/rest"
)

// operating is the contest between two operators that keep three children for each route.
func operating(routes dataset) contest {
	return contest{
		name: "operator, three children each", job: work.Job{Objects: routes.objects}, data: routes, shown: cpu | heap | requests,
		entrant: "operator/skiffoperator", rival: "operator/runtimeoperator", once: true,
		cleanUp: func(ctx context.Context, client *rest.Client, namespace string) {
			deleteChildren(ctx, client, namespace)
			work.Check(corev1client.New(client).Services(namespace).DeleteCollection(ctx, rest.DeleteOptions{}, rest.ListOptions{}))
			work.Check(appsv1client.New(client).Deployments(namespace).DeleteCollection(ctx, rest.DeleteOptions{}, rest.ListOptions{}))
		},
	}
}

package main

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/kubeskiff/skiff/controller"
	webv1 "github.com/kubeskiff/skiff/examples/operator/api/web/v1"
)

// reconcile can be cut short anywhere, and writes nothing that is already so.
func (op *operator) reconcile(ctx context.Context, site *webv1.Site) (done controller.Result, _ error) {
	if site.DeletionTimestamp != nil {
		return done, nil // the children go without our help
	}
	deployment, failure := op.declareChildren(ctx, site)

	if site.Status == nil {
		site.Status = &webv1.SiteStatus{}
	}
	ready := readiness(deployment, failure)
	changed := controller.SetCondition(site, &site.Status.Conditions, ready)
	if err := controller.SaveStatus(ctx, site); err != nil {
		return done, err
	}
	if changed {
		op.events.Event(site, eventTypeFor(failure), ready.Reason, ready.Message)
	}
	return done, failure
}

func (op *operator) declareChildren(ctx context.Context, site *webv1.Site) (*appsv1.Deployment, error) {
	secret, err := controller.Get(ctx, op.secrets, site.Namespace, site.Spec.SecretName)
	if err != nil {
		return nil, err // if it is missing, its creation causes the next reconcile
	}
	deployment, err := controller.Declare(ctx, op.deployments, deploymentFor(site, secret))
	if err != nil {
		return nil, err
	}
	if _, err := controller.Declare(ctx, op.services, serviceFor(site)); err != nil {
		return nil, err
	}
	if replicasOf(site) > 1 {
		if _, err := controller.Declare(ctx, op.budgets, budgetFor(site)); err != nil {
			return nil, err
		}
	}
	if _, err := controller.Declare(ctx, op.directory, entryFor(site, op.home)); err != nil {
		return nil, err
	}
	return deployment, controller.Prune(ctx)
}

package main

import (
	"context"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/controller/record"
	webv1 "github.com/kubeskiff/skiff/examples/operator/api/web/v1"
	"github.com/kubeskiff/skiff/informers"
)

// operator is what a reconcile works with.
type operator struct {
	home       string // the operator's own namespace
	controller *controller.Controller
	events     *record.Recorder

	sites       *informers.Informer[*webv1.Site]
	secrets     *informers.Informer[*metav1.PartialObjectMetadata] // their contents stay out of the process
	deployments *informers.Informer[*appsv1.Deployment]
	services    *informers.Informer[*corev1.Service]
	budgets     *informers.Informer[*policyv1.PodDisruptionBudget]
	directory   *informers.Informer[*corev1.ConfigMap]
}

// newOperator starts the informers. They run on a standby too, which can then take over at once.
func newOperator(ctx context.Context, cs *clientset.Clientset, home string, metrics controller.Metrics) *operator {
	children := informers.Options{LabelSelector: controller.ChildLabel + "=" + name}
	op := &operator{
		home: home, events: record.New(cs.REST(), name),
		sites:       informers.Start(ctx, webv1.New(cs.REST()).Sites(""), informers.Options{}),
		secrets:     informers.StartMetadata(ctx, cs.CoreV1().Secrets(""), informers.Options{DropManagedFields: true}),
		deployments: informers.Start(ctx, cs.AppsV1().Deployments(""), children),
		services:    informers.Start(ctx, cs.CoreV1().Services(""), children),
		budgets:     informers.Start(ctx, cs.PolicyV1().PodDisruptionBudgets(""), children),
		directory:   informers.Start(ctx, cs.CoreV1().ConfigMaps(home), children),
	}
	op.controller = controller.New(op.sites, op.reconcile, controller.Options{Name: name, Workers: 4, Timeout: time.Minute, Metrics: metrics})
	op.controller.Owns(op.deployments)
	op.controller.Owns(op.services)
	op.controller.Owns(op.budgets)
	op.controller.Owns(op.directory)
	return op
}

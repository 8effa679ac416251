package main

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/controller/record"
	webv1 "github.com/kubeskiff/skiff/examples/operator/api/web/v1"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/listers"
)

// monitorResource belongs to the Prometheus operator, which a cluster may not have.
var monitorResource = typed.Resource{Group: "monitoring.coreos.com", Version: "v1", Kind: "ServiceMonitor", Plural: "servicemonitors", Namespaced: true}

type metadataInformer = informers.Informer[*metav1.PartialObjectMetadata]

// operator is what a reconcile works with.
type operator struct {
	cs     *clientset.Clientset
	web    *webv1.Client
	events *record.Recorder
	home   string // the operator's own namespace

	sites *informers.Informer[*webv1.Site]
	// Metadata tells who owns these and when they change, and keeps the contents of
	// Secrets out of the process.
	deployments, services, monitors, secrets *metadataInformer
}

// newOperator starts the informers, which run until ctx ends.
func newOperator(ctx context.Context, cs *clientset.Clientset, home string, namespaces []string) *operator {
	web := webv1.New(cs.REST())
	required := informers.Options{Namespaces: namespaces, DropManagedFields: true}
	optional := required
	optional.Optional = true
	return &operator{
		cs: cs, web: web, events: record.New(cs.REST(), name), home: home,
		sites:       informers.Start(ctx, web.Sites(""), required),
		deployments: informers.StartMetadata(ctx, cs.AppsV1().Deployments(""), required),
		services:    informers.StartMetadata(ctx, cs.CoreV1().Services(""), required),
		secrets:     informers.StartMetadata(ctx, cs.CoreV1().Secrets(""), required),
		monitors:    informers.StartMetadata(ctx, cs.Dynamic().Resource(monitorResource), optional),
	}
}

// controller says which changes cause a Site to be reconciled.
func (op *operator) controller(ctx context.Context, metrics controller.Metrics) (*controller.Controller, error) {
	sites, err := op.sites.Lister(ctx)
	if err != nil {
		return nil, err
	}
	bySecret := listers.NewIndex(sites, func(site *webv1.Site) []string { return []string{site.Spec.SecretName} })

	c := controller.New(op.sites, op.reconcile, controller.Options{
		Workers: 4,
		Filter:  controller.GenerationChanged, // not the status that it writes itself
		Resync:  time.Hour,                    // nothing watches the directory
		Timeout: time.Minute,
		Metrics: metrics,
	})
	c.Owns(op.deployments)
	c.Owns(op.services)
	c.Owns(op.monitors)
	c.Watch(controller.Map(op.secrets, func(secret *metav1.PartialObjectMetadata) []types.NamespacedName {
		return bySecret.Namespace(secret.Namespace).Keys(secret.Name)
	}))
	return c, nil
}

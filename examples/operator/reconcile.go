package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/controller"
	webv1 "github.com/kubeskiff/skiff/examples/operator/api/web/v1"
	"github.com/kubeskiff/skiff/rest"
)

const (
	// directory is a ConfigMap in the operator's namespace with every Site's
	// address. Like a DNS record, an entry is beyond the garbage collector's reach.
	directory = "site-directory"
	finalizer = "web.example.com/directory"
)

// reconcile can be cut short anywhere: each step is safe to repeat, and the
// finalizer is in place before there is anything to clean up.
func (op *operator) reconcile(ctx context.Context, site *webv1.Site) (controller.Result, error) {
	sites := op.web.Sites(site.Namespace)
	if site.DeletionTimestamp != nil {
		if err := op.publish(ctx, site, nil); err != nil && !apierrors.IsNotFound(err) {
			return controller.Result{}, err
		}
		return controller.Result{}, controller.RemoveFinalizer(ctx, sites, site, finalizer)
	}
	site, err := controller.AddFinalizer(ctx, sites, site, finalizer)
	if err != nil {
		return controller.Result{}, err
	}

	ready, err := op.deploy(ctx, site)
	if err != nil {
		ready = notReady("Failed", err.Error())
	}
	if err := op.report(ctx, site, ready); err != nil {
		return controller.Result{}, err
	}
	if apierrors.IsInvalid(err) { // only a change of the Site can help
		err = controller.Terminal(err)
	}
	return controller.Result{}, err
}

// deploy makes what a Site needs, and returns its Ready condition.
func (op *operator) deploy(ctx context.Context, site *webv1.Site) (none metav1.Condition, _ error) {
	secrets, err := op.secrets.Lister(ctx)
	if err != nil {
		return none, err
	}
	secret, err := secrets.Namespace(site.Namespace).Get(site.Spec.SecretName)
	if apierrors.IsNotFound(err) { // no retry: its creation will cause a reconcile
		return notReady("SecretMissing", fmt.Sprintf("Secret %q does not exist", site.Spec.SecretName)), nil
	} else if err != nil {
		return none, err
	}

	deployment, err := apply(ctx, site, op.deployments, op.cs.AppsV1().Deployments(site.Namespace).Apply, deploymentFor(site, secret))
	if err != nil {
		return none, err
	}
	if _, err := apply(ctx, site, op.services, op.cs.CoreV1().Services(site.Namespace).Apply, serviceFor(site)); err != nil {
		return none, err
	}
	if op.monitors.Status().Synced {
		_, err := apply(ctx, site, op.monitors, op.cs.Dynamic().Resource(monitorResource).Namespace(site.Namespace).Apply, monitorFor(site))
		if err != nil && !errors.Is(err, rest.ErrNotServed) { // its CRD can be removed again
			return none, err
		}
	}
	return readiness(site, deployment), op.publish(ctx, site, new(fmt.Sprintf("http://%s.%s.svc", site.Name, site.Namespace)))
}

func readiness(site *webv1.Site, d *appsv1.Deployment) metav1.Condition {
	want, status := replicasOf(site), d.Status
	if status.ObservedGeneration < d.Generation || status.Replicas != want || status.UpdatedReplicas != want || status.AvailableReplicas != want {
		return notReady("RollingOut", "The pods are starting")
	}
	return metav1.Condition{Status: metav1.ConditionTrue, Reason: "Available", Message: "All pods are available"}
}

func notReady(reason, message string) metav1.Condition {
	return metav1.Condition{Status: metav1.ConditionFalse, Reason: reason, Message: message}
}

// publish sets a Site's entry in the directory, or removes it if address is nil.
func (op *operator) publish(ctx context.Context, site *webv1.Site, address *string) error {
	patch, err := json.Marshal(map[string]map[string]*string{"data": {site.Name + "." + site.Namespace: address}})
	if err == nil {
		_, err = op.cs.CoreV1().ConfigMaps(op.home).Patch(ctx, directory, types.MergePatchType, patch, rest.PatchOptions{})
	}
	return err
}

// report stores the Ready condition and records an Event, if it has changed.
func (op *operator) report(ctx context.Context, site *webv1.Site, ready metav1.Condition) error {
	ready.Type, ready.ObservedGeneration = "Ready", site.Generation
	if site.Status == nil {
		site.Status = &webv1.SiteStatus{}
	}
	if !meta.SetStatusCondition(&site.Status.Conditions, ready) {
		return nil
	}
	if _, err := op.web.Sites(site.Namespace).UpdateStatus(ctx, site, rest.UpdateOptions{}); err != nil {
		return err
	}
	eventType := corev1.EventTypeWarning
	if ready.Reason == "Available" || ready.Reason == "RollingOut" {
		eventType = corev1.EventTypeNormal
	}
	op.events.Event(site, eventType, ready.Reason, ready.Message)
	return nil
}

package main

import (
	"context"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/controller"
	webv1 "github.com/kubeskiff/skiff/examples/operator/api/web/v1"
	"github.com/kubeskiff/skiff/rest"
)

const (
	siteLabel     = "web.example.com/site"
	secretVersion = "web.example.com/secret-version"
)

// apply sends a child under its Site's name. It undoes other people's edits to
// the fields that it sets, but leaves alone an object that is not the Site's.
func apply[T typed.Object](ctx context.Context, site *webv1.Site, inf *metadataInformer,
	send func(context.Context, T, rest.ApplyOptions) (T, error), child T,
) (none T, _ error) {
	cached, err := inf.Lister(ctx)
	if err != nil {
		return none, err
	}
	if present, err := cached.Namespace(site.Namespace).Get(site.Name); err == nil && !metav1.IsControlledBy(present, site) {
		return none, fmt.Errorf("%s %q exists and is not this Site's; delete it, or rename the Site", inf.Resource().Kind, site.Name)
	}
	child.SetName(site.Name)
	child.SetLabels(labelsFor(site))
	if err := controller.SetOwner(child, site); err != nil {
		return none, err
	}
	return send(ctx, child, rest.ApplyOptions{FieldManager: name, Force: true})
}

func labelsFor(site *webv1.Site) map[string]string { return map[string]string{siteLabel: site.Name} }

func replicasOf(site *webv1.Site) int32 {
	if site.Spec.Replicas == nil {
		return 1
	}
	return *site.Spec.Replicas
}

func deploymentFor(site *webv1.Site, secret metav1.Object) *appsv1.Deployment {
	return &appsv1.Deployment{Spec: appsv1.DeploymentSpec{
		Replicas: new(replicasOf(site)),
		Selector: &metav1.LabelSelector{MatchLabels: labelsFor(site)},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{
				Labels:      labelsFor(site),
				Annotations: map[string]string{secretVersion: secret.GetResourceVersion()}, // a new one restarts the pods
			},
			Spec: corev1.PodSpec{Containers: []corev1.Container{{
				Name:    "web",
				Image:   site.Spec.Image,
				Ports:   []corev1.ContainerPort{{Name: "http", ContainerPort: 8080}},
				EnvFrom: []corev1.EnvFromSource{{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: corev1.LocalObjectReference{Name: secret.GetName()}}}},
			}}},
		},
	}}
}

func serviceFor(site *webv1.Site) *corev1.Service {
	return &corev1.Service{Spec: corev1.ServiceSpec{
		Selector: labelsFor(site),
		Ports:    []corev1.ServicePort{{Name: "http", Port: 80, TargetPort: intstr.FromString("http")}},
	}}
}

func monitorFor(site *webv1.Site) *unstructured.Unstructured {
	return &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{
		"selector":  map[string]any{"matchLabels": map[string]any{siteLabel: site.Name}},
		"endpoints": []any{map[string]any{"port": "http"}},
	}}}
}

package main

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	webv1 "github.com/kubeskiff/skiff/examples/operator/api/web/v1"
)

const secretVersion = "web.example.com/secret-version"

func labelsFor(site *webv1.Site) map[string]string {
	return map[string]string{"web.example.com/site": site.Name}
}

func metaFor(site *webv1.Site) metav1.ObjectMeta {
	return metav1.ObjectMeta{Name: site.Name, Labels: labelsFor(site)}
}

func replicasOf(site *webv1.Site) int32 {
	if site.Spec.Replicas == nil {
		return 1
	}
	return *site.Spec.Replicas
}

func deploymentFor(site *webv1.Site, secret metav1.Object) *appsv1.Deployment {
	return &appsv1.Deployment{ObjectMeta: metaFor(site), Spec: appsv1.DeploymentSpec{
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
	return &corev1.Service{ObjectMeta: metaFor(site), Spec: corev1.ServiceSpec{
		Selector: labelsFor(site),
		Ports:    []corev1.ServicePort{{Name: "http", Port: 80, TargetPort: intstr.FromString("http")}},
	}}
}

func budgetFor(site *webv1.Site) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{ObjectMeta: metaFor(site), Spec: policyv1.PodDisruptionBudgetSpec{
		Selector:       &metav1.LabelSelector{MatchLabels: labelsFor(site)},
		MaxUnavailable: new(intstr.FromInt32(1)),
	}}
}

// entryFor returns a Site's entry in a directory of all Sites. It lies in the operator's
// namespace, beyond the reach of an owner reference.
func entryFor(site *webv1.Site, home string) *corev1.ConfigMap {
	host := site.Name + "." + site.Namespace
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: host},
		Data:       map[string]string{"url": "http://" + host + ".svc"},
	}
}

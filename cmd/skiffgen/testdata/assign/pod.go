// Package assign compiles only if generated types embed those of k8s.io/api.
package assign

import (
	corev1 "k8s.io/api/core/v1"

	certmanagerv1 "example.com/user/certmanager/v1"
	monitoringv1 "example.com/user/monitoring/v1"
)

func prometheusPod(p monitoringv1.PrometheusSpec) corev1.Pod {
	container := corev1.Container{
		Resources:    *p.Resources,
		VolumeMounts: p.Thanos.VolumeMounts,
		Env: []corev1.EnvVar{
			{ValueFrom: &corev1.EnvVarSource{SecretKeyRef: p.RemoteWrite[0].BasicAuth.Password}},
			{ValueFrom: &corev1.EnvVarSource{ConfigMapKeyRef: p.Web.TLSConfig.Cert.ConfigMap}},
		},
	}
	storage := corev1.VolumeSource{EmptyDir: p.Storage.EmptyDir, Ephemeral: p.Storage.Ephemeral}
	storage.Ephemeral.VolumeClaimTemplate.Spec = p.Storage.VolumeClaimTemplate.Spec
	return corev1.Pod{Spec: corev1.PodSpec{
		Affinity:         p.Affinity,
		Containers:       append(p.Containers, container),
		DNSConfig:        p.DNSConfig,
		ImagePullSecrets: p.ImagePullSecrets,
		InitContainers:   p.InitContainers,
		SecurityContext:  p.SecurityContext,
		Tolerations:      p.Tolerations,
		Volumes:          append(p.Volumes, corev1.Volume{VolumeSource: storage}),
	}}
}

func solverPod(issuer certmanagerv1.Issuer) corev1.Pod {
	s := issuer.Spec.ACME.Solvers[0].HTTP01.Ingress.PodTemplate.Spec
	return corev1.Pod{Spec: corev1.PodSpec{
		Affinity:         s.Affinity,
		Containers:       []corev1.Container{{Resources: *s.Resources}},
		ImagePullSecrets: s.ImagePullSecrets,
		SecurityContext:  s.SecurityContext,
		Tolerations:      s.Tolerations,
	}}
}

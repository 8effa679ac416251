package main

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// readiness returns a Site's Ready condition.
func readiness(d *appsv1.Deployment, failure error) metav1.Condition {
	ready := metav1.Condition{Type: "Ready", Status: metav1.ConditionFalse}
	switch {
	case apierrors.IsNotFound(failure):
		ready.Reason, ready.Message = "Missing", failure.Error()
	case failure != nil:
		ready.Reason, ready.Message = "Failed", failure.Error()
	case !rolledOut(d):
		ready.Reason, ready.Message = "RollingOut", "The pods are starting"
	default:
		ready.Status, ready.Reason, ready.Message = metav1.ConditionTrue, "Available", "All pods are available"
	}
	return ready
}

func rolledOut(d *appsv1.Deployment) bool {
	want, status := *d.Spec.Replicas, d.Status
	return status.ObservedGeneration >= d.Generation && status.Replicas == want && status.UpdatedReplicas == want && status.AvailableReplicas == want
}

func eventTypeFor(failure error) string {
	if failure != nil {
		return corev1.EventTypeWarning
	}
	return corev1.EventTypeNormal
}

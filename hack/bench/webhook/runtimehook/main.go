// Command runtimehook is the benchmark's worker for controller-runtime's
// webhooks, with no logging or metrics.
package main

import (
	"context"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/kubeskiff/skiff/hack/bench/webhook"
)

type defaulter struct{}

func (defaulter) Default(ctx context.Context, pod *corev1.Pod) error {
	return webhook.Default(ctx, pod)
}

func main() {
	log.SetLogger(logr.Discard())
	webhook.Main(admission.WithDefaulter[*corev1.Pod](scheme.Scheme, defaulter{}))
}

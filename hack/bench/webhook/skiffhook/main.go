// Command skiffhook is the benchmark's worker for Skiff's webhooks.
package main

import (
	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/controller/webhook"
	workload "github.com/kubeskiff/skiff/hack/bench/webhook"
)

func main() {
	hooks := webhook.New()
	webhook.Default(hooks, corev1client.PodResource, workload.Default)
	workload.Main(hooks)
}

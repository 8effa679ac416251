package work

import (
	"context"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// Workers is how many reconciles each controller runs at once.
const Workers = 4

// Child returns the config map that a controller keeps for a route, less its owner.
func Child(route *gatewayv1.HTTPRoute) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Namespace: route.Namespace, Name: route.Name, Labels: route.Labels},
		Data:       map[string]string{"host": string(route.Spec.Hostnames[0])},
	}
}

// Converge measures a controller from its start until each route has been
// reconciled with its child in the cache, which it reports by calling settled.
func Converge(ctx context.Context, job Job, run func(settled func(name string))) []Measure {
	var mu sync.Mutex
	names, done := make(map[string]bool, job.Objects), make(chan struct{})
	return []Measure{NewMeter().Time("", job.Objects, func() {
		go run(func(name string) {
			mu.Lock()
			defer mu.Unlock()
			if !names[name] {
				names[name] = true
				if len(names) == job.Objects {
					close(done)
				}
			}
		})
		select {
		case <-done:
		case <-ctx.Done():
			Check(ctx.Err())
		}
	})}
}

// Package operator is what the benchmark's two operators share: the children that
// they keep for each route, and how they are measured.
package operator

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeskiff/skiff/hack/bench/work"
)

func metaFor(route *gatewayv1.HTTPRoute) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: route.Namespace, Name: route.Name, Labels: map[string]string{"route": route.Name}}
}

// Deployment returns a route's first child, less its owner. Its second is a Service,
// and its third a work.Child.
func Deployment(route *gatewayv1.HTTPRoute) *appsv1.Deployment {
	meta := metaFor(route)
	return &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(2)),
		Selector: &metav1.LabelSelector{MatchLabels: meta.Labels},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: meta.Labels},
			Spec: corev1.PodSpec{Containers: []corev1.Container{{
				Name: "proxy", Image: "proxy:1.4", Args: []string{"--host", string(route.Spec.Hostnames[0])},
				Env:       []corev1.EnvVar{{Name: "ROUTE", Value: route.Name}, {Name: "LOG_LEVEL", Value: "info"}},
				Ports:     []corev1.ContainerPort{{Name: "http", ContainerPort: 8080, Protocol: corev1.ProtocolTCP}},
				Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{"cpu": resource.MustParse("100m"), "memory": resource.MustParse("64Mi")}},
			}}},
		},
	}}
}

// Service is headless, so that the server's range of addresses sets no limit.
func Service(route *gatewayv1.HTTPRoute) *corev1.Service {
	meta := metaFor(route)
	return &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{
		ClusterIP: corev1.ClusterIPNone, Selector: meta.Labels,
		Ports: []corev1.ServicePort{{Name: "http", Port: 80, TargetPort: intstr.FromString("http"), Protocol: corev1.ProtocolTCP}},
	}}
}

// Life is one run of an operator, from its start to its steady state.
type Life struct {
	requests, writes, reconciles atomic.Int64

	mu   sync.Mutex
	done map[string]bool
}

// Count wraps the operator's transport.
func (l *Life) Count(next http.RoundTripper) http.RoundTripper { return counting{l, next} }

type counting struct {
	life *Life
	next http.RoundTripper
}

func (c counting) RoundTrip(r *http.Request) (*http.Response, error) {
	c.life.requests.Add(1)
	resp, err := c.next.RoundTrip(r)
	if err == nil && r.Method != http.MethodGet && resp.StatusCode < http.StatusMultipleChoices {
		c.life.writes.Add(1)
	}
	return resp, err
}

// Reconciled notes a reconcile that has succeeded.
func (l *Life) Reconciled(name string) {
	l.reconciles.Add(1)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.done[name] = true
}

// waitSteady returns once every route has been reconciled, and nothing has for a while.
func (l *Life) waitSteady(ctx context.Context, routes int) {
	for last := int64(-1); ; time.Sleep(2 * time.Second) {
		work.Check(ctx.Err())
		l.mu.Lock()
		done := len(l.done)
		l.mu.Unlock()
		now := l.reconciles.Load()
		if done == routes && now == last {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.done = map[string]bool{} // it is no part of the operator's heap
			return
		}
		last = now
	}
}

// Main measures an operator from nothing, and again after a restart. Run returns when its
// context ends. Each operator must make every child once, and write nothing else.
func Main(run func(context.Context, work.Job, *Life)) {
	work.Main(func(ctx context.Context, job work.Job) []work.Measure {
		meter := work.NewMeter()
		live := func(name string, writes int) work.Measure {
			ctx, stop := context.WithCancel(ctx)
			life := &Life{done: make(map[string]bool, job.Objects)}
			var running sync.WaitGroup
			measure := meter.Time(name, job.Objects, func() {
				running.Go(func() { run(ctx, job, life) })
				life.waitSteady(ctx, job.Objects)
			})
			measure.Requests = life.requests.Load()
			stop()
			running.Wait()
			work.Expect("writes", int(life.writes.Load()), writes)
			return measure
		}
		return []work.Measure{live("from nothing", 3*job.Objects), live("restart", 0)}
	})
}

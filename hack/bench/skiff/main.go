// Command skiff is the benchmark's worker for Skiff, on default settings.
package main

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/kubeskiff/skiff/clientset/typed"
	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/hack/bench/work"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/listers"
	"github.com/kubeskiff/skiff/rest"
)

func main() {
	work.Main(func(ctx context.Context, job work.Job) []work.Measure {
		client := work.Must(rest.NewClient(&rest.Config{
			Host: job.Server.Address(), BearerToken: job.Server.Token, Dial: job.Server.Dial, Proxy: work.NoProxy,
			TLSClientConfig: rest.TLSClientConfig{CAData: job.Server.CA, ServerName: job.Server.Name()},
		}))
		lib := library{client, corev1client.New(client)}
		if job.Workload == "controller" {
			return work.Converge(ctx, job, func(settled func(string)) { lib.control(ctx, job.Namespace, settled) })
		}
		return work.Run(ctx, lib, job)
	})
}

type library struct {
	rest *rest.Client
	core *corev1client.Client
}

func (l library) routes(namespace string) typed.Client[*gatewayv1.HTTPRoute] {
	return typed.For[*gatewayv1.HTTPRoute](l.rest, typed.Resource{
		Group: gatewayv1.GroupName, Version: "v1", Kind: "HTTPRoute", Plural: "httproutes", Namespaced: true,
	}).Namespace(namespace)
}

func (l library) unstructuredPods(namespace string) typed.Client[*unstructured.Unstructured] {
	return typed.For[*unstructured.Unstructured](l.rest, corev1client.PodResource).Namespace(namespace)
}

func (l library) Inform(ctx context.Context, spec work.Informer, seen func()) work.Cache {
	opts := informers.Options{LabelSelector: spec.Selector, DropManagedFields: spec.Strip}
	switch spec.Kind {
	case work.Nodes:
		return cacheOf(ctx, informers.Start(ctx, l.core.Nodes(), opts), spec, seen)
	case work.Secrets:
		return cacheOf(ctx, informers.Start(ctx, l.core.Secrets(spec.Namespace), opts), spec, seen)
	case work.ConfigMaps:
		return cacheOf(ctx, informers.Start(ctx, l.core.ConfigMaps(spec.Namespace), opts), spec, seen)
	case work.Routes:
		return cacheOf(ctx, informers.Start(ctx, l.routes(spec.Namespace), opts), spec, seen)
	case work.UnstructuredPods:
		return cacheOf(ctx, informers.Start(ctx, l.unstructuredPods(spec.Namespace), opts), spec, seen)
	case work.PodMetadata:
		return cacheOf(ctx, informers.StartMetadata(ctx, l.core.Pods(spec.Namespace), opts), spec, seen)
	}
	inf := informers.Start(ctx, l.core.Pods(spec.Namespace), opts)
	c := cacheOf(ctx, inf, spec, seen)
	c.pods = work.Must(inf.Lister(ctx))
	if spec.Indexed {
		c.byNode = listers.NewIndex(c.pods, func(p *corev1.Pod) []string { return []string{p.Spec.NodeName} })
	}
	return c
}

func cacheOf[T typed.Object](ctx context.Context, inf *informers.Informer[T], spec work.Informer, seen func()) *cache {
	lister := subscribe(ctx, inf, spec, seen)
	return &cache{size: lister.Len, scan: func() int { return len(lister.View().List(labels.Everything())) }, status: inf.Status}
}

func subscribe[T typed.Object](ctx context.Context, inf *informers.Informer[T], spec work.Informer, seen func()) listers.Lister[T] {
	var handlers []*informers.Registration
	for range spec.Handlers {
		handlers = append(handlers, inf.AddHandler(ctx, informers.Handler[T]{OnAdd: func(T) { seen() }, OnUpdate: func(_, _ T) { seen() }}))
	}
	for range spec.ViewHandlers {
		handlers = append(handlers, inf.AddHandler(ctx, informers.Handler[T]{OnEvent: func(e informers.Event[T]) { e.OldView(); e.View(); seen() }}))
	}
	for range spec.KeyHandlers {
		handlers = append(handlers, inf.AddHandler(ctx, informers.Handler[T]{OnEvent: func(informers.Event[T]) { seen() }}))
	}
	for _, handler := range handlers {
		work.Check(handler.WaitSynced(ctx))
	}
	return work.Must(inf.Lister(ctx))
}

type cache struct {
	size, scan func() int
	status     func() informers.Status
	pods       listers.Lister[*corev1.Pod]
	byNode     listers.Index[*corev1.Pod, string]
}

func (c *cache) Len() int { return c.size() }

func (c *cache) Scan() int { return c.scan() }

func (c *cache) Rest() {
	for c.status().ViewBytes > 0 {
		time.Sleep(time.Second)
	}
}

func (c *cache) lister(own bool) listers.Lister[*corev1.Pod] {
	if own {
		return c.pods
	}
	return c.pods.View()
}

func (c *cache) Get(namespace, name string, own bool) *corev1.Pod {
	pod, _ := c.lister(own).Namespace(namespace).Get(name)
	return pod
}

func (c *cache) Select(selector labels.Selector, own bool) []*corev1.Pod {
	return c.lister(own).List(selector)
}

func (c *cache) OnNode(node string, own bool) []*corev1.Pod {
	if own {
		return c.byNode.List(node)
	}
	return c.byNode.View().List(node)
}

func (l library) List(ctx context.Context, kind work.Kind, namespace string) int {
	switch kind {
	case work.Routes:
		return len(work.Must(l.routes(namespace).List(ctx, rest.ListOptions{})).Items)
	case work.UnstructuredPods:
		return len(work.Must(l.unstructuredPods(namespace).List(ctx, rest.ListOptions{})).Items)
	case work.PodMetadata:
		metadata := typed.For[*metav1.PartialObjectMetadata](l.rest, corev1client.PodResource).Namespace(namespace)
		return len(work.Must(metadata.List(ctx, rest.ListOptions{})).Items)
	}
	return len(work.Must(l.core.Pods(namespace).List(ctx, rest.ListOptions{})).Items)
}

func (l library) Iterate(ctx context.Context, namespace string) (n int) {
	for _, err := range l.core.Pods(namespace).All(ctx, rest.ListOptions{}) {
		work.Check(err)
		n++
	}
	return n
}

func (l library) Watch(ctx context.Context, namespace, version string) func(int) {
	w := work.Must(l.core.Pods(namespace).Watch(ctx, rest.ListOptions{ResourceVersion: version}))
	return func(n int) {
		for _, err := range w.Events() {
			work.Check(err)
			n--
			if n == 0 {
				return
			}
		}
	}
}

func (l library) Pods(namespace string) work.Calls { return calls{l.core.Pods(namespace)} }

type calls struct{ pods corev1client.PodClient }

func (c calls) Get(ctx context.Context, name string) *corev1.Pod {
	return work.Must(c.pods.Get(ctx, name, rest.GetOptions{}))
}

func (c calls) Create(ctx context.Context, pod *corev1.Pod) *corev1.Pod {
	return work.Must(c.pods.Create(ctx, pod, rest.CreateOptions{}))
}

func (c calls) Update(ctx context.Context, pod *corev1.Pod) {
	work.Must(c.pods.Update(ctx, pod, rest.UpdateOptions{}))
}

func (c calls) Patch(ctx context.Context, name string, patch []byte) {
	work.Must(c.pods.Patch(ctx, name, types.MergePatchType, patch, rest.PatchOptions{}))
}

func (c calls) Applier(pod *corev1.Pod) func(context.Context) {
	return func(ctx context.Context) { work.Must(c.pods.Apply(ctx, pod, rest.ApplyOptions{FieldManager: "bench"})) }
}

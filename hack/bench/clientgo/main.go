// Command clientgo is the benchmark's worker for client-go, on its best
// settings: protobuf, no rate limit and no compression. At a remote name it is
// on its defaults.
package main

import (
	"context"
	"encoding/json"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	corev1apply "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	corev1listers "k8s.io/client-go/listers/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/pager"
	gateway "sigs.k8s.io/gateway-api/pkg/client/clientset/versioned"
	gatewayinformers "sigs.k8s.io/gateway-api/pkg/client/informers/externalversions/apis/v1"
	gatewaylisters "sigs.k8s.io/gateway-api/pkg/client/listers/apis/v1"

	"github.com/kubeskiff/skiff/hack/bench/work"
)

func main() {
	work.Main(func(ctx context.Context, job work.Job) []work.Measure {
		config := &rest.Config{
			Host: job.Server.Address(), BearerToken: job.Server.Token, Dial: job.Server.Dial, Proxy: work.NoProxy,
			TLSClientConfig: rest.TLSClientConfig{CAData: job.Server.CA, ServerName: job.Server.Name()},
		}
		if !job.Server.Remote {
			config.QPS, config.DisableCompression = -1, true
		}
		lib := library{dynamic: dynamic.NewForConfigOrDie(config), metadata: metadata.NewForConfigOrDie(config), gateway: gateway.NewForConfigOrDie(config)}
		if !job.Server.Remote {
			config.ContentType = runtime.ContentTypeProtobuf
		}
		lib.typed = kubernetes.NewForConfigOrDie(config)
		return work.Run(ctx, lib, job)
	})
}

type library struct {
	typed    kubernetes.Interface
	dynamic  dynamic.Interface
	metadata metadata.Interface
	gateway  gateway.Interface
}

var podResource = corev1.SchemeGroupVersion.WithResource("pods")

func (l library) informer(spec work.Informer) cache.SharedIndexInformer {
	byNamespace := cache.Indexers{cache.NamespaceIndex: cache.MetaNamespaceIndexFunc}
	switch spec.Kind {
	case work.Routes:
		return gatewayinformers.NewHTTPRouteInformer(l.gateway, spec.Namespace, 0, byNamespace)
	case work.UnstructuredPods:
		return dynamicinformer.NewFilteredDynamicInformer(l.dynamic, podResource, spec.Namespace, 0, byNamespace, nil).Informer()
	case work.PodMetadata:
		return metadatainformer.NewFilteredMetadataInformer(l.metadata, podResource, spec.Namespace, 0, byNamespace, nil).Informer()
	}
	factory := informers.NewSharedInformerFactoryWithOptions(l.typed, 0, informers.WithNamespace(spec.Namespace),
		informers.WithTweakListOptions(func(o *metav1.ListOptions) { o.LabelSelector = spec.Selector }))
	return work.Must(factory.ForResource(corev1.SchemeGroupVersion.WithResource(string(spec.Kind)))).Informer()
}

func (l library) Inform(ctx context.Context, spec work.Informer, seen func()) work.Cache {
	inf := l.informer(spec)
	if spec.Strip {
		work.Check(inf.SetTransform(func(obj any) (any, error) {
			obj.(metav1.Object).SetManagedFields(nil)
			return obj, nil
		}))
	}
	if spec.Indexed {
		work.Check(inf.AddIndexers(cache.Indexers{"node": func(obj any) ([]string, error) {
			return []string{obj.(*corev1.Pod).Spec.NodeName}, nil
		}}))
	}
	synced := []cache.DoneChecker{inf.HasSyncedChecker()}
	for range spec.Subscribers() {
		handler := cache.ResourceEventHandlerFuncs{AddFunc: func(any) { seen() }, UpdateFunc: func(_, _ any) { seen() }}
		synced = append(synced, work.Must(inf.AddEventHandler(handler)).HasSyncedChecker())
	}
	go inf.RunWithContext(ctx)
	if !cache.WaitFor(ctx, "", synced...) {
		log.Fatal("the cache did not sync")
	}
	return &reader{spec.Kind, inf.GetIndexer(), corev1listers.NewPodLister(inf.GetIndexer())}
}

type reader struct {
	kind    work.Kind
	indexer cache.Indexer
	pods    corev1listers.PodLister
}

func (r *reader) Len() int { return len(r.indexer.ListKeys()) }

func (r *reader) Scan() int {
	switch r.kind {
	case work.Routes:
		return len(work.Must(gatewaylisters.NewHTTPRouteLister(r.indexer).List(labels.Everything())))
	case work.Secrets:
		return len(work.Must(corev1listers.NewSecretLister(r.indexer).List(labels.Everything())))
	default:
		return len(work.Must(r.pods.List(labels.Everything())))
	}
}

func (r *reader) Rest() {}

func (r *reader) Get(namespace, name string, own bool) *corev1.Pod {
	pod, _ := r.pods.Pods(namespace).Get(name)
	if own {
		return pod.DeepCopy()
	}
	return pod
}

func (r *reader) Select(selector labels.Selector, own bool) []*corev1.Pod {
	return copyIf(own, work.Must(r.pods.List(selector)))
}

func (r *reader) OnNode(node string, own bool) []*corev1.Pod {
	objects := work.Must(r.indexer.ByIndex("node", node))
	pods := make([]*corev1.Pod, len(objects))
	for i, obj := range objects {
		pods[i] = obj.(*corev1.Pod)
	}
	return copyIf(own, pods)
}

func copyIf(own bool, pods []*corev1.Pod) []*corev1.Pod {
	for i := 0; own && i < len(pods); i++ {
		pods[i] = pods[i].DeepCopy()
	}
	return pods
}

func (l library) List(ctx context.Context, kind work.Kind, namespace string) int {
	switch kind {
	case work.Routes:
		return len(work.Must(l.gateway.GatewayV1().HTTPRoutes(namespace).List(ctx, metav1.ListOptions{})).Items)
	case work.UnstructuredPods:
		return len(work.Must(l.dynamic.Resource(podResource).Namespace(namespace).List(ctx, metav1.ListOptions{})).Items)
	case work.PodMetadata:
		return len(work.Must(l.metadata.Resource(podResource).Namespace(namespace).List(ctx, metav1.ListOptions{})).Items)
	}
	return len(work.Must(l.typed.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})).Items)
}

func (l library) Iterate(ctx context.Context, namespace string) (n int) {
	pages := pager.New(func(ctx context.Context, opts metav1.ListOptions) (runtime.Object, error) {
		return l.typed.CoreV1().Pods(namespace).List(ctx, opts)
	})
	work.Check(pages.EachListItem(ctx, metav1.ListOptions{}, func(runtime.Object) error {
		n++
		return nil
	}))
	return n
}

func (l library) Watch(ctx context.Context, namespace, version string) func(int) {
	w := work.Must(l.typed.CoreV1().Pods(namespace).Watch(ctx, metav1.ListOptions{ResourceVersion: version}))
	return func(n int) {
		for range n {
			if event := <-w.ResultChan(); event.Type != watch.Modified {
				log.Fatalf("the watch gave %v", event)
			}
		}
	}
}

func (l library) Pods(namespace string) work.Calls { return calls{l.typed.CoreV1().Pods(namespace)} }

type calls struct{ pods corev1client.PodInterface }

func (c calls) Get(ctx context.Context, name string) *corev1.Pod {
	return work.Must(c.pods.Get(ctx, name, metav1.GetOptions{}))
}

func (c calls) Create(ctx context.Context, pod *corev1.Pod) *corev1.Pod {
	return work.Must(c.pods.Create(ctx, pod, metav1.CreateOptions{}))
}

func (c calls) Update(ctx context.Context, pod *corev1.Pod) {
	work.Must(c.pods.Update(ctx, pod, metav1.UpdateOptions{}))
}

func (c calls) Patch(ctx context.Context, name string, patch []byte) {
	work.Must(c.pods.Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{}))
}

func (c calls) Applier(pod *corev1.Pod) func(context.Context) {
	wanted := corev1apply.Pod(pod.Name, pod.Namespace)
	work.Check(json.Unmarshal(work.Must(json.Marshal(pod)), wanted))
	return func(ctx context.Context) {
		work.Must(c.pods.Apply(ctx, wanted, metav1.ApplyOptions{FieldManager: "bench"}))
	}
}

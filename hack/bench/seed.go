package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/hack/bench/work"
	"github.com/kubeskiff/skiff/internal/testing/samples"
	"github.com/kubeskiff/skiff/rest"
)

// A dataset is a namespace full of one kind of object, made through the API.
type dataset struct {
	namespace string
	objects   int
	prepare   func(ctx context.Context, client *rest.Client)
	create    func(ctx context.Context, client *rest.Client, namespace string, i int)
}

// seed fills the dataset's namespace, unless an earlier run has.
func (d dataset) seed(ctx context.Context, client *rest.Client) {
	const mark = "objects"
	namespaces, size := corev1client.New(client).Namespaces(), fmt.Sprint(d.objects)
	if ns, err := namespaces.Get(ctx, d.namespace, rest.GetOptions{}); err == nil && ns.Labels[mark] == size {
		return
	}
	ns := work.Must(namespaces.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: d.namespace}}, rest.CreateOptions{}))
	if d.prepare != nil {
		d.prepare(ctx, client)
	}
	var (
		writers sync.WaitGroup
		taken   atomic.Int64
	)
	for range 8 {
		writers.Go(func() {
			for i := int(taken.Add(1)); i <= d.objects; i = int(taken.Add(1)) {
				d.create(ctx, client, d.namespace, i-1)
				if i%2000 == 0 || i == d.objects {
					log.Printf("seeding %s: %d of %d", d.namespace, i, d.objects)
				}
			}
		})
	}
	writers.Wait()
	ns.Labels[mark] = size
	work.Must(namespaces.Update(ctx, ns, rest.UpdateOptions{}))
}

// createPods writes as a controller and then a kubelet would, so that the
// server makes the managedFields.
func createPods(replicas int) func(context.Context, *rest.Client, string, int) {
	return func(ctx context.Context, client *rest.Client, namespace string, i int) {
		pods, wanted := corev1client.New(client).Pods(namespace), samples.Pod(i, i/replicas)
		pod := work.Must(pods.Create(ctx, wanted, rest.CreateOptions{FieldManager: "kube-controller-manager"}))
		if replicas > 1 {
			disownTokenVolume(pod.ManagedFields[0].FieldsV1)
			pod = work.Must(pods.Update(ctx, pod, rest.UpdateOptions{}))
		}
		pod.Status = wanted.Status
		work.Must(pods.UpdateStatus(ctx, pod, rest.UpdateOptions{FieldManager: "kubelet"}))
	}
}

// disownTokenVolume makes managedFields what they are in a real cluster. There,
// admission adds the token volume later, so its random name is not in them.
func disownTokenVolume(fields *metav1.FieldsV1) {
	type object = map[string]any
	var set object
	work.Check(json.Unmarshal(work.Must(fields.MarshalJSON()), &set))
	spec := set["f:spec"].(object)
	delete(spec, "f:volumes")
	for _, container := range spec["f:containers"].(object) {
		delete(container.(object), "f:volumeMounts")
	}
	work.Check(fields.UnmarshalJSON(work.Must(json.Marshal(set))))
}

func createNode(ctx context.Context, client *rest.Client, _ string, i int) {
	work.Must(corev1client.New(client).Nodes().Create(ctx, samples.Node(i), rest.CreateOptions{FieldManager: "kubelet"}))
}

func createSecret(ctx context.Context, client *rest.Client, namespace string, i int) {
	work.Must(corev1client.New(client).Secrets(namespace).Create(ctx, samples.Secret(i), rest.CreateOptions{}))
}

// createConfigMaps labels them in groups of five.
func createConfigMaps(size int) func(context.Context, *rest.Client, string, int) {
	return func(ctx context.Context, client *rest.Client, namespace string, i int) {
		cm := samples.ConfigMap(i, size)
		cm.Labels["group"] = fmt.Sprint(i / 5)
		work.Must(corev1client.New(client).ConfigMaps(namespace).Create(ctx, cm, rest.CreateOptions{}))
	}
}

func installRoutes(ctx context.Context, client *rest.Client) {
	dir := work.Must(exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/gateway-api").Output())
	manifest := work.Must(os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "config/crd/standard/gateway.networking.k8s.io_httproutes.yaml")))
	crds := typed.For[*unstructured.Unstructured](client, typed.Resource{
		Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition", Plural: "customresourcedefinitions",
	})
	const name = "httproutes.gateway.networking.k8s.io"
	work.Must(crds.Patch(ctx, name, types.ApplyPatchType, manifest, rest.PatchOptions{FieldManager: "bench"}))
	work.Must(crds.WaitFor(ctx, name, func(crd *unstructured.Unstructured) (bool, error) {
		return strings.Contains(fmt.Sprint(crd.Object["status"]), "status:True type:Established"), nil
	}))
}

func createRoute(ctx context.Context, client *rest.Client, namespace string, i int) {
	routes := typed.For[*unstructured.Unstructured](client, typed.Resource{
		Group: "gateway.networking.k8s.io", Version: "v1", Kind: "HTTPRoute", Plural: "httproutes", Namespaced: true,
	}).Namespace(namespace)
	wanted := samples.HTTPRoute(i)
	route := work.Must(routes.Create(ctx, wanted, rest.CreateOptions{}))
	route.Object["status"] = wanted.Object["status"]
	work.Must(routes.UpdateStatus(ctx, route, rest.UpdateOptions{FieldManager: "gateway-controller"}))
}

package kubecontrollers

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kubeskiff/skiff/internal/testing/samples"
)

const replicas, podsPerNode = 50, 100

// seed fills the default namespace up from one number of pods to another. Each
// workload is a Deployment with its ReplicaSet and Service. The pods go straight
// into etcd, which is far faster than the API.
func seed(b *testing.B, client kubernetes.Interface, etcd string, from, to int) {
	const namespace = metav1.NamespaceDefault
	ctx, create := b.Context(), metav1.CreateOptions{}
	for first := from; first < to; first += replicas {
		workload, node := first/replicas, samples.Node(first/podsPerNode)
		if first%podsPerNode == 0 {
			_, err := client.CoreV1().Nodes().Create(ctx, node, create)
			require.NoError(b, err)
		}
		model := samples.Pod(first, workload)
		model.Spec.NodeName = ""
		selector := map[string]string{"app": model.Labels["app"], "team": model.Labels["team"], "app.kubernetes.io/version": model.Labels["app.kubernetes.io/version"]}
		meta := metav1.ObjectMeta{Name: model.OwnerReferences[0].Name, Labels: selector}

		d, err := client.AppsV1().Deployments(namespace).Create(ctx, &appsv1.Deployment{ObjectMeta: meta, Spec: appsv1.DeploymentSpec{
			Replicas: new(int32(replicas)), Selector: &metav1.LabelSelector{MatchLabels: selector},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: selector}, Spec: model.Spec},
		}}, create)
		require.NoError(b, err)
		_, err = client.CoreV1().Services(namespace).Create(ctx, &corev1.Service{ObjectMeta: meta, Spec: corev1.ServiceSpec{
			Selector: selector, ClusterIP: corev1.ClusterIPNone, Ports: []corev1.ServicePort{{Port: 80}},
		}}, create)
		require.NoError(b, err)

		meta.Labels, d.Spec.Template.Labels = maps.Clone(model.Labels), model.Labels
		meta.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(d, appsv1.SchemeGroupVersion.WithKind("Deployment"))}
		set, err := client.AppsV1().ReplicaSets(namespace).Create(ctx, &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{
			Replicas: d.Spec.Replicas, Selector: &metav1.LabelSelector{MatchLabels: model.Labels}, Template: d.Spec.Template,
		}}, create)
		require.NoError(b, err)

		var pods []*corev1.Pod
		for i := first; i < first+replicas; i++ {
			pod := samples.StoredPod(namespace, i, workload)
			pod.OwnerReferences[0].UID, pod.Spec.NodeName = set.UID, node.Name
			pods = append(pods, pod)
			// Admission adds the token volume after managedFields are worked out, so
			// its random name does not tell the replicas' entries apart.
			pod.ManagedFields[0].FieldsV1 = pods[0].ManagedFields[0].FieldsV1
		}
		store(b, etcd, pods)
	}
	require.EventuallyWithT(b, func(t *assert.CollectT) {
		_, err := client.CoreV1().Pods("none").List(ctx, metav1.ListOptions{}) // a consistent read
		require.NoError(t, err)
	}, patience, time.Second)
}

func store(b *testing.B, etcd string, pods []*corev1.Pod) {
	type put struct {
		Key   []byte `json:"key"`
		Value []byte `json:"value"`
	}
	var puts []map[string]put
	for _, pod := range pods {
		pod.APIVersion, pod.Kind, pod.ResourceVersion = "v1", "Pod", ""
		var value bytes.Buffer
		require.NoError(b, protobuf.NewSerializer(scheme.Scheme, scheme.Scheme).Encode(pod, &value))
		puts = append(puts, map[string]put{"requestPut": {fmt.Appendf(nil, "/registry/pods/%s/%s", pod.Namespace, pod.Name), value.Bytes()}})
	}
	body, err := json.Marshal(map[string]any{"success": puts})
	require.NoError(b, err)
	resp, err := http.Post(etcd+"/v3/kv/txn", "application/json", bytes.NewReader(body))
	require.NoError(b, err)
	defer resp.Body.Close()
	reply, _ := io.ReadAll(resp.Body)
	require.Equal(b, http.StatusOK, resp.StatusCode, "%s", reply)
}

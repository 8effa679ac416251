package apply

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/clientset/dynamic"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestAStructAppliesAsAnApplyConfigurationDoes(t *testing.T) {
	cfg, err := clientcmd.BuildConfigFromFlags("", clustertest.Cluster(t).Kubeconfig())
	require.NoError(t, err)
	cfg.QPS = -1
	ours, theirs := clientset.New(clustertest.Client(t)), kubernetes.NewForConfigOrDie(cfg)
	a, b := clustertest.Namespace(t), clustertest.Namespace(t)
	checks := map[string]check{
		"ConfigMap":               both(ours.CoreV1().ConfigMaps(a).Apply, theirs.CoreV1().ConfigMaps(b).Apply),
		"Secret":                  both(ours.CoreV1().Secrets(a).Apply, theirs.CoreV1().Secrets(b).Apply),
		"ServiceAccount":          both(ours.CoreV1().ServiceAccounts(a).Apply, theirs.CoreV1().ServiceAccounts(b).Apply),
		"Service":                 both(ours.CoreV1().Services(a).Apply, theirs.CoreV1().Services(b).Apply),
		"Pod":                     both(ours.CoreV1().Pods(a).Apply, theirs.CoreV1().Pods(b).Apply),
		"PersistentVolumeClaim":   both(ours.CoreV1().PersistentVolumeClaims(a).Apply, theirs.CoreV1().PersistentVolumeClaims(b).Apply),
		"ResourceQuota":           both(ours.CoreV1().ResourceQuotas(a).Apply, theirs.CoreV1().ResourceQuotas(b).Apply),
		"LimitRange":              both(ours.CoreV1().LimitRanges(a).Apply, theirs.CoreV1().LimitRanges(b).Apply),
		"Deployment":              both(ours.AppsV1().Deployments(a).Apply, theirs.AppsV1().Deployments(b).Apply),
		"StatefulSet":             both(ours.AppsV1().StatefulSets(a).Apply, theirs.AppsV1().StatefulSets(b).Apply),
		"DaemonSet":               both(ours.AppsV1().DaemonSets(a).Apply, theirs.AppsV1().DaemonSets(b).Apply),
		"Job":                     both(ours.BatchV1().Jobs(a).Apply, theirs.BatchV1().Jobs(b).Apply),
		"CronJob":                 both(ours.BatchV1().CronJobs(a).Apply, theirs.BatchV1().CronJobs(b).Apply),
		"HorizontalPodAutoscaler": both(ours.AutoscalingV2().HorizontalPodAutoscalers(a).Apply, theirs.AutoscalingV2().HorizontalPodAutoscalers(b).Apply),
		"PodDisruptionBudget":     both(ours.PolicyV1().PodDisruptionBudgets(a).Apply, theirs.PolicyV1().PodDisruptionBudgets(b).Apply),
		"Ingress":                 both(ours.NetworkingV1().Ingresses(a).Apply, theirs.NetworkingV1().Ingresses(b).Apply),
		"NetworkPolicy":           both(ours.NetworkingV1().NetworkPolicies(a).Apply, theirs.NetworkingV1().NetworkPolicies(b).Apply),
		"Role":                    both(ours.RbacV1().Roles(a).Apply, theirs.RbacV1().Roles(b).Apply),
		"RoleBinding":             both(ours.RbacV1().RoleBindings(a).Apply, theirs.RbacV1().RoleBindings(b).Apply),
		"Lease":                   both(ours.CoordinationV1().Leases(a).Apply, theirs.CoordinationV1().Leases(b).Apply),
	}
	manifests, err := dynamic.ReadPath("testdata/kinds.yaml")
	require.NoError(t, err)
	require.Len(t, manifests, len(checks))
	for _, m := range manifests {
		data, err := m.Object.MarshalJSON()
		require.NoError(t, err)
		t.Run(m.Object.GetKind(), func(t *testing.T) { checks[m.Object.GetKind()](t, data) })
	}
}

type check func(t *testing.T, manifest []byte)

// both fills an ordinary struct T and an apply configuration C from the same
// manifest, and compares what the server makes of them.
func both[T, C any](
	ours func(context.Context, *T, rest.ApplyOptions) (*T, error),
	theirs func(context.Context, *C, metav1.ApplyOptions) (*T, error),
) check {
	return func(t *testing.T, manifest []byte) {
		obj, configuration := new(T), new(C)
		require.NoError(t, json.Unmarshal(manifest, obj))
		require.NoError(t, json.Unmarshal(manifest, configuration))

		want, err := theirs(t.Context(), configuration, metav1.ApplyOptions{FieldManager: manager})
		require.NoError(t, err)
		got, err := ours(t.Context(), obj, rest.ApplyOptions{FieldManager: manager})
		require.NoError(t, err)
		require.Empty(t, cmp.Diff(essence(t, want), essence(t, got)))

		again, err := ours(t.Context(), obj, rest.ApplyOptions{FieldManager: manager})
		require.NoError(t, err)
		theirsAgain, err := theirs(t.Context(), configuration, metav1.ApplyOptions{FieldManager: manager})
		require.NoError(t, err)
		if cmp.Equal(want, theirsAgain) {
			require.Empty(t, cmp.Diff(got, again))
			return
		}
		// Whoever asks, the server stores a new claim once more, with the same content.
		require.IsType(t, &corev1.PersistentVolumeClaim{}, got)
		require.Empty(t, cmp.Diff(essence(t, got), essence(t, again)))
	}
}

const manager = "compare"

// essence is an object with its managedFields, but without what says where and
// when it was stored.
func essence(t testing.TB, obj any) map[string]any {
	members, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	require.NoError(t, err)
	delete(members, "apiVersion") // client-go drops these two
	delete(members, "kind")
	metadata := members["metadata"].(map[string]any)
	for _, name := range []string{"namespace", "uid", "resourceVersion", "creationTimestamp"} {
		delete(metadata, name)
	}
	require.NotEmpty(t, metadata["managedFields"])
	for _, entry := range metadata["managedFields"].([]any) {
		delete(entry.(map[string]any), "time")
	}
	return members
}

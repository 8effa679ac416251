package clientset_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestSubresourcesTakeEffect(t *testing.T) {
	ctx, cs, namespace := t.Context(), clientset.New(clustertest.Client(t)), clustertest.Namespace(t)
	meta, pods := metav1.ObjectMeta{Name: "web"}, cs.CoreV1().Pods(namespace)
	cpu := func(amount string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(amount)}
	}
	_, err := pods.Create(ctx, &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Name: "web", Image: "web", Resources: corev1.ResourceRequirements{Requests: cpu("1")}}},
	}}, rest.CreateOptions{})
	require.NoError(t, err)

	pod, err := pods.GetResize(ctx, "web", rest.GetOptions{})
	require.NoError(t, err)
	pod.Spec.Containers[0].Resources.Requests = cpu("2")
	pod, err = pods.UpdateResize(ctx, "web", pod, rest.UpdateOptions{})
	require.NoError(t, err)
	pod.Spec.EphemeralContainers = []corev1.EphemeralContainer{{EphemeralContainerCommon: corev1.EphemeralContainerCommon{Name: "debug", Image: "debug"}}}
	_, err = pods.UpdateEphemeralContainers(ctx, "web", pod, rest.UpdateOptions{})
	require.NoError(t, err)
	require.NoError(t, pods.Bind(ctx, &corev1.Binding{ObjectMeta: meta, Target: corev1.ObjectReference{Name: "node"}}, rest.CreateOptions{}))

	pod, err = pods.GetEphemeralContainers(ctx, "web", rest.GetOptions{})
	require.NoError(t, err)
	require.Equal(t, "2", pod.Spec.Containers[0].Resources.Requests.Cpu().String())
	require.Len(t, pod.Spec.EphemeralContainers, 1)
	require.Equal(t, "node", pod.Spec.NodeName)

	atOnce := &metav1.DeleteOptions{GracePeriodSeconds: new(int64(0))}
	require.NoError(t, pods.Evict(ctx, &policyv1.Eviction{ObjectMeta: meta, DeleteOptions: atOnce}, rest.CreateOptions{}))
	_, err = pods.Get(ctx, "web", rest.GetOptions{})
	require.True(t, apierrors.IsNotFound(err), "got %v", err)

	accounts := cs.CoreV1().ServiceAccounts(namespace)
	_, err = accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: meta}, rest.CreateOptions{})
	require.NoError(t, err)
	token, err := accounts.CreateToken(ctx, "web", &authenticationv1.TokenRequest{}, rest.CreateOptions{})
	require.NoError(t, err)
	require.NotEmpty(t, token.Status.Token)

	finalized, err := cs.CoreV1().Namespaces().Finalize(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, rest.UpdateOptions{})
	require.NoError(t, err)
	require.Empty(t, finalized.Spec.Finalizers)
}

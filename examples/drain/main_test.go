package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	policyv1client "github.com/kubeskiff/skiff/clientset/typed/policy/v1"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestItDrainsANodeAsItsBudgetsAllow(t *testing.T) {
	ctx, client, namespace := t.Context(), clustertest.Client(t), clustertest.Namespace(t)
	core, node := corev1client.New(client), "node-"+namespace
	pods, budgets := core.Pods(namespace), policyv1client.New(client).PodDisruptionBudgets(namespace)
	must := func(_ any, err error) { t.Helper(); require.NoError(t, err) }

	must(core.Nodes().Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}}, rest.CreateOptions{}))
	for name, ownerKind := range map[string]string{"web": "ReplicaSet", "agent": "DaemonSet", "bare": ""} {
		pod := &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": name}},
			Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: name, Image: name}}},
		}
		if ownerKind != "" {
			pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: ownerKind, Name: name, UID: "1", Controller: new(true)}}
		}
		must(pods.Create(ctx, pod, rest.CreateOptions{}))
	}
	must(pods.ModifyStatus(ctx, "web", func(p *corev1.Pod) error {
		p.Status.Phase, p.Status.Conditions = corev1.PodRunning, []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue}}
		return nil
	}, rest.UpdateOptions{}))
	must(budgets.Create(ctx, &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: "web"},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": "web"}}},
	}, rest.CreateOptions{}))

	printed, err := clustertest.StartProgram(t, run, node).Wait()
	require.ErrorContains(t, err, "/bare has no controller")
	require.NotContains(t, printed, "evicted")

	// The test stands in for the kubelet, and for the controller of budgets.
	end := func(name string) {
		require.NoError(t, pods.Delete(ctx, name, rest.DeleteOptions{GracePeriodSeconds: new(int64(0))}))
	}
	program := clustertest.StartProgram(t, run, "-force", "-retry", "50ms", node)
	require.NotContains(t, program.Expect("/bare: evicted"), "/web: evicted")
	end("bare")
	require.Contains(t, program.Expect("/web: waiting"), "disruption budget")
	must(budgets.ModifyStatus(ctx, "web", func(b *policyv1.PodDisruptionBudget) error {
		b.Status = policyv1.PodDisruptionBudgetStatus{ObservedGeneration: 1, DisruptionsAllowed: 1}
		return nil
	}, rest.UpdateOptions{}))
	program.Expect("/web: evicted")
	end("web")
	printed, err = program.Wait()
	require.NoError(t, err)
	require.Contains(t, printed, node+": drained")

	left, err := pods.List(ctx, rest.ListOptions{})
	require.NoError(t, err)
	require.Len(t, left.Items, 1)
	require.Equal(t, "agent", left.Items[0].Name)
	cordoned, err := core.Nodes().Get(ctx, node, rest.GetOptions{})
	require.NoError(t, err)
	require.True(t, cordoned.Spec.Unschedulable)
}

func TestItWaitsForAPodWhoseNamespaceIsBeingDeleted(t *testing.T) {
	ctx, core, namespace := t.Context(), corev1client.New(clustertest.Client(t)), clustertest.Namespace(t)
	pods, node := core.Pods(namespace), "node-"+namespace
	_, err := core.Nodes().Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: node}}, rest.CreateOptions{})
	require.NoError(t, err)
	_, err = pods.Create(ctx, &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "web"},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "web", Image: "web"}}},
	}, rest.CreateOptions{})
	require.NoError(t, err)
	require.NoError(t, core.Namespaces().Delete(ctx, namespace, rest.DeleteOptions{}))
	require.Eventually(t, func() bool { // admission learns of it through a cache
		err := pods.Evict(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: "web"}}, rest.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return apierrors.IsForbidden(err)
	}, time.Minute, 50*time.Millisecond)

	program := clustertest.StartProgram(t, run, "-force", node)
	program.Expect("/web: waiting: its namespace is being deleted")
	require.NoError(t, pods.Delete(ctx, "web", rest.DeleteOptions{GracePeriodSeconds: new(int64(0))}))
	printed, err := program.Wait()
	require.NoError(t, err)
	require.Contains(t, printed, node+": drained")
}

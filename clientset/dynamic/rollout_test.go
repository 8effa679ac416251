package dynamic_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/clientset/dynamic"
	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

// withControllers returns a namespace where controllers run, and where the test's
// stand-in for a kubelet starts every pod whose image is not "broken".
func withControllers(t *testing.T) (*dynamic.Client, string) {
	cfg := clustertest.WithControllers(t).Config()
	client, ns := clustertest.ClientFor(t, cfg), clustertest.NamespaceOn(t, cfg)
	pods := corev1client.New(client).Pods(ns)
	changes, err := pods.Watch(t.Context(), rest.ListOptions{})
	require.NoError(t, err)
	go func() {
		for event, err := range changes.Events() {
			if err != nil || event.Type != watch.Added || event.Object.Spec.Containers[0].Image == "broken" {
				continue
			}
			// This fails only for a pod that has gone already.
			_, _ = pods.ModifyStatus(t.Context(), event.Object.Name, func(p *corev1.Pod) error {
				p.Status.Phase = corev1.PodRunning
				p.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}
				if p.Spec.RestartPolicy == corev1.RestartPolicyNever {
					p.Status = corev1.PodStatus{Phase: corev1.PodSucceeded}
				}
				return nil
			}, rest.UpdateOptions{})
		}
	}()
	return dynamic.New(client), ns
}

func waitReady(t *testing.T, dyn *dynamic.Client, results []dynamic.Result) error {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	err := dyn.WaitReady(ctx, results, dynamic.WaitOptions{})
	require.NoError(t, ctx.Err(), err)
	return err
}

// awaitStuck returns a Deployment once its failure lasts. On a slow machine the
// deadline can pass before the new pod is made, which then counts as progress.
func awaitStuck(t *testing.T, dyn *dynamic.Client, r dynamic.Result) *unstructured.Unstructured {
	live, err := dyn.Resource(r.Resource).Namespace(r.Live.GetNamespace()).WaitFor(t.Context(), "web", func(obj *unstructured.Unstructured) (bool, error) {
		pods, _, err := unstructured.NestedInt64(obj.Object, "status", "replicas")
		return pods == 2 && dynamic.ReadinessOf(obj).Failed, err
	})
	require.NoError(t, err)
	return live
}

func TestWaitReadyAgreesWithRolloutStatus(t *testing.T) {
	type step struct{ spec, image, failure, kubectlSays string }
	const done, held = "successfully rolled out|roll out complete|update complete", "Waiting for"
	for name, c := range map[string]struct {
		kind  string
		steps []step
	}{
		"scaling": {"Deployment", []step{{"replicas: 2", "v1", "", done}, {"replicas: 3", "v2", "", done}, {"replicas: 0", "v2", "", done}}},
		"pausing": {"Deployment", []step{
			{"paused: true", "v1", "it is paused", held}, {"replicas: 1", "v1", "", done}, {"paused: true, replicas: 2", "v1", "", done},
			{"paused: true, replicas: 2", "v2", "it is paused", held}, {"replicas: 2", "v2", "", done},
		}},
		"rollback": {"Deployment", []step{
			{"replicas: 1", "v1", "", done}, {"progressDeadlineSeconds: 1", "broken", "has timed out", "exceeded its progress deadline"},
			{"replicas: 1", "v1", "", done},
		}},
		"partitions": {"StatefulSet", []step{
			{"replicas: 2", "v1", "", done}, {"replicas: 2, updateStrategy: {rollingUpdate: {partition: 1}}", "v2", "", done},
			{"replicas: 2, updateStrategy: {rollingUpdate: {partition: 0}}", "v3", "", done}, {"replicas: 1", "v3", "", done},
		}},
		"nodes": {"DaemonSet", []step{{"minReadySeconds: 0", "v1", "", done}, {"minReadySeconds: 1", "v2", "", done}}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dyn, ns := withControllers(t)
			k := kubectlFor(t, clustertest.WithControllers(t), ns)
			if c.kind == "DaemonSet" {
				nodes := corev1client.New(clustertest.ClientFor(t, clustertest.WithControllers(t).Config())).Nodes()
				mustApply(t, dyn, ns, "{apiVersion: v1, kind: Node, metadata: {name: NS}}", asTester)
				_, err := nodes.Modify(t.Context(), ns, func(n *corev1.Node) error { n.Spec.Taints = nil; return nil }, rest.UpdateOptions{})
				require.NoError(t, err)
			}
			for _, s := range c.steps {
				text := strings.NewReplacer("Deployment", c.kind, "replicas: 2", strings.ReplaceAll(s.spec, ", ", "\n  "), "image: web", "image: "+s.image).Replace(deployment)
				results := mustApply(t, dyn, ns, text, asTester)
				if c.kind == "DaemonSet" { // until its controller sees the node, it is ready with no pods
					_, err := dyn.Resource(results[0].Resource).Namespace(ns).WaitFor(t.Context(), "web", func(obj *unstructured.Unstructured) (bool, error) {
						wanted, _, err := unstructured.NestedInt64(obj.Object, "status", "desiredNumberScheduled")
						return wanted > 0, err
					})
					require.NoError(t, err)
				}
				err := waitReady(t, dyn, results)
				if s.failure == "" {
					require.NoError(t, err, s)
				} else {
					require.ErrorContains(t, err, s.failure, s)
				}
				if s.image == "broken" {
					awaitStuck(t, dyn, results[0])
				}
				out, _ := k.try("", "rollout status --watch=false "+c.kind+"/web")
				require.Regexp(t, s.kubectlSays, out, s)
			}
		})
	}
}

func TestADeadlineThatWasMissedBeforeARollbackIsNoFailure(t *testing.T) {
	dyn, ns := withControllers(t)
	version := func(spec, image string) string {
		return strings.NewReplacer("replicas: 2", spec, "image: web", "image: "+image).Replace(deployment)
	}
	require.NoError(t, waitReady(t, dyn, mustApply(t, dyn, ns, version("replicas: 1", "v1"), asTester)))
	broken := mustApply(t, dyn, ns, version("progressDeadlineSeconds: 1", "broken"), asTester)
	require.ErrorContains(t, waitReady(t, dyn, broken), "has timed out")

	// The state between a rollback and the first progress is brief, so a server without controllers replays it.
	live := awaitStuck(t, dyn, broken[0])
	sets, err := dyn.ResourceFor(t.Context(), "replicasets")
	require.NoError(t, err)
	var saved strings.Builder
	for set, err := range sets.Namespace(ns).All(t.Context(), rest.ListOptions{}) {
		require.NoError(t, err)
		require.NoError(t, dynamic.WriteYAML(&saved, set))
	}
	still := dynamic.New(clustertest.Client(t))
	mustApply(t, still, ns, namespace+"\n"+saved.String(), asTester)
	for image, want := range map[string]string{"broken": "failed", "v1": "waiting"} {
		r := mustApply(t, still, ns, version("replicas: 1", image), asTester)[0]
		status := live.DeepCopy().Object["status"].(map[string]any)
		status["observedGeneration"] = r.Live.GetGeneration()
		setStatus(t, still, r, status)
		require.Equal(t, want, verdict(firstState(t, still, dynamic.Result{Manifest: r.Manifest}, dynamic.WaitOptions{})), image)
	}
}

func TestAJobThatItsTTLRemovedEndsTheWait(t *testing.T) {
	dyn, ns := withControllers(t)
	const job = `{apiVersion: batch/v1, kind: Job, metadata: {name: once, namespace: NS},
		spec: {ttlSecondsAfterFinished: 0, template: {spec: {restartPolicy: Never, containers: [{name: once, image: once}]}}}}`
	results := mustApply(t, dyn, ns, job, asTester)
	require.NoError(t, dyn.Resource(results[0].Resource).Namespace(ns).WaitGone(t.Context(), "once", results[0].Live.GetUID()))
	require.ErrorContains(t, waitReady(t, dyn, results), "ttlSecondsAfterFinished")
}

func TestAVolumeThatWasSavedWithItsBindingIsBoundAgain(t *testing.T) {
	dyn, ns := withControllers(t)
	saved := strings.NewReplacer("name: data,", `name: data, annotations: {pv.kubernetes.io/bind-completed: "yes"},`, "spec: {", "spec: {volumeName: NS, ").Replace(claim) + `
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: NS}
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  csi: {driver: example.com, volumeHandle: disk}
  claimRef: {apiVersion: v1, kind: PersistentVolumeClaim, namespace: NS, name: data, uid: from-another-cluster, resourceVersion: "7"}`
	forced := dynamic.ApplyOptions{FieldManager: "tester", Force: true}
	require.NoError(t, waitReady(t, dyn, mustApply(t, dyn, ns, saved, forced)))
	again := mustApply(t, dyn, ns, saved, forced)
	require.Equal(t, "unchanged unchanged", outcomes(again))
}

func TestTheSavedPartsOfAWorkloadAreAdoptedAgain(t *testing.T) {
	dyn, from := withControllers(t)
	_, to := withControllers(t)
	set := strings.NewReplacer("Deployment", "StatefulSet", "web", "db").Replace(deployment)
	require.NoError(t, waitReady(t, dyn, mustApply(t, dyn, from, deployment+set, asTester)))

	var saved strings.Builder
	for _, resource := range []string{"deployments", "statefulsets", "replicasets", "controllerrevisions", "pods"} {
		objects, err := dyn.ResourceFor(t.Context(), resource)
		require.NoError(t, err)
		for obj, err := range objects.Namespace(from).All(t.Context(), rest.ListOptions{}) {
			require.NoError(t, err)
			require.Equal(t, resource == "pods", dynamic.MadeByCluster(obj), resource)
			require.NoError(t, dynamic.WriteYAML(&saved, obj))
		}
	}
	results := mustApply(t, dyn, to, strings.ReplaceAll(saved.String(), from, to), asTester)
	require.Equal(t, strings.TrimSpace(strings.Repeat("created ", 8)), outcomes(results))
	require.NoError(t, waitReady(t, dyn, results[:2]))
	for _, r := range results[2:] {
		if r.Resource.Kind == "Pod" && !strings.HasPrefix(r.Live.GetName(), "db-") {
			continue // a ReplicaSet whose cache lags may make others, and then remove any of them
		}
		_, err := dyn.Resource(r.Resource).Namespace(to).WaitFor(t.Context(), r.Live.GetName(), func(obj *unstructured.Unstructured) (bool, error) {
			return metav1.GetControllerOf(obj) != nil, nil
		})
		require.NoError(t, err)
	}
}

package kubecontrollers

import (
	"context"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	"k8s.io/kubernetes/pkg/controller/deployment"
	"k8s.io/kubernetes/pkg/controller/endpointslice"
	"k8s.io/kubernetes/pkg/controller/job"
	"k8s.io/kubernetes/pkg/controller/replicaset"

	"github.com/kubeskiff/skiff/contrib/clientgo"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
)

const patience = 3 * time.Minute

func TestMain(m *testing.M) {
	klog.SetLogger(logr.Discard())
	os.Exit(m.Run())
}

// newFactory is the one line that differs between the two programs.
func newFactory(t testing.TB, skiff bool, config *rest.Config, opts clientgo.Options) informers.SharedInformerFactory {
	if !skiff {
		return informers.NewSharedInformerFactoryWithOptions(kubernetes.NewForConfigOrDie(config), opts.Resync,
			informers.WithNamespace(opts.Namespace), informers.WithTransform(opts.Transform))
	}
	factory, err := clientgo.NewSharedInformerFactory(config, opts)
	require.NoError(t, err)
	return factory
}

// runControllers starts the four as kube-controller-manager does, until the test ends.
func runControllers(t testing.TB, client kubernetes.Interface, f informers.SharedInformerFactory) {
	const workers, endpointsPerSlice = 5, 100
	ctx, core, apps := t.Context(), f.Core().V1(), f.Apps().V1()
	deployments, err := deployment.NewDeploymentController(ctx, apps.Deployments(), apps.ReplicaSets(), core.Pods(), client)
	require.NoError(t, err)
	replicaSets := replicaset.NewReplicaSetController(ctx, apps.ReplicaSets(), core.Pods(), client, replicaset.BurstReplicas)
	endpoints := endpointslice.NewController(ctx, core.Pods(), core.Services(), core.Nodes(), f.Discovery().V1().EndpointSlices(), endpointsPerSlice, client, 0)
	jobs, err := job.NewController(ctx, client, core.Pods(), f.Batch().V1().Jobs(), nil, nil)
	require.NoError(t, err)

	f.StartWithContext(ctx)
	var running sync.WaitGroup
	for _, run := range []func(context.Context, int){deployments.Run, replicaSets.Run, endpoints.Run, jobs.Run} {
		running.Go(func() { run(ctx, workers) })
	}
	t.Cleanup(func() {
		running.Wait()
		f.Shutdown()
	})
}

func TestTheControllersReachTheSameStateOnBothFactories(t *testing.T) {
	for name, skiff := range map[string]bool{"client-go": false, "skiff": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config, err := clientgo.ToConfig(clustertest.Config(t))
			require.NoError(t, err)
			s := scene{t, kubernetes.NewForConfigOrDie(config), clustertest.Namespace(t)}
			runControllers(t, s.client, newFactory(t, skiff, config, clientgo.Options{Namespace: s.namespace, Resync: time.Hour}))
			s.play()
		})
	}
}

// scene is a namespace, with a node of the same name.
type scene struct {
	t         *testing.T
	client    kubernetes.Interface
	namespace string
}

func (s scene) play() {
	ctx, core, deployments := s.t.Context(), s.client.CoreV1(), s.client.AppsV1().Deployments(s.namespace)
	must := func(_ any, err error) { require.NoError(s.t, err) }
	web := metav1.ObjectMeta{Name: "web", Labels: map[string]string{"app": "web"}}
	pod := corev1.PodSpec{NodeName: s.namespace, TerminationGracePeriodSeconds: new(int64(0)), Containers: []corev1.Container{{Name: "main", Image: "v1"}}}
	task := pod
	task.RestartPolicy = corev1.RestartPolicyNever

	must(core.Nodes().Create(ctx, &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: s.namespace}}, metav1.CreateOptions{}))
	must(core.Services(s.namespace).Create(ctx, &corev1.Service{ObjectMeta: web, Spec: corev1.ServiceSpec{
		Selector: web.Labels, Ports: []corev1.ServicePort{{Port: 80}},
	}}, metav1.CreateOptions{}))
	must(deployments.Create(ctx, &appsv1.Deployment{ObjectMeta: web, Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(3)), Selector: &metav1.LabelSelector{MatchLabels: web.Labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: web.Labels}, Spec: pod},
	}}, metav1.CreateOptions{}))
	must(s.client.BatchV1().Jobs(s.namespace).Create(ctx, &batchv1.Job{ObjectMeta: metav1.ObjectMeta{Name: "task"}, Spec: batchv1.JobSpec{
		Completions: new(int32(3)), Parallelism: new(int32(2)), Template: corev1.PodTemplateSpec{Spec: task},
	}}, metav1.CreateOptions{}))
	const jobDone = "job: 3 succeeded, complete true"
	s.expect("deployment: 3 updated, 3 available", "endpoints: 3 ready", jobDone, "pods: map[Job v1:3 ReplicaSet v1:3]", "replicaset v1: 3 ready")

	const rollout = `{"spec":{"replicas":5,"template":{"spec":{"containers":[{"name":"main","image":"v2"}]}}}}`
	must(deployments.Patch(ctx, "web", types.StrategicMergePatchType, []byte(rollout), metav1.PatchOptions{}))
	rolledOut := []string{
		"deployment: 5 updated, 5 available", "endpoints: 5 ready", jobDone, "pods: map[Job v1:3 ReplicaSet v2:5]",
		"replicaset v1: 0 ready", "replicaset v2: 5 ready",
	}
	s.expect(rolledOut...)

	require.NoError(s.t, core.Pods(s.namespace).DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: "app=web"}))
	s.expect(rolledOut...)
}

// expect acts as the kubelet until the namespace is in the wanted state.
func (s scene) expect(want ...string) {
	s.t.Helper()
	require.EventuallyWithT(s.t, func(t *assert.CollectT) {
		s.startPods(t)
		require.Equal(t, want, s.state(t))
	}, patience, 200*time.Millisecond)
}

func (s scene) startPods(t require.TestingT) {
	client := s.client.CoreV1().Pods(s.namespace)
	pending, err := client.List(s.t.Context(), metav1.ListOptions{FieldSelector: "status.phase=Pending"})
	require.NoError(t, err)
	for _, pod := range pending.Items {
		pod.Status.Phase = corev1.PodSucceeded
		if pod.Spec.RestartPolicy == corev1.RestartPolicyAlways {
			pod.Status.Phase, pod.Status.PodIP = corev1.PodRunning, fmt.Sprintf("10.%d.%d.%d", pod.UID[0], pod.UID[1], pod.UID[2])
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}
		}
		_, err := client.UpdateStatus(s.t.Context(), &pod, metav1.UpdateOptions{})
		require.NoError(t, err)
	}
}

// state describes what the controllers have done, in sorted lines.
func (s scene) state(t require.TestingT) (lines []string) {
	ctx, all := s.t.Context(), metav1.ListOptions{}
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }

	web, err := s.client.AppsV1().Deployments(s.namespace).Get(ctx, "web", metav1.GetOptions{})
	require.NoError(t, err)
	add("deployment: %d updated, %d available", web.Status.UpdatedReplicas, web.Status.AvailableReplicas)

	sets, err := s.client.AppsV1().ReplicaSets(s.namespace).List(ctx, all)
	require.NoError(t, err)
	for _, set := range sets.Items {
		add("replicaset %s: %d ready", set.Spec.Template.Spec.Containers[0].Image, set.Status.ReadyReplicas)
	}

	task, err := s.client.BatchV1().Jobs(s.namespace).Get(ctx, "task", metav1.GetOptions{})
	require.NoError(t, err)
	add("job: %d succeeded, complete %t", task.Status.Succeeded, task.Status.CompletionTime != nil)

	pods, err := s.client.CoreV1().Pods(s.namespace).List(ctx, all)
	require.NoError(t, err)
	counts, present := map[string]int{}, map[types.UID]bool{}
	for _, pod := range pods.Items {
		counts[metav1.GetControllerOf(&pod).Kind+" "+pod.Spec.Containers[0].Image]++
		present[pod.UID] = true
	}
	add("pods: %v", counts)

	endpointSlices, err := s.client.DiscoveryV1().EndpointSlices(s.namespace).List(ctx, all)
	require.NoError(t, err)
	ready := 0
	for _, slice := range endpointSlices.Items {
		for _, endpoint := range slice.Endpoints {
			require.True(t, present[endpoint.TargetRef.UID] && *endpoint.Conditions.Ready, "endpoint %s", endpoint.TargetRef.Name)
			ready++
		}
	}
	add("endpoints: %d ready", ready)
	slices.Sort(lines)
	return lines
}

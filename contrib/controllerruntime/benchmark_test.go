//go:build unix

package controllerruntime_test

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/internal/testing/samples"
	"github.com/kubeskiff/skiff/testcluster"
)

var podCount = flag.Int("pods", 10_000, "how many pods BenchmarkOperator caches")

// trial is one run of an operator. It reaches its process in trialVariable.
type trial struct {
	Cache, Kubeconfig          string
	Pods                       int
	NoGzip, StripManagedFields bool
}

const trialVariable = "SKIFF_BENCHMARK_TRIAL"

// cost is the CPU time until every pod has been reconciled, and the whole
// process's live heap at that point.
type cost struct {
	CPU  time.Duration
	Heap uint64
}

// BenchmarkOperator runs a manager with a field index and a controller that
// gets each pod once. The caches take turns, each in a process of its own:
//
//	go test -run '^$' -bench Operator -benchtime 5x -pods 10000
func BenchmarkOperator(b *testing.B) {
	cluster := clustertest.Launch(b, testcluster.Options{})
	seed(b, cluster, *podCount)
	for _, variant := range []struct {
		name  string
		trial trial
	}{{"defaults", trial{}}, {"no-gzip", trial{NoGzip: true}}, {"strip-managed-fields", trial{StripManagedFields: true}}} {
		b.Run(variant.name, func(b *testing.B) {
			t, totals := variant.trial, map[string]cost{}
			t.Kubeconfig, t.Pods = cluster.Kubeconfig(), *podCount
			for b.Loop() {
				for t.Cache = range caches {
					c, total := t.spawn(b), totals[t.Cache]
					totals[t.Cache] = cost{total.CPU + c.CPU, total.Heap + c.Heap}
				}
			}
			b.ReportMetric(0, "ns/op")
			for name, total := range totals {
				b.ReportMetric(float64(total.CPU.Milliseconds())/float64(b.N), name+"-cpu-ms")
				b.ReportMetric(float64(total.Heap)/1e6/float64(b.N), name+"-heap-MB")
			}
			// With fewer pods, the program's own heap counts for too much.
			if stock, skiff := totals["stock"], totals["skiff"]; t.Pods >= 10_000 && !t.StripManagedFields {
				assert.LessOrEqual(b, skiff.CPU, stock.CPU, "CPU")
				assert.LessOrEqual(b, skiff.Heap, stock.Heap/6, "heap")
			}
		})
	}
}

// seed puts pods straight into etcd, which is far faster than the API, and
// waits until the server has them.
func seed(b *testing.B, cluster *testcluster.Cluster, pods int) {
	const batch, replicas, namespaces = 50, 10, 20
	type put struct {
		Key   []byte `json:"key"`
		Value []byte `json:"value"`
	}
	encoder := protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)
	for first := 0; first < pods; first += batch {
		var puts []map[string]put
		for i := first; i < min(first+batch, pods); i++ {
			pod := samples.StoredPod(fmt.Sprint("team-", i/replicas%namespaces), i, i/replicas)
			pod.APIVersion, pod.Kind, pod.ResourceVersion = "v1", "Pod", ""
			var value bytes.Buffer
			require.NoError(b, encoder.Encode(pod, &value))
			puts = append(puts, map[string]put{"requestPut": {[]byte("/registry/pods/" + pod.Namespace + "/" + pod.Name), value.Bytes()}})
		}
		body, err := json.Marshal(map[string]any{"success": puts})
		require.NoError(b, err)
		resp, err := http.Post(cluster.EtcdURL()+"/v3/kv/txn", "application/json", bytes.NewReader(body))
		require.NoError(b, err)
		reply, _ := io.ReadAll(resp.Body)
		resp.Body.Close()
		require.Equal(b, http.StatusOK, resp.StatusCode, "%s", reply)
	}

	admin, err := client.New(clientGoConfig(cluster.Config()), client.Options{})
	require.NoError(b, err)
	require.EventuallyWithT(b, func(t *assert.CollectT) {
		require.NoError(t, admin.List(b.Context(), &corev1.PodList{}, client.InNamespace("none"))) // a consistent read
	}, 5*patience, time.Second)
}

func (t trial) spawn(b *testing.B) (c cost) {
	order, err := json.Marshal(t)
	require.NoError(b, err)
	cmd := exec.CommandContext(b.Context(), os.Args[0], "-test.run=^TestOperatorProcess$", "-test.timeout=5m")
	cmd.Env, cmd.Stderr = append(os.Environ(), trialVariable+"="+string(order)), os.Stderr
	out, err := cmd.Output()
	require.NoError(b, err, "%s", out)
	require.NoError(b, json.NewDecoder(bytes.NewReader(out)).Decode(&c), "%s", out)
	return c
}

func TestOperatorProcess(t *testing.T) {
	order, spawned := os.LookupEnv(trialVariable)
	if !spawned {
		t.Skip("BenchmarkOperator runs this")
	}
	var trial trial
	require.NoError(t, json.Unmarshal([]byte(order), &trial))
	config, err := clientcmd.BuildConfigFromFlags("", trial.Kubeconfig)
	require.NoError(t, err)
	config.QPS, config.DisableCompression = -1, trial.NoGzip
	opts := ctrl.Options{NewCache: caches[trial.Cache], Metrics: metrics.Options{BindAddress: "0"}}
	if trial.StripManagedFields {
		opts.Cache.DefaultTransform = cache.TransformStripManagedFields()
	}

	before := cpuTime(t)
	mgr, err := ctrl.NewManager(config, opts)
	require.NoError(t, err)
	require.NoError(t, mgr.GetFieldIndexer().IndexField(t.Context(), &corev1.Pod{}, "spec.nodeName", func(obj client.Object) []string {
		return []string{obj.(*corev1.Pod).Spec.NodeName}
	}))
	var reconciled atomic.Int64
	ended := make(chan error, 2)
	require.NoError(t, ctrl.NewControllerManagedBy(mgr).For(&corev1.Pod{}).Complete(
		reconcile.AsReconciler(mgr.GetClient(), podReconciler(func(pod *corev1.Pod) {
			if len(pod.Status.ContainerStatuses) > 0 && reconciled.Add(1) == int64(trial.Pods) {
				ended <- nil
			}
		}))))
	go func() { ended <- mgr.Start(t.Context()) }()
	require.NoError(t, <-ended)

	c := cost{CPU: cpuTime(t) - before}
	runtime.GC()
	runtime.GC() // empties pools
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	c.Heap = memory.HeapAlloc
	require.NoError(t, json.NewEncoder(os.Stdout).Encode(c))
}

type podReconciler func(*corev1.Pod)

func (f podReconciler) Reconcile(_ context.Context, pod *corev1.Pod) (ctrl.Result, error) {
	f(pod)
	return ctrl.Result{}, nil
}

func cpuTime(t *testing.T) time.Duration {
	var usage syscall.Rusage
	require.NoError(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

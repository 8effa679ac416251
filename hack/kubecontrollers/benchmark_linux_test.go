package kubecontrollers

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeskiff/skiff/contrib/clientgo"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/testcluster"
)

var (
	sizes = flag.String("pods", "100,2000,20000", "the rising numbers of pods to measure, each a multiple of 100")
	idle  = flag.Duration("idle", 200*time.Second, "how long the controllers stay idle before their heap is taken again")
)

// trial is one run of a program. It reaches its process in trialVariable.
type trial struct {
	Kubeconfig                 string
	Skiff, NoGzip              bool
	StripManagedFields, Lister bool
	Idle                       time.Duration
}

const trialVariable = "SKIFF_BENCHMARK_TRIAL"

// BenchmarkPrograms measures two programs on each factory, each time in a process of
// its own. One runs the four controllers until they have reconciled everything, and
// the other lists every pod each second for half a minute.
//
//	go test -run '^$' -bench . -benchtime 1x -timeout 0
func BenchmarkPrograms(b *testing.B) {
	cluster := clustertest.Launch(b, testcluster.Options{})
	config, err := clientgo.ToConfig(cluster.Config())
	require.NoError(b, err)
	seeded := 0
	for size := range strings.SplitSeq(*sizes, ",") {
		pods, err := strconv.Atoi(size)
		require.NoError(b, err)
		seed(b, kubernetes.NewForConfigOrDie(config), cluster.EtcdURL(), seeded, pods)
		seeded = pods
		trial{Kubeconfig: cluster.Kubeconfig(), Skiff: true}.spawn(b) // writes each status and EndpointSlice

		for _, program := range []struct {
			name string
			trial
		}{{"controllers", trial{Idle: *idle}}, {"stripped", trial{Idle: *idle, StripManagedFields: true}}, {"lister", trial{Lister: true}}} {
			for _, factory := range []string{"client-go", "client-go-no-gzip", "skiff"} {
				t := program.trial
				t.Kubeconfig, t.Skiff, t.NoGzip = cluster.Kubeconfig(), factory == "skiff", factory == "client-go-no-gzip"
				b.Run(size+"/"+program.name+"/"+factory, t.measure)
			}
		}
	}
}

func (t trial) measure(b *testing.B) {
	totals := map[string]float64{"ns/op": 0}
	for b.Loop() {
		for unit, value := range t.spawn(b) {
			totals[unit] += value
		}
	}
	for unit, total := range totals {
		b.ReportMetric(total/float64(b.N), unit)
	}
}

func (t trial) spawn(b *testing.B) (costs map[string]float64) {
	order, err := json.Marshal(t)
	require.NoError(b, err)
	cmd := exec.CommandContext(b.Context(), os.Args[0], "-test.run=^TestTrialProcess$")
	cmd.Env, cmd.Stderr = append(os.Environ(), trialVariable+"="+string(order)), os.Stderr
	out, err := cmd.Output()
	require.NoError(b, err, "%s", out)
	require.NoError(b, json.NewDecoder(bytes.NewReader(out)).Decode(&costs), "%s", out)
	return costs
}

func TestTrialProcess(t *testing.T) {
	order, spawned := os.LookupEnv(trialVariable)
	if !spawned {
		t.Skip("BenchmarkPrograms runs this")
	}
	var trial trial
	require.NoError(t, json.Unmarshal([]byte(order), &trial))
	config, err := clientcmd.BuildConfigFromFlags("", trial.Kubeconfig)
	require.NoError(t, err)
	config.QPS, config.DisableCompression = -1, trial.NoGzip
	var opts clientgo.Options
	if trial.StripManagedFields {
		opts.Transform = func(obj any) (any, error) {
			obj.(metav1.Object).SetManagedFields(nil)
			return obj, nil
		}
	}

	before := cpuTime(t)
	factory := newFactory(t, trial.Skiff, config, opts)
	if trial.Lister {
		listEachSecond(t, factory)
	} else {
		runControllers(t, kubernetes.NewForConfigOrDie(config), factory)
		require.NoError(t, factory.WaitForCacheSyncWithContext(t.Context()).AsError())
		waitUntilQuiet(t)
	}
	costs := map[string]float64{"cpu-ms": float64((cpuTime(t) - before).Milliseconds()), "peak-RSS-MB": peakRSS(t)}
	costs["heap-MB"] = liveHeap()
	if trial.Idle > 0 {
		time.Sleep(trial.Idle)
		costs["idle-heap-MB"] = liveHeap()
	}
	runtime.KeepAlive(factory)
	require.NoError(t, json.NewEncoder(os.Stdout).Encode(costs))
}

func listEachSecond(t *testing.T, factory informers.SharedInformerFactory) {
	lister := factory.Core().V1().Pods().Lister()
	factory.StartWithContext(t.Context())
	require.NoError(t, factory.WaitForCacheSyncWithContext(t.Context()).AsError())
	for range 30 {
		pods, err := lister.List(labels.Everything())
		require.NoError(t, err)
		require.NotEmpty(t, pods)
		for _, pod := range pods {
			if pod.Spec.NodeName == "" {
				t.Fatalf("%s has no node", pod.Name)
			}
		}
		time.Sleep(time.Second)
	}
}

// waitUntilQuiet returns once the process has next to nothing to do. The controllers
// have no other way to say that their queues are empty.
func waitUntilQuiet(t *testing.T) {
	for last := time.Duration(0); cpuTime(t)-last > 10*time.Millisecond; time.Sleep(3 * time.Second) {
		last = cpuTime(t)
	}
}

func cpuTime(t *testing.T) time.Duration {
	var usage syscall.Rusage
	require.NoError(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// peakRSS does not use getrusage, whose figure includes the parent's.
func peakRSS(t *testing.T) (megabytes float64) {
	status, err := os.ReadFile("/proc/self/status")
	require.NoError(t, err)
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, err = fmt.Sscan(line, &kibibytes)
	require.NoError(t, err)
	return kibibytes * 1024 / 1e6
}

func liveHeap() (megabytes float64) {
	runtime.GC()
	runtime.GC() // empties pools
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	return float64(memory.HeapAlloc) / 1e6
}

package soak

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset/typed"
	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/internal/testing/faultproxy"
	"github.com/kubeskiff/skiff/rest"
	"github.com/kubeskiff/skiff/testcluster"
)

const (
	// patience tells a hang from a restart on a crowded machine.
	patience = 5 * time.Minute
	// heapSlack covers buffers, and the tables that are built once for each type.
	heapSlack = 2 << 20
)

// A soak is the world that the writers, the informers and the faults share.
type soak struct {
	t         *testing.T
	length    time.Duration
	cluster   *testcluster.Cluster
	proxy     *faultproxy.Proxy
	tokens    *tokens
	namespace string
	counts    tally

	direct *rest.Client // an administrator's, past the proxy
	routed *rest.Client // the one under test

	running sync.WaitGroup
	writing sync.RWMutex // shared by writes in flight; verify takes it to still them
	thawed  chan struct{}
	checks  []func(assert.TestingT) // each compares something with the server
}

func TestNothingIsLostDoubledOrLeaked(t *testing.T) {
	length, err := time.ParseDuration(cmp.Or(os.Getenv("SKIFF_SOAK"), "0"))
	require.NoError(t, err, "SKIFF_SOAK")
	s := &soak{t: t, length: length, thawed: make(chan struct{})}
	// Without a watch cache, a compaction alone expires the watches of ConfigMaps.
	s.cluster = clustertest.Launch(t, testcluster.Options{APIServerFlags: []string{"--watch-cache-sizes=configmaps#0"}})
	s.namespace = clustertest.NamespaceOn(t, s.cluster.Config())
	clustertest.InstallCRD(t, s.cluster.Config(), widgetCRD)
	var routed *rest.Config
	s.proxy, routed = faultproxy.Route(t, s.cluster.Config())
	defer s.counts.log(t)

	before := measure()
	s.run(routed)
	s.direct, s.routed, s.tokens, s.checks = nil, nil, nil, nil
	s.proxy.Cut()                             // frees the black holes
	http.DefaultClient.CloseIdleConnections() // to etcd
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.LessOrEqual(c, runtime.NumGoroutine(), before.goroutines+1) // this check is the one
	}, time.Minute, 100*time.Millisecond)
	after := settle(before)
	t.Logf("before the clients: %+v; after closing them: %+v", before, after)
	assert.Less(t, after.heap, before.heap+heapSlack)

	for _, proof := range []string{"creates", "updates", "deletes", "own writes read back", "events", "relists", "tokens refused"} {
		assert.Positive(t, s.counts.get(proof), proof)
	}
}

// run causes each fault once and then at random, with a full check after each.
func (s *soak) run(routed *rest.Config) {
	s.connect(routed)
	ctx, stop := context.WithCancel(s.t.Context())
	defer func() {
		stop()
		s.running.Wait()
		s.direct.Close()
		s.routed.Close()
	}()
	populate(ctx, s, corev1client.ConfigMapResource, func(payload string) *corev1.ConfigMap {
		return &corev1.ConfigMap{Data: map[string]string{"payload": payload}}
	})
	populate(ctx, s, widgetResource, func(payload string) *widget { return &widget{Payload: payload} })

	end := time.Now().Add(s.length)
	for _, f := range faults {
		s.suffer(f)
	}
	early := measure()
	for time.Now().Before(end) {
		s.suffer(randomFault())
	}
	require.Eventually(s.t, s.tokens.rotated, patience, 100*time.Millisecond, "the revoked token was never refused")
	close(s.thawed)
	s.verify("the end")

	late := settle(early)
	s.t.Logf("after the first faults: %+v; after the last: %+v", early, late)
	assert.Less(s.t, late.heap, early.heap+heapSlack)
	assert.Less(s.t, late.goroutines, early.goroutines+20) // requests in flight come and go
}

func (s *soak) connect(routed *rest.Config) {
	var err error
	s.direct, err = rest.NewClient(s.cluster.Config())
	require.NoError(s.t, err)
	s.tokens = newTokens(s)
	routed.BearerToken, routed.BearerTokenFile, routed.WrapTransport = "", s.tokens.file, s.tokens.watch
	routed.Logger = slog.New(slog.DiscardHandler)
	s.routed, err = rest.NewClient(routed)
	require.NoError(s.t, err)
	routed.WrapTransport = nil
}

// populate starts the informers and the writers of one resource.
func populate[T typed.Object](ctx context.Context, s *soak, r typed.Resource, build func(payload string) T) {
	everything := observe[T](ctx, s, r, "")
	observe[T](ctx, s, r, tierLabel+"=gold")
	observe[*metav1.PartialObjectMetadata](ctx, s, r, tierLabel+"!=gold")

	write(ctx, s, clientOf[T](s, s.routed, r), build, everything)
	write(ctx, s, clientOf[T](s, s.routed, r), build, nil)
	write(ctx, s, clientOf[T](s, s.direct, r), build, nil) // goes on while the informers are cut off
}

func clientOf[T typed.Object](s *soak, client *rest.Client, r typed.Resource) typed.Client[T] {
	return typed.For[T](client, r).Namespace(s.namespace)
}

// suffer checks after every fault, since a later relist would hide a lost event.
func (s *soak) suffer(f fault) {
	time.Sleep(time.Second)
	f.cause(s)
	s.counts.add(f.name)
	time.Sleep(time.Second / 2)
	s.verify(f.name)
}

// verify stills the writers and waits until every check passes.
func (s *soak) verify(after string) {
	s.writing.Lock()
	defer s.writing.Unlock()
	require.EventuallyWithT(s.t, func(c *assert.CollectT) {
		for _, check := range s.checks {
			check(c)
		}
	}, patience, time.Second/2, "after %s", after)
	s.counts.add("full checks")
}

type level struct{ goroutines, heap int }

func measure() level {
	runtime.GC()
	runtime.GC() // a sync.Pool survives one collection
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return level{runtime.NumGoroutine(), int(stats.HeapAlloc)}
}

// settle measures until the heap is near an earlier level, or for 100 seconds:
// net/http keeps a broken connection until its idle timer runs out.
func settle(earlier level) level {
	now := measure()
	for end := time.Now().Add(100 * time.Second); now.heap >= earlier.heap+heapSlack && time.Now().Before(end); now = measure() {
		time.Sleep(time.Second)
	}
	return now
}

// tally counts what has happened, by name.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (c *tally) add(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.counts == nil {
		c.counts = map[string]int{}
	}
	c.counts[name]++
}

func (c *tally) get(name string) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.counts[name]
}

func (c *tally) log(t *testing.T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(c.counts)) {
		t.Logf("%8d %s", c.counts[name], name)
	}
}

type widget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Payload           string `json:"payload"`
}

var widgetResource = typed.Resource{Group: "example.com", Version: "v1", Kind: "Widget", Plural: "widgets", Namespaced: true}

const widgetCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          payload: {type: string}
`

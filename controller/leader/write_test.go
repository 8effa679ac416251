package leader_test

import (
	"context"
	"io"
	"net/http"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/controller/leader"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/internal/testing/faultproxy"
	"github.com/kubeskiff/skiff/rest"
	"github.com/kubeskiff/skiff/testcluster"
)

var lock = leader.Options{Namespace: "default", Name: "lock"}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// fakeBehind configures a fake server whose requests first pass hook, which may answer them.
func fakeBehind(t *testing.T, hook func(*http.Request) *http.Response) *rest.Config {
	cfg := fake.NewServer(t).Config()
	cfg.WrapTransport = func(next http.RoundTripper) http.RoundTripper {
		return transportFunc(func(r *http.Request) (*http.Response, error) {
			if resp := hook(r); resp != nil {
				return resp, nil
			}
			return next.RoundTrip(r)
		})
	}
	return cfg
}

func answer(code int, body string, header http.Header) *http.Response {
	return &http.Response{StatusCode: code, Header: header, Body: io.NopCloser(strings.NewReader(body))}
}

// busy is work in which each worker repeats a request for d. It counts the successes.
func busy(client *rest.Client, r rest.Request, workers int, d time.Duration, done *atomic.Int32) func(context.Context) error {
	return func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, d)
		defer cancel()
		var all sync.WaitGroup
		for range workers {
			all.Go(func() {
				for ctx.Err() == nil {
					if _, err := client.Read(ctx, r); err == nil {
						done.Add(1)
					}
				}
			})
		}
		all.Wait()
		return nil
	}
}

func TestTheClientsRateLimitDoesNotCostTheLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := fake.NewServer(t).Config()
		cfg.QPS = 5
		client := clustertest.ClientFor(t, cfg)
		var done atomic.Int32
		require.NoError(t, leader.Run(t.Context(), client, lock, busy(client, rest.Request{Path: "/version"}, 100, time.Minute, &done)))
		assert.InDelta(t, 300, done.Load(), 20)
	})
}

func TestTheClientsOwnFloodDoesNotCostTheLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// The server is first come, first served, and a flood fills its queue again
		// as soon as there is room.
		seats, queue := make(chan struct{}, 30), make(chan struct{}, 300)
		client := clustertest.ClientFor(t, fakeBehind(t, func(r *http.Request) *http.Response {
			if r.URL.Path != "/work" && len(queue) > cap(queue)/2 {
				return answer(429, "", http.Header{"Retry-After": {"1"}})
			}
			queue <- struct{}{}
			seats <- struct{}{}
			time.Sleep(100 * time.Millisecond)
			<-seats
			<-queue
			if r.URL.Path == "/work" {
				return answer(200, "", nil)
			}
			return nil
		}))
		var done atomic.Int32
		require.NoError(t, leader.Run(t.Context(), client, lock, busy(client, rest.Request{Path: "/work"}, 1000, time.Minute, &done)))
		assert.Greater(t, done.Load(), int32(9000), "half of what the server can do")
	})
}

func TestAFloodOnARealServerDoesNotCostTheLease(t *testing.T) {
	if os.Getenv("SKIFF_SOAK") == "" {
		t.Skip("SKIFF_SOAK is not set")
	}
	cluster := clustertest.Launch(t, testcluster.Options{APIServerFlags: []string{"--max-requests-inflight=20", "--max-mutating-requests-inflight=10"}})
	_, err := clustertest.ClientFor(t, cluster.Config()).Read(t.Context(), rest.Request{
		Method: http.MethodPost, Path: "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings",
		Body: []byte(`{"metadata":{"name":"operator"},"roleRef":{"kind":"ClusterRole","name":"cluster-admin"},"subjects":[{"kind":"User","name":"operator"}]}`),
	})
	require.NoError(t, err)
	cfg, err := cluster.User("operator") // the administrator is exempt from the queues
	require.NoError(t, err)
	client := clustertest.ClientFor(t, cfg)
	create := rest.Request{Method: http.MethodPost, Path: "/api/v1/namespaces/default/configmaps", Body: []byte(`{"metadata":{"generateName":"a-"}}`)}
	var done atomic.Int32
	require.NoError(t, leader.Run(t.Context(), client, lock, busy(client, create, 3000, 25*time.Second, &done)))
	t.Log(done.Load(), "creates")
}

func TestALeaderRenewsOverANewConnection(t *testing.T) {
	for name, foreign := range map[string]bool{"its own transport": false, "a caller's": true} {
		t.Run(name, func(t *testing.T) {
			e := newElection(t)
			e.opts.LeaseDuration = 9 * time.Second
			proxy, routed := faultproxy.Route(t, clustertest.Config(t))
			if foreign {
				routed = &rest.Config{Host: routed.Host, Transport: clustertest.ClientFor(t, routed)}
				inner := routed.Transport
				routed.Transport = transportFunc(func(r *http.Request) (*http.Response, error) {
					return inner.RoundTrip(r.WithContext(withoutValues{r.Context()}))
				})
			}
			work := receive(t, e.stand(routed, "first").leads)
			proxy.BlackHole()
			require.Never(t, func() bool { return work.Err() != nil }, 7*time.Second, 50*time.Millisecond)
		})
	}
}

// withoutValues makes a rest.Client behave as any other transport, which knows of no lane.
type withoutValues struct{ context.Context }

func (withoutValues) Value(any) any { return nil }

func TestAGateways404DoesNotMeanThatTheLeaseWasDeleted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var rerouting atomic.Bool
		client := clustertest.ClientFor(t, fakeBehind(t, func(*http.Request) *http.Response {
			if rerouting.Load() {
				return answer(404, "<html>", nil)
			}
			return nil
		}))
		require.NoError(t, leader.Run(t.Context(), client, lock, func(context.Context) error {
			rerouting.Store(true)
			time.Sleep(5 * time.Second)
			rerouting.Store(false)
			time.Sleep(time.Minute)
			return nil
		}))
	})
}

func TestClosingTheClientEndsLeaderAndCandidate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := clustertest.ClientFor(t, fake.NewServer(t).Config())
		time.AfterFunc(time.Minute, client.Close)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute+3*time.Second)
		defer cancel()
		var both sync.WaitGroup
		for range 2 {
			both.Go(func() {
				assert.ErrorIs(t, leader.Run(ctx, client, lock, func(ctx context.Context) error {
					<-ctx.Done()
					return nil
				}), rest.ErrClosed)
				assert.NoError(t, ctx.Err())
			})
		}
		both.Wait()
	})
}

func TestWhileHeldKeepsValuesAndHoldsNoMemory(t *testing.T) {
	type key struct{}
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	client := clustertest.ClientFor(t, fake.NewServer(t).Config())
	require.NoError(t, leader.Run(t.Context(), client, leader.Options{Namespace: "default", Name: "lock", LeaseDuration: time.Hour}, func(ctx context.Context) error {
		ctx = context.WithValue(ctx, key{}, "kept")
		before := heap()
		for range 100_000 {
			_, cancel := context.WithCancel(leader.WhileHeld(ctx))
			cancel()
		}
		assert.Less(t, heap()-before, int64(4<<20))
		assert.Equal(t, "kept", leader.WhileHeld(ctx).Value(key{}))
		return nil
	}))
}

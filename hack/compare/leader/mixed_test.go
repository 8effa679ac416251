package leader

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	clientgorest "k8s.io/client-go/rest"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/kubeskiff/skiff/controller/leader"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/internal/testing/faultproxy"
	"github.com/kubeskiff/skiff/rest"
)

const (
	leaseDuration = 3 * time.Second
	retryPeriod   = 100 * time.Millisecond
	patience      = time.Minute
)

// stand runs one candidacy until it has led and stopped, or ctx ends.
type stand func(ctx context.Context, work func(context.Context))

func skiff(t *testing.T, cfg *rest.Config, namespace, identity string) stand {
	cfg.Logger = slog.New(slog.DiscardHandler)
	client := clustertest.ClientFor(t, cfg)
	opts := leader.Options{Namespace: namespace, Name: "lock", Identity: identity, LeaseDuration: leaseDuration, RetryPeriod: retryPeriod}
	return func(ctx context.Context, work func(context.Context)) {
		err := leader.Run(ctx, client, opts, func(ctx context.Context) error {
			work(ctx)
			return nil
		})
		if err != nil && ctx.Err() == nil {
			assert.ErrorIs(t, err, leader.ErrLost)
		}
	}
}

// clientGo leaves ReleaseOnCancel off, as with it client-go frees the Lease
// before it has cancelled its work.
func clientGo(t *testing.T, cfg *rest.Config, namespace, identity string) stand {
	client, err := coordinationv1.NewForConfig(&clientgorest.Config{
		Host: cfg.Host, BearerToken: cfg.BearerToken, QPS: -1, Timeout: time.Second,
		TLSClientConfig: clientgorest.TLSClientConfig{CAData: cfg.CAData, ServerName: cfg.ServerName},
	})
	require.NoError(t, err)
	return func(ctx context.Context, work func(context.Context)) {
		leaderelection.RunOrDie(logr.NewContext(ctx, logr.Discard()), leaderelection.LeaderElectionConfig{
			Lock: &resourcelock.LeaseLock{
				LeaseMeta: metav1.ObjectMeta{Namespace: namespace, Name: "lock"}, Client: client,
				LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
			},
			LeaseDuration: leaseDuration, RenewDeadline: time.Second, RetryPeriod: retryPeriod,
			Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: work, OnStoppedLeading: func() {}},
		})
	}
}

// term is one spell as leader, which lasts while work's context does.
type term struct {
	identity string
	work     context.Context
	proxy    *faultproxy.Proxy
	resign   context.CancelFunc
}

// election runs candidates that stand again and again, and fails the test if one
// starts to lead while another still does.
type election struct {
	*testing.T
	namespace string

	mu    sync.Mutex
	terms []term
}

func (e *election) join(identity string, library func(*testing.T, *rest.Config, string, string) stand) *faultproxy.Proxy {
	proxy, cfg := faultproxy.Route(e, clustertest.Config(e))
	stand := library(e.T, cfg, e.namespace, identity)
	var candidate sync.WaitGroup
	e.Cleanup(candidate.Wait)
	candidate.Go(func() {
		for e.Context().Err() == nil {
			ctx, resign := context.WithCancel(e.Context())
			stand(ctx, func(work context.Context) {
				e.begin(term{identity, work, proxy, resign})
				<-work.Done()
			})
			resign()
		}
	})
	return proxy
}

func (e *election) begin(next term) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, earlier := range e.terms {
		assert.Error(e, earlier.work.Err(), "%s leads while %s does", next.identity, earlier.identity)
	}
	e.terms = append(e.terms, next)
}

// leader waits for a leader whose identity starts with prefix.
func (e *election) leader(prefix string) (current term) {
	require.Eventually(e, func() bool {
		e.mu.Lock()
		defer e.mu.Unlock()
		if len(e.terms) == 0 {
			return false
		}
		current = e.terms[len(e.terms)-1]
		return current.work.Err() == nil && strings.HasPrefix(current.identity, prefix)
	}, patience, 10*time.Millisecond)
	return current
}

func outage(p *faultproxy.Proxy) (mend func()) {
	p.Refuse(true)
	p.Cut()
	return func() { p.Refuse(false) }
}

// Each fault hits a Skiff leader that client-go must succeed, and the reverse.
func TestNeverTwoLeaders(t *testing.T) {
	for name, fault := range map[string]func(term) (mend func()){
		"stall": func(leader term) func() {
			leader.proxy.Stall()
			return leader.proxy.Resume // delivers the renewals that were held back
		},
		"cut": func(leader term) func() { return outage(leader.proxy) },
		"slow link": func(leader term) func() {
			leader.proxy.Delay(700 * time.Millisecond)
			return func() { leader.proxy.Delay(0) }
		},
		"rolling upgrade": func(leader term) func() {
			leader.resign()
			return outage(leader.proxy)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			e := &election{T: t, namespace: clustertest.Namespace(t)}
			e.join("skiff", skiff)
			e.join("client-go", clientGo)
			other := map[string]string{"skiff": "client-go", "client-go": "skiff"}
			random := rand.New(rand.NewPCG(1, uint64(len(name))))
			for range 4 {
				current := e.leader("")
				time.Sleep(time.Duration(random.Int64N(int64(time.Second)))) // any point in the second that client-go rounds to
				mend := fault(current)
				e.leader(other[current.identity])
				mend()
			}
		})
	}
}

func TestNeverTwoLeadersInACrowdUnderRandomFaults(t *testing.T) {
	t.Parallel()
	e := &election{T: t, namespace: clustertest.Namespace(t)}
	var proxies []*faultproxy.Proxy
	for i := range 3 {
		proxies = append(proxies, e.join(fmt.Sprint("skiff-", i), skiff), e.join(fmt.Sprint("client-go-", i), clientGo))
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 6 {
		stalled := e.leader("").proxy
		stalled.Stall()
		for range 1 + random.IntN(20) { // ends before, at or after the Lease's expiry
			time.Sleep(200 * time.Millisecond)
			proxies[random.IntN(len(proxies))].Cut()
		}
		stalled.Resume()
	}
	e.leader("")
}

func TestClientGoTakesALeaseThatSkiffReleases(t *testing.T) {
	namespace := clustertest.Namespace(t)
	opts := leader.Options{Namespace: namespace, Name: "lock", LeaseDuration: time.Hour}
	require.NoError(t, leader.Run(t.Context(), clustertest.Client(t), opts, func(context.Context) error { return nil }))
	e := &election{T: t, namespace: namespace}
	e.join("client-go", clientGo)
	e.leader("client-go")
}

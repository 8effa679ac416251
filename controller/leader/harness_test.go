package leader_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/controller/leader"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

// election is one Lease on the real server.
type election struct {
	*testing.T
	opts   leader.Options
	leases typed.Client[*coordinationv1.Lease]
}

func newElection(t *testing.T) *election {
	t.Parallel()
	namespace := clustertest.Namespace(t)
	resource := typed.Resource{Group: "coordination.k8s.io", Version: "v1", Kind: "Lease", Plural: "leases", Namespaced: true}
	return &election{
		t, leader.Options{Namespace: namespace, Name: "lock", LeaseDuration: 4 * time.Second, RetryPeriod: 100 * time.Millisecond},
		typed.For[*coordinationv1.Lease](clustertest.Client(t), resource).Namespace(namespace),
	}
}

func (e *election) lease() coordinationv1.LeaseSpec {
	lease, err := e.leases.Get(e.Context(), "lock", rest.GetOptions{})
	require.NoError(e, err)
	return lease.Spec
}

func (e *election) edit(change func(*coordinationv1.Lease)) {
	_, err := e.leases.Modify(e.Context(), "lock", func(l *coordinationv1.Lease) error {
		change(l)
		return nil
	}, rest.UpdateOptions{})
	require.NoError(e, err)
}

// candidate is a call of Run whose work returns only when finish is closed.
type candidate struct {
	leads  chan context.Context
	finish chan struct{}
	done   chan error
	stop   context.CancelFunc
}

func (e *election) stand(cfg *rest.Config, identity string) candidate {
	ctx, stop := context.WithCancel(e.Context())
	c := candidate{make(chan context.Context, 1), make(chan struct{}), make(chan error, 1), stop}
	client, opts := clustertest.ClientFor(e, cfg), e.opts
	opts.Identity = identity
	go func() {
		c.done <- leader.Run(ctx, client, opts, func(ctx context.Context) error {
			c.leads <- ctx
			select {
			case <-c.finish:
			case <-e.Context().Done():
			}
			return nil
		})
	}()
	return c
}

func receive[T any](t testing.TB, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(time.Minute):
		t.Fatal("nothing arrived")
	}
	return value
}

func termOf(t testing.TB, ctx context.Context) int32 {
	term, ok := leader.Term(ctx)
	require.True(t, ok)
	return term
}

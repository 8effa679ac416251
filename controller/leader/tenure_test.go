package leader_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"

	"github.com/kubeskiff/skiff/controller/leader"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/internal/testing/faultproxy"
	"github.com/kubeskiff/skiff/rest"
)

func TestWorkEndsBeforeARivalLeads(t *testing.T) {
	for name, fault := range map[string]func(*faultproxy.Proxy){
		"renewals hang": (*faultproxy.Proxy).Stall,
		"renewals fail": func(p *faultproxy.Proxy) { p.Refuse(true); p.Cut() },
	} {
		t.Run(name, func(t *testing.T) {
			e := newElection(t)
			proxy, routed := faultproxy.Route(t, clustertest.Config(t))
			first := e.stand(routed, "first")
			work := receive(t, first.leads)
			held := leader.WhileHeld(work)
			rival := e.stand(clustertest.Config(t), "rival")
			fault(proxy)

			next := receive(t, rival.leads)
			assert.ErrorIs(t, context.Cause(work), leader.ErrLost)
			assert.ErrorIs(t, context.Cause(held), leader.ErrLost)
			assert.Equal(t, termOf(t, work)+1, termOf(t, next))
			assert.Empty(t, first.done, "Run returned before its work")
			close(first.finish)
			assert.ErrorIs(t, receive(t, first.done), leader.ErrLost)
		})
	}
}

func TestAStoppingLeaderKeepsTheLeaseUntilItsWorkReturns(t *testing.T) {
	e := newElection(t)
	first := e.stand(clustertest.Config(t), "first")
	work := receive(t, first.leads)
	rival := e.stand(clustertest.Config(t), "rival")
	first.stop()
	receive(t, work.Done())
	held := leader.WhileHeld(work)
	require.Never(t, func() bool { return len(rival.leads) > 0 || held.Err() != nil }, e.opts.LeaseDuration+time.Second, 50*time.Millisecond)

	close(first.finish)
	require.NoError(t, receive(t, first.done))
	assert.NotEqual(t, "first", *e.lease().HolderIdentity, "the Lease was left to expire")
	receive(t, rival.leads)
	receive(t, held.Done())
}

func TestALeaderOutlivesACutAndAnEdit(t *testing.T) {
	e := newElection(t)
	proxy, routed := faultproxy.Route(t, clustertest.Config(t))
	work := receive(t, e.stand(routed, "first").leads)
	proxy.Cut()
	e.edit(func(l *coordinationv1.Lease) { l.Labels = map[string]string{"team": "web"} })
	require.Never(t, func() bool { return work.Err() != nil }, e.opts.LeaseDuration, 50*time.Millisecond)
	lease, err := e.leases.Get(t.Context(), "lock", rest.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, "web", lease.Labels["team"])
}

func TestALeaderYieldsALeaseThatWasTaken(t *testing.T) {
	e := newElection(t)
	first := e.stand(clustertest.Config(t), "first")
	work := receive(t, first.leads)
	e.edit(func(l *coordinationv1.Lease) { l.Spec.HolderIdentity = new("usurper") })
	receive(t, work.Done())
	close(first.finish)
	assert.ErrorContains(t, receive(t, first.done), `leadership lost: the holder is now "usurper"`)
	assert.Equal(t, "usurper", *e.lease().HolderIdentity)
}

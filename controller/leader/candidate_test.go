package leader_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/controller/leader"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestExpiryGoesByTheRecordedDurationAndALocalStopwatch(t *testing.T) {
	for name, c := range map[string]struct {
		skew, own time.Duration
		recorded  int32
	}{
		"a holder with a slow clock and a longer lease":  {skew: -10 * time.Minute, own: 3 * time.Second, recorded: 5},
		"a holder with a fast clock and a shorter lease": {skew: 10 * time.Minute, own: time.Hour, recorded: 2},
	} {
		t.Run(name, func(t *testing.T) {
			e := newElection(t)
			now := func() *metav1.MicroTime { return &metav1.MicroTime{Time: time.Now().Add(c.skew)} }
			_, err := e.leases.Create(t.Context(), &coordinationv1.Lease{
				ObjectMeta: metav1.ObjectMeta{Name: "lock"},
				Spec:       coordinationv1.LeaseSpec{HolderIdentity: new("other"), LeaseDurationSeconds: &c.recorded, RenewTime: now(), LeaseTransitions: new(int32(7))},
			}, rest.CreateOptions{})
			require.NoError(t, err)
			e.opts.LeaseDuration = c.own
			holders := make(chan string, 10)
			e.opts.OnNewLeader = func(identity string) { holders <- identity }
			us := e.stand(clustertest.Config(t), "us")
			require.Equal(t, "other", receive(t, holders))

			renewed := time.Now()
			e.edit(func(l *coordinationv1.Lease) { l.Spec.RenewTime = now() })
			assert.EqualValues(t, 8, termOf(t, receive(t, us.leads)))
			assert.GreaterOrEqual(t, time.Since(renewed), time.Duration(c.recorded)*time.Second)
			assert.Equal(t, "us", receive(t, holders))
			assert.EqualValues(t, c.own.Seconds(), *e.lease().LeaseDurationSeconds)
		})
	}
}

func TestNeitherADeletedLeaseNorASharedIdentityMakesTwoLeaders(t *testing.T) {
	e := newElection(t)
	work := receive(t, e.stand(clustertest.Config(t), "twin").leads)
	seen := make(chan string, 10)
	e.opts.OnNewLeader = func(identity string) { seen <- identity }
	twin := e.stand(clustertest.Config(t), "twin")
	receive(t, seen)
	require.Never(t, func() bool { return len(twin.leads) > 0 }, time.Second, 50*time.Millisecond)

	require.NoError(t, e.leases.Delete(t.Context(), "lock", rest.DeleteOptions{}))
	next := receive(t, twin.leads)
	assert.ErrorIs(t, context.Cause(work), leader.ErrLost)
	assert.ErrorContains(t, context.Cause(work), "the Lease was deleted")
	assert.Greater(t, termOf(t, next), termOf(t, work))
}

package leader_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeskiff/skiff/controller/leader"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestRunReturnsTheErrorOfItsWorkAndReleases(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		client := clustertest.ClientFor(t, cfg)
		opts := leader.Options{Namespace: clustertest.NamespaceOn(t, cfg), Name: "lock", LeaseDuration: time.Hour}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		for term := range int32(3) {
			require.Equal(t, assert.AnError, leader.Run(ctx, client, opts, func(ctx context.Context) error {
				assert.Equal(t, term, termOf(t, ctx))
				return assert.AnError
			}))
		}
	})
}

func TestRunSaysWhyItNeverLed(t *testing.T) {
	e := newElection(t)
	nobody, err := clustertest.Cluster(t).User("nobody")
	require.NoError(t, err)
	err = receive(t, e.stand(nobody, "nobody").done)
	assert.True(t, apierrors.IsForbidden(err), "%v", err)

	receive(t, e.stand(clustertest.Config(t), "first").leads)
	second := e.stand(clustertest.Config(t), "second")
	second.stop()
	assert.ErrorIs(t, receive(t, second.done), context.Canceled)

	e.opts.Namespace = "missing"
	assert.ErrorContains(t, receive(t, e.stand(clustertest.Config(t), "lost").done), `namespaces "missing" not found`)
}

func TestOutsideRunThereIsNoTerm(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, ok := leader.Term(ctx)
	assert.False(t, ok)
	assert.NoError(t, leader.WhileHeld(ctx).Err())
}

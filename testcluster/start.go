package testcluster

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/kubeskiff/skiff/rest"
)

var errTestDeadline = errors.New("the test's time limit is near; raise go test's -timeout, " +
	"or build ahead with: go run github.com/kubeskiff/skiff/cmd/testcluster -build")

// Start runs a control plane until the test ends, and returns an administrator's
// config for it. A start takes some seconds, so share one among subtests.
func Start(t testing.TB) *rest.Config {
	t.Helper()
	ctx := t.Context()
	// Give up in time to explain, rather than in go test's dump of goroutines.
	if t, ok := t.(*testing.T); ok {
		if deadline, ok := t.Deadline(); ok {
			var cancel context.CancelFunc
			ctx, cancel = context.WithDeadlineCause(ctx, deadline.Add(-time.Second), errTestDeadline)
			defer cancel()
		}
	}
	c, err := Launch(ctx, Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Error(err)
		}
	})
	return c.Config()
}

package leader

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/internal/transport/lane"
	"github.com/kubeskiff/skiff/rest"
)

// attemptsPerDeadline is how many attempts fit between a renewal's turn and its deadline.
const attemptsPerDeadline = 8

var errLate = errors.New("the server has not answered yet")

// A change edits the Lease for an attempt that is sent at the given time.
type change func(spec *coordinationv1.LeaseSpec, sent time.Time)

// attempt is one try at a write, and its result.
type attempt struct {
	lane  *lane.Lane
	sent  time.Time
	lease *coordinationv1.Lease
	err   error
}

// write changes the Lease, and returns when the attempt that did so was sent. It
// keeps trying until ctx ends or the Lease is lost, and tells trouble of each setback.
//
// An attempt that has no answer yet may be on a dead connection, or well along in
// the server's queue. So it is reported as errLate but left to run, and the next
// starts beside it on a new connection. The first to succeed ends the others.
func (t *tenure) write(ctx context.Context, edit change, trouble func(error)) (time.Time, error) {
	var attempts sync.WaitGroup
	defer attempts.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	lanes := []*lane.Lane{t.lane}
	defer func() {
		for _, l := range lanes {
			if l != t.lane {
				l.Close()
			}
		}
	}()

	results := make(chan attempt)
	var pending int
	start := func(a attempt) {
		pending++
		a.sent, a.lease = time.Now(), t.lease
		attempts.Go(func() {
			a.lease, a.err = t.update(a.lane.Carry(ctx), a, edit)
			select {
			case results <- a:
			case <-ctx.Done():
			}
		})
	}
	start(attempt{lane: t.lane})
	turns := time.NewTicker(max((t.RenewDeadline-t.RetryPeriod)/attemptsPerDeadline, time.Millisecond))
	defer turns.Stop()
	for {
		select {
		case <-turns.C:
			if pending > 0 {
				trouble(errLate)
				lanes = append(lanes, replacementLane())
			}
			start(attempt{lane: lanes[len(lanes)-1]})
		case a := <-results:
			pending--
			switch {
			case a.err == nil:
				t.lease, t.lane = a.lease, a.lane
				return a.sent, nil
			case errors.Is(a.err, ErrLost), errors.Is(a.err, rest.ErrClosed):
				return time.Time{}, a.err
			case ctx.Err() == nil:
				trouble(a.err)
			}
		case <-ctx.Done():
			return time.Time{}, context.Cause(ctx)
		}
	}
}

func replacementLane() *lane.Lane {
	l := lane.New()
	l.Replacement = true
	return l
}

// update changes the Lease, provided that it still records this tenure. A conflict
// need not mean otherwise: an earlier reply may have been lost, or a label added.
func (t *tenure) update(ctx context.Context, a attempt, edit change) (*coordinationv1.Lease, error) {
	lease := a.lease.DeepCopy()
	for {
		lease.Spec.LeaseDurationSeconds = new(int32(t.LeaseDuration / time.Second))
		edit(&lease.Spec, a.sent)
		written, err := t.leases.Update(ctx, lease, rest.UpdateOptions{})
		if !apierrors.IsConflict(err) && !failure.Absent(err) {
			return written, err
		}

		lease, err = t.leases.Get(ctx, t.Name, rest.GetOptions{})
		switch {
		case failure.Absent(err):
			return nil, fmt.Errorf("%w: the Lease was deleted", ErrLost)
		case err != nil:
			return nil, err
		case holderOf(lease) != t.Identity || !lease.Spec.AcquireTime.Equal(a.lease.Spec.AcquireTime):
			return nil, fmt.Errorf("%w: the holder is now %q", ErrLost, holderOf(lease))
		}
	}
}

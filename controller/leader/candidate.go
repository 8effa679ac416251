package leader

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"reflect"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/transport/backoff"
	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/internal/transport/lane"
	"github.com/kubeskiff/skiff/rest"
)

// candidate watches a Lease for its chance to take it.
type candidate struct {
	Options
	leases typed.Client[*coordinationv1.Lease]
	lane   *lane.Lane
	gate   *lane.Gate // of the client
	log    *slog.Logger

	last    *coordinationv1.Lease // as last seen to exist; nil before that
	missing bool                  // it did not exist at the last look
	expiry  time.Time             // by this process's monotonic clock
}

// campaign returns once the Lease is this candidate's.
func (c *candidate) campaign(ctx context.Context) (*tenure, error) {
	var trouble error
	var refusals failure.Refusals
	for {
		t, err := c.try(ctx)
		switch {
		case t != nil:
			return t, nil
		case ctx.Err() != nil:
		case err == nil, apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
			trouble = nil
		case errors.Is(err, rest.ErrClosed), c.last == nil && refusals.Final(err):
			return nil, err
		default:
			trouble = err
			c.log.Warn("candidate cannot get at the lease, and keeps trying", "error", err)
			if errors.Is(err, context.DeadlineExceeded) {
				c.lane.Close()
				c.lane = replacementLane()
			}
		}

		pause := c.RetryPeriod
		if left := time.Until(c.expiry); left > 0 {
			pause = min(pause, left)
		}
		if err := backoff.Sleep(ctx, pause); err != nil {
			if trouble != nil {
				err = fmt.Errorf("%w; the last attempt: %w", err, trouble)
			}
			return nil, err
		}
	}
}

// try looks at the Lease, and takes it if it is free. The resourceVersion lets
// only one of several candidates succeed.
func (c *candidate) try(ctx context.Context) (*tenure, error) {
	ctx, cancel := context.WithTimeout(c.lane.Carry(ctx), c.attemptTimeout())
	defer cancel()
	lease, err := c.leases.Get(ctx, c.Name, rest.GetOptions{})
	if failure.Absent(err) {
		lease = nil
	} else if err != nil {
		return nil, err
	}
	c.observe(lease)
	if time.Now().Before(c.expiry) {
		return nil, nil
	}

	claim := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: c.Name}}
	if lease != nil {
		claim = lease.DeepCopy()
	}
	var term int32
	if c.last != nil {
		term = valueOf(c.last.Spec.LeaseTransitions) + 1
	}
	sent := time.Now()
	claim.Spec.HolderIdentity, claim.Spec.LeaseTransitions = &c.Identity, &term
	claim.Spec.LeaseDurationSeconds = new(int32(c.LeaseDuration / time.Second))
	claim.Spec.AcquireTime, claim.Spec.RenewTime = &metav1.MicroTime{Time: sent}, &metav1.MicroTime{Time: sent}
	if lease == nil {
		claim, err = c.leases.Create(ctx, claim, rest.CreateOptions{})
	} else {
		claim, err = c.leases.Update(ctx, claim, rest.UpdateOptions{})
	}
	if err != nil {
		return nil, err
	}
	c.observe(claim)
	if time.Since(sent) >= c.RenewDeadline { // the process was held up
		return nil, nil
	}
	return &tenure{candidate: c, lease: claim, term: term, sent: sent}, nil
}

// attemptTimeout leaves time for another attempt when one hangs.
func (c *candidate) attemptTimeout() time.Duration { return c.RenewDeadline / 2 }

// observe restarts the count towards expiry if the Lease has changed. Its
// deletion, given as nil, is a change too: the holder may not know of it yet. A
// holder with this candidate's identity is another process, and gets no less time.
func (c *candidate) observe(lease *coordinationv1.Lease) {
	changed := c.missing != (lease == nil)
	c.missing = lease == nil
	if lease != nil {
		changed = changed || c.last == nil || !reflect.DeepEqual(c.last.Spec, lease.Spec)
		if holder := holderOf(lease); holder != "" && holder != holderOf(c.last) && c.OnNewLeader != nil {
			c.OnNewLeader(holder)
		}
		c.last = lease
	}
	switch {
	case holderOf(c.last) == "":
		c.expiry = time.Time{}
	case !changed:
	case c.last.Spec.LeaseDurationSeconds == nil:
		c.expiry = time.Now().Add(c.LeaseDuration)
	default:
		c.expiry = time.Now().Add(time.Duration(*c.last.Spec.LeaseDurationSeconds) * time.Second)
	}
}

func holderOf(lease *coordinationv1.Lease) string {
	if lease == nil {
		return ""
	}
	return valueOf(lease.Spec.HolderIdentity)
}

func valueOf[T any](p *T) (value T) {
	if p != nil {
		value = *p
	}
	return value
}

package leader

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/internal/transport/backoff"
	"github.com/kubeskiff/skiff/rest"
)

// tenure is one unbroken hold on the Lease.
type tenure struct {
	*candidate
	term  int32
	sent  time.Time             // when the claim was
	held  context.Context       // ends when the Lease is lost, or the work has returned
	lease *coordinationv1.Lease // as last written or read; keep's while that runs
}

// serve runs work, and keeps the Lease for exactly as long as that takes.
func (t *tenure) serve(ctx context.Context, work func(context.Context) error) error {
	t.log.Info("became the leader", "term", t.term)
	err := t.whileKeeping(ctx, work)
	if lost := context.Cause(t.held); errors.Is(lost, ErrLost) {
		lost = fmt.Errorf("hold lease %q in namespace %q: %w", t.Name, t.Namespace, lost)
		if errors.Is(err, ErrLost) || errors.Is(err, context.Canceled) {
			return lost
		}
		return errors.Join(lost, err)
	}
	t.release(context.WithoutCancel(ctx))
	return err
}

func (t *tenure) whileKeeping(ctx context.Context, work func(context.Context) error) error {
	var end context.CancelCauseFunc
	t.held, end = context.WithCancelCause(context.WithoutCancel(ctx))
	var keeper sync.WaitGroup
	defer keeper.Wait()
	defer end(nil)
	keeper.Go(func() { t.keep(end) })

	ctx, cancel := t.bind(context.WithValue(ctx, tenureKey{}, t))
	defer cancel(nil)
	return work(ctx)
}

// bind returns a child of ctx that also ends with the tenure.
func (t *tenure) bind(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if t.held.Err() != nil {
		cancel(context.Cause(t.held))
	}
	context.AfterFunc(t.held, func() { cancel(context.Cause(t.held)) })
	return ctx, cancel
}

// keep renews the Lease until the tenure ends. The deadline has a timer of its
// own, so that no request can hold it up.
func (t *tenure) keep(lose context.CancelCauseFunc) {
	expiry := time.AfterFunc(t.RenewDeadline-time.Since(t.sent), func() {
		lose(fmt.Errorf("%w: no renewal succeeded for %v", ErrLost, t.RenewDeadline))
	})
	defer expiry.Stop()
	for sent := t.sent; backoff.Sleep(t.held, time.Until(sent.Add(t.RetryPeriod))) == nil; {
		sent = time.Now()
		err := t.write(t.held, func(spec *coordinationv1.LeaseSpec) { spec.RenewTime = &metav1.MicroTime{Time: sent} })
		switch {
		case err == nil:
			expiry.Reset(t.RenewDeadline - time.Since(sent))
		case errors.Is(err, ErrLost):
			lose(err)
		case t.held.Err() == nil:
			t.log.Warn("leader cannot renew its lease", "error", err)
		}
	}
}

// release frees the Lease as client-go does. If that fails, it expires instead.
func (t *tenure) release(ctx context.Context) {
	err := t.write(ctx, func(spec *coordinationv1.LeaseSpec) {
		spec.HolderIdentity, spec.LeaseDurationSeconds, spec.RenewTime = new(""), new(int32(1)), new(metav1.NowMicro())
	})
	if err != nil {
		t.log.Warn("leader cannot release its lease, which will expire instead", "error", err)
	}
}

// write changes the Lease, provided that it still records this tenure. A conflict
// need not mean otherwise: an earlier reply may have been lost, or a label added.
func (t *tenure) write(ctx context.Context, change func(*coordinationv1.LeaseSpec)) error {
	ctx, cancel := context.WithTimeout(ctx, t.attemptTimeout())
	defer cancel()
	for {
		lease := t.lease.DeepCopy()
		lease.Spec.LeaseDurationSeconds = new(int32(t.LeaseDuration / time.Second))
		change(&lease.Spec)
		lease, err := t.leases.Update(ctx, lease, rest.UpdateOptions{})
		if err == nil {
			t.lease = lease
		}
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return err
		}

		switch lease, err = t.leases.Get(ctx, t.Name, rest.GetOptions{}); {
		case apierrors.IsNotFound(err):
			return fmt.Errorf("%w: the Lease was deleted", ErrLost)
		case err != nil:
			return err
		case holderOf(lease) != t.Identity || !lease.Spec.AcquireTime.Equal(t.lease.Spec.AcquireTime):
			return fmt.Errorf("%w: the holder is now %q", ErrLost, holderOf(lease))
		}
		t.lease = lease
	}
}

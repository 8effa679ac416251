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
	term int32
	held context.Context // ends when the Lease is lost, or the work has returned

	// These, and the candidate's lane, belong to keep while that runs.
	sent      time.Time             // when the last write that succeeded was sent
	lease     *coordinationv1.Lease // as that write left it
	widenGate func()                // nil unless other requests are held back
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

	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, tenureKey{}, t))
	defer cancel(nil)
	context.AfterFunc(t.held, func() { cancel(context.Cause(t.held)) })
	return work(ctx)
}

// keep renews the Lease until the tenure ends. The deadline has a timer of its
// own, so that no request can hold it up.
//
// From a renewal that is late until one that is prompt, the client's other
// requests are held back, in case they are what fills the server's queue.
func (t *tenure) keep(lose context.CancelCauseFunc) {
	expiry := time.AfterFunc(t.RenewDeadline-time.Since(t.sent), func() {
		lose(fmt.Errorf("%w: no renewal succeeded for %v", ErrLost, t.RenewDeadline))
	})
	defer expiry.Stop()
	defer t.letOthersGo()
	renew := func(spec *coordinationv1.LeaseSpec, sent time.Time) { spec.RenewTime = &metav1.MicroTime{Time: sent} }
	for backoff.Sleep(t.held, time.Until(t.sent.Add(t.RetryPeriod))) == nil {
		prompt := true
		sent, err := t.write(t.held, renew, func(err error) {
			if errors.Is(err, errLate) || apierrors.IsTooManyRequests(err) {
				prompt = false
				t.holdOthersBack()
			} else {
				t.log.Warn("leader cannot renew its lease", "error", err)
			}
		})
		if errors.Is(err, rest.ErrClosed) {
			err = fmt.Errorf("%w: %w", ErrLost, err)
		}
		if err != nil {
			lose(err)
			return
		}
		t.sent = sent
		expiry.Reset(t.RenewDeadline - time.Since(sent))
		if prompt {
			t.letOthersGo()
		}
	}
}

func (t *tenure) holdOthersBack() {
	if t.widenGate == nil {
		t.log.Warn("lease renewal is late; slowing the client's other requests until one is prompt")
		t.widenGate = t.gate.Narrow()
	}
}

func (t *tenure) letOthersGo() {
	if t.widenGate != nil {
		t.widenGate()
		t.widenGate = nil
	}
}

// release frees the Lease as client-go does. If that fails, it expires instead.
func (t *tenure) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, t.attemptTimeout())
	defer cancel()
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	_, err := t.write(ctx, func(spec *coordinationv1.LeaseSpec, sent time.Time) {
		spec.HolderIdentity, spec.LeaseDurationSeconds, spec.RenewTime = new(""), new(int32(1)), &metav1.MicroTime{Time: sent}
	}, func(err error) {
		if !errors.Is(err, errLate) {
			giveUp(err)
		}
	})
	if err != nil {
		t.log.Warn("leader cannot release its lease, which will expire instead", "error", err)
	}
}

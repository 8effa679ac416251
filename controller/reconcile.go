package controller

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/cache"
	"github.com/kubeskiff/skiff/internal/cache/store"
)

// Result is what a reconcile that succeeded asks for next. The zero value waits
// for the next change.
type Result struct {
	// RequeueAfter, if positive, reconciles the object again after this long.
	RequeueAfter time.Duration
}

// Terminal marks an error that retrying cannot mend, such as a wrong spec. It is
// logged, and the object waits for its next change. Terminal(nil) is nil.
func Terminal(err error) error {
	if err == nil {
		return nil
	}
	return terminalError{err}
}

type terminalError struct{ error }

func (e terminalError) Unwrap() error { return e.error }

type panicError struct {
	value any
	stack []byte
}

func (e *panicError) Error() string { return fmt.Sprintf("panic: %v\n%s", e.value, e.stack) }

// recoverInto, when deferred, turns a panic into an error.
func recoverInto(err *error) {
	if value := recover(); value != nil {
		*err = &panicError{value, debug.Stack()}
	}
}

var errTimeout = fmt.Errorf("the reconcile outlasted Options.Timeout: %w", context.DeadlineExceeded)

// handleNext takes one key through its reconcile, and reports whether to go on.
// Waiting ends with live, and the reconcile itself with work.
func (c *Controller) handleNext(live, work context.Context) bool {
	key, waited, err := c.queue.get(live)
	if err != nil {
		return false
	}
	defer c.queue.Done(key)

	start, p, causes := time.Now(), c.newPass(key), c.history.takeCauses(key)
	c.echoes.forget(key)
	defer p.lowerFences()
	entry, held, err := c.load(live, p)
	if live.Err() != nil || work.Err() != nil {
		return false // a later Run queues every key afresh
	}
	if held {
		c.history.addCauses(key, causes...)
		return true
	}
	report := Report{Controller: c.opts.Name, Waited: waited, CacheWait: time.Since(start) + c.holds.unpark(key)}
	call := c.prepareCall(p, entry, err)
	c.first.release(key)
	if call == nil {
		c.queue.Forget(key)
		c.tracker.keepOnly(key, 0)
		c.history.forget(key)
		return true
	}

	start = time.Now()
	base := p.attach(work)
	ctx, cancel := c.withTimeout(base)
	defer cancel()
	result, err := c.wrap(ctx, key, call)
	p.lowerFences() // a deletion reads no lister
	report.TimedOut = errors.Is(context.Cause(ctx), errTimeout)
	switch {
	case p.needsFinalizing():
		err = c.afterReconcile(base, p.finalize, err)
	case p.lacksWitness:
		err = c.afterReconcile(base, p.renewWitness, err)
	}
	report.Took = time.Since(start)
	report.Outcome = c.conclude(ctx, p, result, err)
	c.decideEchoes(p, report.Outcome)
	c.remember(p, &record{id: p.id, started: start, took: report.Took, outcome: report.Outcome, causes: causes})
	if c.opts.Metrics != nil {
		c.opts.Metrics.Reconciled(report)
	}
	return true
}

func (c *Controller) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	if c.opts.Timeout == 0 {
		return ctx, func() {}
	}
	return context.WithTimeoutCause(ctx, c.opts.Timeout, errTimeout)
}

// afterReconcile does the controller's own part of a pass, whatever the reconcile has
// returned, and with time of its own. Its failure is retried even after a Terminal error.
func (c *Controller) afterReconcile(ctx context.Context, part func(context.Context) error, reconcileErr error) error {
	ctx, cancel := c.withTimeout(ctx)
	defer cancel()
	switch err := part(ctx); {
	case err == nil:
		return reconcileErr
	case reconcileErr == nil:
		return err
	default:
		return fmt.Errorf("%w; the reconcile returned: %s", err, reconcileErr.Error())
	}
}

// remember keeps what a pass read and did, for as long as its object exists.
func (c *Controller) remember(p *pass, r *record) {
	c.tracker.keepOnly(p.key, p.id)
	if p.owner == nil && r.outcome == Succeeded {
		c.history.forget(p.key)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	r.steps = p.steps
	p.steps, p.declared = nil, nil // a pending write may hold on to the pass
	c.history.add(p.key, r)
}

// load returns an object's entry, or nil, once the caches show the writes that concern it.
// If they do not, the key is held, and is queued again when they do.
func (c *Controller) load(ctx context.Context, p *pass) (_ *store.Entry, held bool, _ error) {
	key := p.key
	if key.Namespace == "" && c.primary.Resource().Namespaced {
		return nil, false, Terminal(errors.New("the key has no namespace, but the resource is namespaced"))
	}
	if held, err := c.awaitWrites(ctx, p); held || err != nil {
		return nil, held, err
	}
	switch entry, err := cache.Of(c.primary).Store.Get(key.Namespace, key.Name); {
	case errors.Is(err, store.ErrUnavailable), entry != nil && c.awaitsNamespace(ctx, key):
		return nil, true, nil
	case entry == nil || err != nil:
		return nil, false, err
	default:
		return entry, false, nil
	}
}

// call is the user's part of a pass.
type call func(context.Context) (Result, error)

// prepareCall returns what to do about the result of load, or nil if the object has
// gone and nothing is owed for it.
func (c *Controller) prepareCall(p *pass, entry *store.Entry, err error) call {
	if undecodable, ok := errors.AsType[*cache.UndecodableError](err); ok {
		p.setOwner(undecodable.Metadata)
		return func(ctx context.Context) (Result, error) { return Result{}, c.callUndecodable(ctx, undecodable) }
	}
	if err != nil {
		return func(context.Context) (Result, error) { return Result{}, err }
	}
	var obj typed.Object
	if entry != nil {
		obj, p.entry = cache.Of(c.primary).Store.Object(entry, 0), entry
		p.setOwner(obj)
	}
	gone := c.seen.gone(p.key, obj)
	if obj == nil && !gone {
		return nil
	}
	return func(ctx context.Context) (Result, error) { return c.callReconcile(ctx, p, obj, gone) }
}

// wrap makes a call through Options.Wrap.
func (c *Controller) wrap(ctx context.Context, key types.NamespacedName, next call) (result Result, err error) {
	if c.opts.Wrap == nil {
		return next(ctx)
	}
	defer recoverInto(&err)
	err = c.opts.Wrap(ctx, key, func(ctx context.Context) (err error) {
		result, err = next(ctx)
		return err
	})
	return result, err
}

func (c *Controller) callUndecodable(ctx context.Context, undecodable *cache.UndecodableError) (err error) {
	if c.opts.OnUndecodable == nil {
		return Terminal(undecodable)
	}
	defer recoverInto(&err)
	return c.opts.OnUndecodable(ctx, undecodable.Metadata.DeepCopy(), undecodable.Unwrap())
}

// callReconcile runs the user's functions: OnGone for a key's last object if that has
// gone, and reconcile for its present one if there is one.
func (c *Controller) callReconcile(ctx context.Context, p *pass, obj typed.Object, gone bool) (_ Result, err error) {
	defer recoverInto(&err)
	key := p.key
	if gone {
		err = c.opts.OnGone(ctx, key)
		if err == nil || isTerminal(err) {
			c.seen.forget(key)
			if err != nil && obj != nil {
				c.queue.Add(key) // the new object is not to blame
			}
		}
	}
	if err != nil || obj == nil {
		return Result{}, err
	}
	c.seen.note(key, obj.GetUID())
	p.setActive(true)
	defer p.setActive(false)
	return c.reconcile(ctx, obj)
}

func isTerminal(err error) bool {
	_, terminal := errors.AsType[terminalError](err)
	return terminal
}

// conclude logs a failure, and queues the key again if it should be.
func (c *Controller) conclude(ctx context.Context, p *pass, result Result, err error) Outcome {
	key := p.key
	switch {
	case err == nil || p.onlyAbsences(err):
		return c.concludeWell(ctx, p, result, err)
	case isTerminal(err):
		c.queue.Forget(key)
		p.logger().ErrorContext(ctx, "reconcile failed, and waits for a change", "error", err)
		return GaveUp
	}
	c.queue.Retry(key)
	if stall, ok := errors.AsType[*cache.StallError](err); ok { // the backoff may outlast the stall by minutes
		stall.Write.WhenShown(func() { c.queue.Add(key) })
	}
	level := slog.LevelError
	if apierrors.IsConflict(err) {
		level = slog.LevelInfo // routine: somebody else wrote first
	}
	p.logger().Log(ctx, level, "reconcile failed, and will be retried", "error", err)
	if _, panicked := errors.AsType[*panicError](err); panicked {
		return Panicked
	}
	return Failed
}

// concludeWell is conclude for a reconcile that has done all that it can.
func (c *Controller) concludeWell(ctx context.Context, p *pass, result Result, absence error) Outcome {
	if p.hasFailedRead() { // no event may tell that the read would now succeed
		c.queue.Retry(p.key)
	} else {
		c.queue.Forget(p.key)
	}
	if result.RequeueAfter > 0 {
		c.queue.AddAfter(p.key, result.RequeueAfter)
	}
	switch {
	case absence != nil:
		p.logger().InfoContext(ctx, "reconcile waits for an object", "error", absence)
		return Waiting
	case result.RequeueAfter > 0:
		return Requeued
	}
	return Succeeded
}

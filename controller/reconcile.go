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

	obj, err := c.load(live, key)
	if live.Err() != nil || work.Err() != nil {
		return false // a later Run queues every key afresh
	}
	gone := err == nil && c.seen.gone(key, obj)
	if err == nil && obj == nil && !gone {
		c.queue.Forget(key)
		return true
	}

	report, start := Report{Controller: c.opts.Name, Waited: waited}, time.Now()
	var result Result
	if err == nil {
		if c.opts.Timeout > 0 {
			var cancel context.CancelFunc
			work, cancel = context.WithTimeoutCause(work, c.opts.Timeout, errTimeout)
			defer cancel()
		}
		result, err = c.call(work, key, obj, gone)
		report.TimedOut = errors.Is(context.Cause(work), errTimeout)
	}
	report.Took = time.Since(start)
	report.Outcome = c.conclude(key, result, err)
	if c.opts.Metrics != nil {
		c.opts.Metrics.Reconciled(report)
	}
	return true
}

// load returns an object, or nil, from caches that hold the client's writes.
func (c *Controller) load(ctx context.Context, key types.NamespacedName) (typed.Object, error) {
	if key.Namespace == "" && c.primary.Resource().Namespaced {
		return nil, Terminal(errors.New("the key has no namespace, but the resource is namespaced"))
	}
	if err := c.waitCurrent(ctx); err != nil {
		return nil, err
	}
	lister, err := c.primary.Lister(ctx)
	if err != nil {
		return nil, err
	}
	obj, err := lister.Namespace(key.Namespace).Get(key.Name)
	if err != nil && apierrors.IsNotFound(err) {
		return nil, nil
	}
	return obj, err
}

// call runs the user's functions: OnGone for a key's last object if that has
// gone, and reconcile for its present one if there is one.
func (c *Controller) call(ctx context.Context, key types.NamespacedName, obj typed.Object, gone bool) (_ Result, err error) {
	defer recoverInto(&err)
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
	return c.reconcile(ctx, obj)
}

func isTerminal(err error) bool {
	_, terminal := errors.AsType[terminalError](err)
	return terminal
}

// conclude logs a failure, and queues the key again if it should be.
func (c *Controller) conclude(key types.NamespacedName, result Result, err error) Outcome {
	switch {
	case err == nil && result.RequeueAfter > 0:
		c.queue.Forget(key)
		c.queue.AddAfter(key, result.RequeueAfter)
		return Requeued
	case err == nil:
		c.queue.Forget(key)
		return Succeeded
	case isTerminal(err):
		c.queue.Forget(key)
		c.logFailure(slog.LevelError, "reconcile failed, and waits for a change", key, err)
		return GaveUp
	}
	c.queue.Retry(key)
	level := slog.LevelError
	if apierrors.IsConflict(err) {
		level = slog.LevelInfo // routine: somebody else wrote first
	}
	c.logFailure(level, "reconcile failed, and will be retried", key, err)
	if _, panicked := errors.AsType[*panicError](err); panicked {
		return Panicked
	}
	return Failed
}

func (c *Controller) logFailure(level slog.Level, message string, key types.NamespacedName, err error) {
	c.opts.Logger.Log(context.Background(), level, message, "namespace", key.Namespace, "name", key.Name, "error", err)
}

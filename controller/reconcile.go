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
	"github.com/kubeskiff/skiff/internal/transport/ledger"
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

	start := time.Now()
	obj, held, err := c.load(live, key)
	if live.Err() != nil || work.Err() != nil {
		return false // a later Run queues every key afresh
	}
	if held {
		return true
	}
	report := Report{Controller: c.opts.Name, Waited: waited, CacheWait: time.Since(start) + c.holds.unpark(key)}
	gone := err == nil && c.seen.gone(key, obj)
	if err == nil && obj == nil && !gone {
		c.queue.Forget(key)
		return true
	}

	ctx := ledger.WithAuthor(work, &ledger.Author{Controller: c, Key: key})
	if c.opts.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.opts.Timeout, errTimeout)
		defer cancel()
	}
	start = time.Now()
	var result Result
	if undecodable, ok := errors.AsType[*cache.UndecodableError](err); ok {
		err = c.callUndecodable(ctx, undecodable)
	} else if err == nil {
		result, err = c.call(ctx, key, obj, gone)
	}
	report.Took, report.TimedOut = time.Since(start), errors.Is(context.Cause(ctx), errTimeout)
	report.Outcome = c.conclude(ctx, key, result, err)
	if c.opts.Metrics != nil {
		c.opts.Metrics.Reconciled(report)
	}
	return true
}

// load returns an object, or nil, once the caches show the writes that concern it.
// If they do not, the key is held, and is queued again when they do.
func (c *Controller) load(ctx context.Context, key types.NamespacedName) (_ typed.Object, held bool, _ error) {
	if key.Namespace == "" && c.primary.Resource().Namespaced {
		return nil, false, Terminal(errors.New("the key has no namespace, but the resource is namespaced"))
	}
	if held, err := c.awaitWrites(ctx, key); held || err != nil {
		return nil, held, err
	}
	objects := cache.Of(c.primary).Store
	switch entry, err := objects.Get(key.Namespace, key.Name); {
	case errors.Is(err, store.ErrUnavailable), entry != nil && c.awaitsNamespace(ctx, key):
		return nil, true, nil
	case entry == nil || err != nil:
		return nil, false, err
	default:
		return objects.Object(entry, 0), false, nil
	}
}

func (c *Controller) callUndecodable(ctx context.Context, undecodable *cache.UndecodableError) (err error) {
	if c.opts.OnUndecodable == nil {
		return Terminal(undecodable)
	}
	defer recoverInto(&err)
	return c.opts.OnUndecodable(ctx, undecodable.Metadata.DeepCopy(), undecodable.Unwrap())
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
func (c *Controller) conclude(ctx context.Context, key types.NamespacedName, result Result, err error) Outcome {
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
		c.logFailure(ctx, slog.LevelError, "reconcile failed, and waits for a change", key, err)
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
	c.logFailure(ctx, level, "reconcile failed, and will be retried", key, err)
	if _, panicked := errors.AsType[*panicError](err); panicked {
		return Panicked
	}
	return Failed
}

func (c *Controller) logFailure(ctx context.Context, level slog.Level, message string, key types.NamespacedName, err error) {
	c.opts.Logger.Log(ctx, level, message, "namespace", key.Namespace, "name", key.Name, "error", err)
}

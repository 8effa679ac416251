package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/controller/leader"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/transport/backoff"
)

// Options tune a controller. The zero value works.
type Options struct {
	// Name labels logs and metrics. It defaults to the kind in lower case.
	Name string
	// Workers is how many objects are reconciled at once. It defaults to 1.
	Workers int
	// Filter picks the modifications of an object that cause its reconcile.
	Filter Filter
	// Resync reconciles every object at this interval, from the cache, for state
	// that no informer watches. Zero means never.
	Resync time.Duration
	// OnGone is called for an object that has left the cache, because it was
	// deleted or no longer matches the informer's selectors. It is retried like a
	// reconcile, and succeeds before a new object of that name is reconciled.
	// It misses deletes while no process runs: cleanup that must happen needs a finalizer.
	OnGone func(ctx context.Context, key types.NamespacedName) error
	// Timeout ends the context of each reconcile. Zero means no limit.
	Timeout time.Duration
	// Backoff spaces out the retries of an object that fails.
	Backoff Backoff
	// ShutdownGrace is how long running reconciles have, after Run's context has
	// ended, before theirs does. It defaults to 20 seconds, within a pod's usual 30.
	ShutdownGrace time.Duration
	// Logger defaults to slog.Default().
	Logger *slog.Logger
	// Metrics, if set, measures the queue and the reconciles.
	Metrics Metrics
}

// Controller reconciles the objects of one informer. It is safe for concurrent use.
type Controller struct {
	primary   *informers.Informer[typed.Object]
	reconcile func(context.Context, typed.Object) (Result, error)
	opts      Options
	queue     Queue[types.NamespacedName]
	seen      *seen // nil without OnGone

	mu       sync.Mutex // guards the rest, which does not change while running
	running  bool
	sources  []Source // the primary's is first
	required []*informers.Informer[typed.Object]
	optional []*optional
}

// New returns a controller that calls reconcile for each object of an informer.
// The object is the call's own copy.
func New[T typed.Object](inf *informers.Informer[T], reconcile func(context.Context, T) (Result, error), opts Options) *Controller {
	opts.Name = cmp.Or(opts.Name, strings.ToLower(inf.Resource().Kind))
	opts.Workers = cmp.Or(opts.Workers, 1)
	opts.ShutdownGrace = cmp.Or(opts.ShutdownGrace, 20*time.Second)
	opts.Logger = cmp.Or(opts.Logger, slog.Default()).With("controller", opts.Name)
	c := &Controller{
		primary:   inf.Untyped(),
		reconcile: func(ctx context.Context, obj typed.Object) (Result, error) { return reconcile(ctx, obj.(T)) },
		opts:      opts,
	}
	c.queue.Backoff = opts.Backoff
	if opts.OnGone != nil {
		c.seen = &seen{uids: map[types.NamespacedName]types.UID{}}
	}
	c.Watch(c.ownSource(), opts.Filter)
	return c
}

// Enqueue asks for an object to be reconciled. A key that is not in the cache,
// such as one of another shard, is dropped when its turn comes.
func (c *Controller) Enqueue(key types.NamespacedName) { c.queue.Add(c.scoped(key)) }

// EnqueueAfter calls Enqueue after a delay. Of a key's delays, only the one that
// ends first is kept.
func (c *Controller) EnqueueAfter(key types.NamespacedName, delay time.Duration) {
	c.queue.AddAfter(c.scoped(key), delay)
}

// scoped gives a cluster-scoped object one key, whichever namespace refers to it.
func (c *Controller) scoped(key types.NamespacedName) types.NamespacedName {
	if !c.primary.Resource().Namespaced {
		key.Namespace = ""
	}
	return key
}

// Run waits for the informers to sync, then reconciles until ctx ends, and
// returns nil once the running reconciles have. It returns an error if an informer
// is refused or stops, or if ctx's deadline passes before they have synced.
//
// The informers keep running until then, even if their own context ends.
// Run may be called again after it has returned, as for a new term as leader.
func (c *Controller) Run(ctx context.Context) error {
	err := c.begin()
	if err == nil {
		defer c.end()
		err = c.run(ctx)
	}
	if err != nil {
		return fmt.Errorf("run controller %q: %w", c.opts.Name, err)
	}
	return nil
}

func (c *Controller) begin() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running {
		return errors.New("it is running already")
	}
	if o := c.opts; o.Workers < 0 || min(o.Resync, o.Timeout, o.ShutdownGrace, o.Backoff.First, o.Backoff.Max) < 0 {
		return errors.New("Options.Workers and the durations in Options cannot be negative")
	}
	for _, s := range c.sources[1:] {
		if err := s.check(c.primary); err != nil {
			return err
		}
	}
	c.running = true
	return nil
}

func (c *Controller) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = false
}

// siblingDelay is how long after an informer's context Run's own may end, for
// both to count as one shutdown: the children of a context end one by one.
const siblingDelay = 100 * time.Millisecond

func (c *Controller) run(ctx context.Context) error {
	if c.opts.Metrics != nil {
		defer c.opts.Metrics.Running(c.opts.Name, c.opts.Workers, c.queue.Status)()
	}
	live, stop := context.WithCancelCause(ctx)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer stop(nil)
	for _, s := range c.sources {
		defer s.informer.Hold(stop)() // for the reconciles that finish during shutdown
		handler := c.follow(live, s)  // subscribed before any reconcile reads the cache
		helpers.Go(func() { <-handler.Done() })
	}

	err := c.waitCurrent(live)
	switch {
	case err == nil:
		for _, key := range c.seen.keys() { // they may have gone since the last Run
			c.queue.AddBackground(key)
		}
		helpers.Go(func() { c.resync(live) })
		helpers.Go(func() { c.awaitOptional(live) })
		c.runWorkers(live)
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return err
	}
	_ = backoff.Sleep(ctx, siblingDelay)
	if ctx.Err() != nil {
		return nil
	}
	return cmp.Or(context.Cause(live), err)
}

// runWorkers reconciles until live ends, and then waits for the running work.
func (c *Controller) runWorkers(live context.Context) {
	work, abort := context.WithCancelCause(leader.WhileHeld(live))
	defer abort(nil)
	var workers sync.WaitGroup
	for range c.opts.Workers {
		workers.Go(func() {
			for c.handleNext(live, work) {
			}
		})
	}
	<-live.Done()
	grace := time.AfterFunc(c.opts.ShutdownGrace, func() {
		c.opts.Logger.Warn("controller cancels the reconciles that outlasted its shutdown grace", "grace", c.opts.ShutdownGrace)
		abort(fmt.Errorf("the controller's shutdown grace of %v is over: %w", c.opts.ShutdownGrace, context.Canceled))
	})
	defer grace.Stop()
	workers.Wait()
}

func (c *Controller) resync(ctx context.Context) {
	for c.opts.Resync > 0 && backoff.Sleep(ctx, c.opts.Resync) == nil {
		c.enqueueAll(ctx)
	}
}

func (c *Controller) enqueueAll(ctx context.Context) {
	lister, err := c.primary.Lister(ctx)
	if err != nil {
		return // the workers meet the same error, and report it
	}
	for _, key := range lister.Keys(labels.Everything()) {
		c.queue.AddBackground(key)
	}
}

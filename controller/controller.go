package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/controller/leader"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/cache"
)

// Options tune a controller. The zero value works.
type Options struct {
	// Name labels logs and metrics. It defaults to the kind in lower case. [Declare]
	// needs it set, to a valid label value: it then identifies the controller's children
	// for good, and is their field manager.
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
	// OnUndecodable is called in place of the reconcile for an object that does not
	// decode, such as one with a malformed duration, so that the program can record an
	// Event or remove its finalizer. It is retried like a reconcile. Without it the
	// cause is logged, and the object waits for its next change.
	OnUndecodable func(ctx context.Context, obj *metav1.PartialObjectMetadata, cause error) error
	// Timeout ends the context of each reconcile. Zero means no limit.
	Timeout time.Duration
	// Backoff spaces out the retries of an object that fails.
	Backoff Backoff
	// ShutdownGrace is how long running reconciles have, after Run's context has
	// ended, before theirs does. It defaults to 20 seconds, within a pod's usual 30.
	ShutdownGrace time.Duration
	// Wrap, if set, is called around each reconcile, as for a span of a trace. It must
	// call next once, with ctx or a context made from it, and return its error.
	Wrap func(ctx context.Context, key types.NamespacedName, next func(context.Context) error) error
	// Logger defaults to that of the informer's client.
	Logger *slog.Logger
	// Metrics, if set, measures the queue and the reconciles.
	Metrics Metrics
}

// Controller reconciles the objects of one informer. It is safe for concurrent use.
type Controller struct {
	primary   *informers.Informer[typed.Object]
	reconcile func(context.Context, typed.Object) (Result, error)
	opts      Options
	nameErr   error // why Options.Name cannot mark children
	queue     Queue[types.NamespacedName]
	holds     holds
	seen      *seen         // nil without OnGone
	allWanted chan struct{} // asks for every object to be queued
	joins     atomic.Uint64 // counts the optional resources and namespaces that have become available
	history   history
	echoes    echoes
	first     firstViews
	deletions deletions

	mu       sync.Mutex // guards the rest, which does not change while running
	running  bool
	sources  []*source     // the primary's is first
	children []*childCache // those of the sources that were given to Owns
	tracker  *tracker      // of the latest Run
}

// New returns a controller that calls reconcile for each object of an informer.
// The object is the call's own copy.
func New[T typed.Object](inf *informers.Informer[T], reconcile func(context.Context, T) (Result, error), opts Options) *Controller {
	nameErr := checkName(opts.Name)
	opts.Name = cmp.Or(opts.Name, strings.ToLower(inf.Resource().Kind))
	opts.Workers = cmp.Or(opts.Workers, 1)
	opts.ShutdownGrace = cmp.Or(opts.ShutdownGrace, 20*time.Second)
	opts.Logger = cmp.Or(opts.Logger, cache.Of(inf).Endpoint.Client.Logger()).With("controller", opts.Name)
	c := &Controller{
		primary:   inf.Untyped(),
		reconcile: func(ctx context.Context, obj typed.Object) (Result, error) { return reconcile(ctx, obj.(T)) },
		opts:      opts,
		nameErr:   nameErr,
		allWanted: make(chan struct{}, 1),
	}
	c.queue.Backoff = opts.Backoff
	if opts.OnGone != nil {
		c.seen = &seen{uids: map[types.NamespacedName]types.UID{}}
	}
	c.Watch(Source{informer: c.primary, role: reconciled}, opts.Filter)
	return c
}

// Enqueue asks for an object to be reconciled. A key that is not in the cache,
// such as one of another shard, is dropped when its turn comes.
func (c *Controller) Enqueue(key types.NamespacedName) { c.wake(key, because("enqueued")) }

// wake queues an object, and notes why.
func (c *Controller) wake(key types.NamespacedName, cause step) {
	key = c.scoped(key)
	c.history.addCauses(key, cause)
	c.queue.Add(key)
}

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

// Run waits for the informers to catch up with the server, then reconciles until
// ctx ends, and returns nil once the running reconciles have. It returns an error if
// an informer is refused or its client closed, or if ctx's deadline passes before
// they have caught up.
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
	if o := c.opts; o.Workers < 0 || min(o.Resync, o.Timeout, o.ShutdownGrace, o.Backoff.First, o.Backoff.Max) < 0 || o.Backoff.PerSecond < 0 {
		return errors.New("the numbers and durations in Options cannot be negative")
	}
	for _, s := range c.sources[1:] {
		if err := s.check(c); err != nil {
			return err
		}
	}
	c.running, c.tracker = true, newTracker(c)
	c.history.reset()
	c.echoes.reset()
	c.deletions.reset()
	return nil
}

func (c *Controller) end() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.running = false
	c.tracker.close()
}

func (c *Controller) run(ctx context.Context) error {
	if c.opts.Metrics != nil {
		defer c.opts.Metrics.Running(c.opts.Name, c.opts.Workers, c.queueStatus)()
	}
	live, stop := context.WithCancelCause(ctx)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer stop(nil)
	defer c.first.begin()()
	for _, s := range c.sources {
		defer s.cache.Hold()()
		defer s.cache.AfterStop(stop)()
		followed := c.follow(live, s) // before any reconcile reads the cache
		helpers.Go(func() { <-followed })
	}

	err := c.catchUp(live)
	switch {
	case err == nil:
		select {
		case <-c.allWanted: // the first pass will do
		default:
		}
		c.enqueueUnlisted()
		helpers.Go(func() { c.resync(live) })
		c.runWorkers(live)
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return err
	}
	if ctx.Err() != nil {
		return nil
	}
	return cmp.Or(context.Cause(live), err)
}

func (c *Controller) queueStatus() QueueStatus {
	status := c.queue.Status()
	status.Held = c.holds.count()
	return status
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

// wantAll asks for every object to be reconciled again, because a source has become
// available. It never blocks.
func (c *Controller) wantAll() {
	c.joins.Add(1)
	select {
	case c.allWanted <- struct{}{}:
	default:
	}
}

// resync queues every object at the interval of Options.Resync, and when asked to.
func (c *Controller) resync(ctx context.Context) {
	interval := time.Tick(c.opts.Resync) // nil without an interval
	for {
		select {
		case <-interval:
		case <-c.allWanted:
		case <-ctx.Done():
			return
		}
		for _, entry := range cache.Of(c.primary).Store.Select("", nil) {
			c.queue.AddBackground(entry.Key())
		}
		c.enqueueUnlisted()
	}
}

// enqueueUnlisted queues what a list of the cache misses: the objects that do not
// decode, and those that may have gone while no Run was watching.
func (c *Controller) enqueueUnlisted() {
	for _, key := range append(c.primary.Status().Undecodable, c.seen.keys()...) {
		c.queue.AddBackground(key)
	}
}

package informer

import (
	"fmt"
	"time"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/kubeskiff/skiff/internal/cache/store"
)

// minResyncPeriod is the same as client-go's.
const minResyncPeriod = time.Second

// AddEventHandler adds a handler with the informer's resync period.
func (inf *Informer) AddEventHandler(handler toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	return inf.AddEventHandlerWithOptions(handler, toolscache.HandlerOptions{})
}

// AddEventHandlerWithResyncPeriod adds a handler with a resync period of its own.
func (inf *Informer) AddEventHandlerWithResyncPeriod(handler toolscache.ResourceEventHandler, period time.Duration) (toolscache.ResourceEventHandlerRegistration, error) {
	return inf.AddEventHandlerWithOptions(handler, toolscache.HandlerOptions{ResyncPeriod: &period})
}

// AddEventHandlerWithOptions adds a handler, which gets shared objects.
func (inf *Informer) AddEventHandlerWithOptions(handler toolscache.ResourceEventHandler, opts toolscache.HandlerOptions) (toolscache.ResourceEventHandlerRegistration, error) {
	inf.mu.Lock()
	defer inf.mu.Unlock()
	if inf.stopped {
		return nil, fmt.Errorf("handler %T was not added to shared informer because %w", handler, errStopped)
	}
	r := &registration{
		handler:  handler,
		logger:   klog.Background(),
		synced:   newSignal(fmt.Sprintf("handler %T of the %s", handler, inf.synced.name)),
		removed:  make(chan struct{}),
		finished: make(chan struct{}),
	}
	if opts.Logger != nil {
		r.logger = *opts.Logger
	}
	r.resync = inf.resyncPeriod(opts.ResyncPeriod, r.logger)
	inf.handlers[r] = struct{}{}
	if inf.cache != nil {
		r.queue = inf.cache.Store.Subscribe()
	}
	if inf.HasSynced() {
		inf.startDelivery(r)
	}
	return r, nil
}

// resyncPeriod follows client-go: an informer without a period never resyncs, and
// one that has started does so no more often than it did. Zero means never.
func (inf *Informer) resyncPeriod(asked *time.Duration, logger klog.Logger) time.Duration {
	period := inf.opts.Resync
	if asked != nil {
		period = *asked
	}
	switch {
	case period <= 0:
		return 0
	case inf.opts.Resync <= 0:
		logger.Info("Warning: a handler's resync period has no effect on an informer without one", "informer", inf.synced.name, "resyncPeriod", period)
		return 0
	case !inf.started:
		inf.minResync = min(inf.minResync, period)
	}
	return max(period, inf.minResync, minResyncPeriod)
}

// RemoveEventHandler removes a handler, without waiting for a call under way.
func (inf *Informer) RemoveEventHandler(handle toolscache.ResourceEventHandlerRegistration) error {
	r, ok := handle.(*registration)
	if !ok {
		return inf.explain("remove a handler from", fmt.Errorf("a %T is not one of its registrations", handle))
	}
	inf.mu.Lock()
	defer inf.mu.Unlock()
	if _, added := inf.handlers[r]; added {
		inf.remove(r)
	}
	return nil
}

// startDelivery needs the lock, and an informer that has synced.
func (inf *Informer) startDelivery(r *registration) {
	r.store = inf.cache.Store
	inf.delivering.Go(r.run)
}

// remove needs the lock.
func (inf *Informer) remove(r *registration) {
	delete(inf.handlers, r)
	close(r.removed)
	if r.queue != nil {
		r.queue.Cancel()
	}
	if r.store == nil {
		close(r.finished)
	}
}

// registration is a handler with its subscription.
type registration struct {
	handler           toolscache.ResourceEventHandler
	logger            klog.Logger
	resync            time.Duration
	synced            *signal
	removed, finished chan struct{}

	queue *store.Subscription // nil until the informer is running
	store *store.Store        // nil until delivery starts
}

func (r *registration) HasSynced() bool                          { return toolscache.IsDone(r.synced) }
func (r *registration) HasSyncedChecker() toolscache.DoneChecker { return r.synced }

// ShutdownChan serves [toolscache.ShutDownEventHandler].
func (r *registration) ShutdownChan() <-chan struct{} { return r.finished }

// run delivers changes until the handler is removed, which empties its queue. A
// resync waits for the backlog to clear, so those of a slow handler never pile up.
func (r *registration) run() {
	defer close(r.finished)
	resync := time.Tick(r.resync)
	var replaced *store.Entry
	for {
		change, ok := r.queue.Take()
		switch {
		case !ok:
			select {
			case <-r.queue.Ready():
			case <-resync:
				r.queue.Resync()
			case <-r.removed:
				return
			}
		case change.Entry == nil: // the end of the initial changes
			close(r.synced.done)
		case change.Replaced: // client-go makes one update of this delete and the next add
			replaced = change.Entry
		case replaced != nil:
			r.deliver(store.Change{Type: watch.Modified, Entry: change.Entry, Old: replaced})
			replaced = nil
		default:
			r.deliver(change)
		}
	}
}

func (r *registration) deliver(change store.Change) {
	defer utilruntime.HandleCrashWithLogger(r.logger)
	if change.Old == change.Entry {
		// A resync counts as a read, so frequent ones find their objects decoded.
		obj := r.store.Object(change.Entry, store.Shared|store.Scan)
		r.handler.OnUpdate(obj, obj)
		return
	}
	obj := r.store.ViewOf(change)
	switch {
	case change.Type == watch.Added:
		r.handler.OnAdd(obj, change.Initial)
	case change.Type == watch.Modified:
		r.handler.OnUpdate(r.store.Object(change.Old, store.Shared|store.Passing), obj)
	case change.Inferred:
		r.handler.OnDelete(toolscache.DeletedFinalStateUnknown{Key: keyOf(change.Entry), Obj: obj})
	default:
		r.handler.OnDelete(obj)
	}
}

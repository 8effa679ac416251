package controllerruntime

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubeskiff/skiff/informers"
)

// minResyncPeriod is the same as client-go's.
const minResyncPeriod = time.Second

// registration is an event handler, which follows each scope of an informer.
type registration struct {
	handler toolscache.ResourceEventHandler
	opts    toolscache.HandlerOptions
	synced  *countdown // of scopes
	life    context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
}

func newRegistration(inf *informer, handler toolscache.ResourceEventHandler, opts toolscache.HandlerOptions) *registration {
	if opts.Logger == nil {
		opts.Logger = &log.Log
	}
	r := &registration{handler: handler, opts: opts, synced: newCountdown("handler of the "+inf.synced.Name(), len(inf.scopes))}
	r.life, r.stop = context.WithCancel(inf.life)
	return r
}

func (r *registration) HasSynced() bool { return toolscache.IsDone(r.synced) }

func (r *registration) HasSyncedChecker() toolscache.DoneChecker { return r.synced }

// follow subscribes to a scope that has been filled.
func (r *registration) follow(s *scope) {
	subscription := s.source.AddHandler(r.life, informers.Handler[client.Object]{OnEvent: r.deliver})
	r.running.Go(func() {
		if subscription.WaitSynced(r.life) == nil {
			r.synced.step()
		}
		resync := time.Tick(r.resyncPeriod(s))
		for {
			select {
			case <-resync:
				subscription.Resync()
			case <-subscription.Done():
				return
			}
		}
	})
}

// resyncPeriod returns zero for never. The cache's own period is spread by a
// tenth either way, so that controllers do not all wake at once.
func (r *registration) resyncPeriod(s *scope) time.Duration {
	period := time.Duration(float64(*s.config.SyncPeriod) * (0.9 + rand.Float64()/5))
	if r.opts.ResyncPeriod != nil {
		period = *r.opts.ResyncPeriod
	}
	if period <= 0 {
		return 0
	}
	return max(period, minResyncPeriod)
}

// deliver passes shared objects, as client-go does.
func (r *registration) deliver(event informers.Event[client.Object]) {
	defer utilruntime.HandleCrashWithLogger(*r.opts.Logger)
	switch obj := event.View(); {
	case event.Type == watch.Added:
		r.handler.OnAdd(obj, event.Initial)
	case event.Type == watch.Modified && event.OldMeta() == event.Meta(): // a resync
		r.handler.OnUpdate(obj, obj)
	case event.Type == watch.Modified:
		r.handler.OnUpdate(event.OldView(), obj)
	case event.Inferred:
		r.handler.OnDelete(toolscache.DeletedFinalStateUnknown{Key: toolscache.NamespacedNameAsObjectName(event.Key).String(), Obj: obj})
	default:
		r.handler.OnDelete(obj)
	}
}

package informer

import (
	"context"
	"math"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/kubeskiff/skiff/clientset/discovery"
	"github.com/kubeskiff/skiff/internal/cache"
	"github.com/kubeskiff/skiff/internal/transport/backoff"
	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/internal/verbs"
	"github.com/kubeskiff/skiff/rest"
)

// Run is RunWithContext until stop is closed.
func (inf *Informer) Run(stop <-chan struct{}) { inf.RunWithContext(wait.ContextForChannel(stop)) }

// RunWithContext follows the server until ctx ends, and then waits for running
// handlers. It retries whatever the server refuses. If the informer cannot work at
// all, it tells the watch error handler why, and never syncs.
func (inf *Informer) RunWithContext(ctx context.Context) {
	defer utilruntime.HandleCrashWithContext(ctx)
	if inf.configure(func() { inf.started = true }) != nil {
		klog.FromContext(ctx).Info("Warning: an informer cannot run more than once", "informer", inf.synced.name)
		return
	}
	if err := inf.follow(ctx); ctx.Err() == nil {
		inf.report(ctx, inf.explain("run", err))
		<-ctx.Done()
	}

	inf.mu.Lock()
	inf.stopped = true
	for r := range inf.handlers {
		inf.remove(r)
	}
	inf.mu.Unlock()
	inf.delivering.Wait()
}

// follow keeps the cache filled, and returns why it has ceased to.
func (inf *Informer) follow(ctx context.Context) error {
	selection, err := inf.opts.selection()
	if err != nil {
		return err
	}
	client, err := inf.client.open(klog.FromContext(ctx))
	if err != nil {
		return err
	}
	defer client.Close()
	endpoint, err := inf.endpoint(ctx, client)
	if err != nil {
		return err
	}

	config := cache.Config{
		Selection: selection,
		Optional:  true, // which outwaits a missing permission or CRD
		OnError:   func(err error) { inf.report(ctx, err) },
		ViewBytes: math.MaxInt64,
	}
	if inf.opts.ViewBytes > 0 {
		config.ViewBytes = inf.opts.ViewBytes
	}
	usable, refuse := context.WithCancelCause(ctx)
	defer refuse(nil)
	if inf.transform != nil {
		config.Transform = (&transformer{informer: inf, endpoint: endpoint, refuse: refuse}).apply
	}
	c := cache.Start(usable, endpoint, config)
	inf.attach(c)
	if err := c.WaitCurrent(usable); err != nil {
		return err
	}
	inf.publish(c)
	<-c.Done()
	return c.StopError()
}

func (inf *Informer) endpoint(ctx context.Context, client *rest.Client) (_ *verbs.Endpoint, err error) {
	o := inf.opts
	resource := verbs.Resource{
		Group: o.Resource.Group, Version: o.Resource.Version, Plural: o.Resource.Resource,
		Kind: o.Object.GetObjectKind().GroupVersionKind().Kind, Namespaced: !o.ClusterScoped,
	}
	if o.ClusterScoped {
		o.Namespace = ""
	}
	if resource.Kind == "" && o.objectType().Unstructured() {
		resource.Kind, err = inf.discoverKind(ctx, client)
	}
	return verbs.New(client, resource, o.Namespace, o.objectType()), err
}

// discoverKind finds the kind that a built-in list leaves out of its items. It
// gives "" for what is not served yet: the objects of a later CRD state their own.
func (inf *Informer) discoverKind(ctx context.Context, client *rest.Client) (string, error) {
	resource := inf.opts.Resource
	retry := backoff.Backoff{First: 800 * time.Millisecond, Max: 30 * time.Second}
	for {
		list, err := discovery.New(client).ServerResourcesForGroupVersion(ctx, resource.GroupVersion().String())
		switch {
		case err == nil:
			for _, served := range list.APIResources {
				if served.Name == resource.Resource {
					return served.Kind, nil
				}
			}
			return "", nil
		case apierrors.IsNotFound(err), apierrors.IsForbidden(err):
			return "", nil
		}
		inf.report(ctx, err)
		if err := retry.Wait(ctx); err != nil {
			return "", err
		}
	}
}

// attach gives a new cache the indexes and subscriptions that were waiting for it.
func (inf *Informer) attach(c *cache.Cache) {
	inf.mu.Lock()
	defer inf.mu.Unlock()
	inf.cache = c
	inf.indexer.build(inf.indexer.GetIndexers())
	for r := range inf.handlers {
		r.queue = c.Store.Subscribe()
	}
}

// publish opens a complete cache to readers, and then to handlers, which may read it.
func (inf *Informer) publish(c *cache.Cache) {
	inf.mu.Lock()
	defer inf.mu.Unlock()
	inf.complete.Store(c)
	close(inf.synced.done)
	for r := range inf.handlers {
		inf.startDelivery(r)
	}
}

// report tells the watch error handler of a failure. It leaves out the routine ones
// that client-go also keeps to itself, since some handlers end the program.
func (inf *Informer) report(ctx context.Context, err error) {
	if ctx.Err() != nil {
		return
	}
	inf.failure.Store(&err)
	if failure.Expired(err) || apierrors.IsTooManyRequests(err) || inf.HasSynced() && utilnet.IsConnectionRefused(err) {
		return
	}
	// The reflector never runs. Handlers use it to name what failed.
	names := toolscache.ReflectorOptions{Name: inf.synced.name, TypeDescription: inf.opts.typeDescription()}
	inf.onError(ctx, toolscache.NewReflectorWithOptions(&toolscache.ListWatch{}, inf.opts.Object, nil, names), err)
}

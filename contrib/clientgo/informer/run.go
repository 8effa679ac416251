package informer

import (
	"context"
	"math"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/klog/v2"

	"github.com/kubeskiff/skiff/clientset/discovery"
	"github.com/kubeskiff/skiff/internal/cache"
	"github.com/kubeskiff/skiff/internal/transport/backoff"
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
	err := inf.follow(ctx)
	if ctx.Err() == nil {
		err = inf.explain("run", err)
		inf.failure.Store(&err)
		inf.report(ctx, err)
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

// follow keeps the cache filled, and returns why it has stopped.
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
		Optional:  true, // so it waits for a missing permission or CRD
		OnError:   func(err error) { inf.cacheFailed(ctx, err) },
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
	c := inf.startCache(usable, endpoint, config)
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
		inf.listFailed(ctx, err)
		if err := retry.Wait(ctx); err != nil {
			return "", err
		}
	}
}

// startCache gives the new cache the indexes and subscriptions that were waiting for it.
func (inf *Informer) startCache(ctx context.Context, endpoint *verbs.Endpoint, config cache.Config) *cache.Cache {
	inf.mu.Lock()
	defer inf.mu.Unlock()
	inf.cache = cache.Start(ctx, endpoint, config)
	inf.indexer.build(inf.indexer.GetIndexers())
	for r := range inf.handlers {
		r.queue = inf.cache.Store.Subscribe()
	}
	return inf.cache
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

package informers

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/internal/cache/store"
	"github.com/kubeskiff/skiff/internal/listwatch"
	"github.com/kubeskiff/skiff/internal/verbs"
	"github.com/kubeskiff/skiff/rest"
)

// cache is an Informer without its type: a store, and the feeds that fill it.
type cache struct {
	endpoint *verbs.Endpoint
	opts     Options
	selection
	store  *store.Store
	feeds  []*feed // one for each namespace, or one for all
	writes ownWrites

	unsynced atomic.Int32 // feeds
	synced   chan struct{}
	lifetime
}

func startCache(ctx context.Context, e *verbs.Endpoint, opts Options) *cache {
	selection, err := opts.selection(e)
	c := &cache{endpoint: e, opts: opts, selection: selection, synced: make(chan struct{})}
	c.begin(ctx)
	c.store = store.New(store.Config{Endpoint: e, Namespaces: c.namespaces, ViewBytes: opts.viewBudget()})
	c.writes.cache = c
	if err != nil {
		c.stop(e.Explain("cache", "", err))
		return c
	}

	for _, namespace := range c.namespaces {
		c.feeds = append(c.feeds, &feed{cache: c, endpoint: e.In(namespace)})
	}
	if c.feeds == nil {
		c.feeds = []*feed{{cache: c, endpoint: e.In(metav1.NamespaceAll)}}
	}
	c.unsynced.Store(int32(len(c.feeds)))

	context.AfterFunc(c.life, e.Account().Listen(c.writes.hear))
	for _, f := range c.feeds {
		go func() { c.stop(listwatch.Mirror(c.life, f.endpoint, c.listOptions(), f)) }()
	}
	return c
}

func (c *cache) listOptions() rest.ListOptions {
	return rest.ListOptions{LabelSelector: c.opts.LabelSelector, FieldSelector: c.opts.FieldSelector, ShardSelector: c.shard.selector()}
}

// feedFor returns the feed that covers a namespace, or nil.
func (c *cache) feedFor(namespace string) *feed {
	if len(c.namespaces) == 0 {
		return c.feeds[0]
	}
	if i, covered := slices.BinarySearch(c.namespaces, namespace); covered {
		return c.feeds[i]
	}
	return nil
}

func (c *cache) feedSynced() {
	if c.unsynced.Add(-1) == 0 {
		c.store.MarkSynced()
		close(c.synced)
	}
}

// waitCurrent returns once the cache is synced and has the client's writes.
func (c *cache) waitCurrent(ctx context.Context) error {
	if err := c.wait(ctx, c.synced, "sync"); err != nil {
		return err
	}
	return c.writes.wait(ctx)
}

// wait returns nil once done is closed, unless the cache has stopped. It looks
// before it waits, so an ended context does not fail what needs no waiting.
func (c *cache) wait(ctx context.Context, done <-chan struct{}, goal string) error {
	if !isClosed(done) {
		select {
		case <-done:
		case <-c.life.Done():
		case <-ctx.Done():
		}
	}
	switch {
	case ctx.Err() != nil && !isClosed(done):
		return c.explainWait(goal, context.Cause(ctx))
	case c.stopped():
		return c.stopError()
	}
	return nil
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

func (c *cache) explainWait(goal string, cause error) error {
	err := fmt.Errorf("wait for the cache of %s to %s: %w", c.endpoint.Resource.GroupResource(), goal, cause)
	if trouble := c.feedStatus().LastError; trouble != nil {
		return fmt.Errorf("%w; its last error: %w", err, trouble)
	}
	return err
}

func (c *cache) stopError() error {
	return fmt.Errorf("the informer on %s has stopped: %w", c.endpoint.Resource.GroupResource(), context.Cause(c.wanted))
}

func (c *cache) status() Status {
	status, stats := c.feedStatus(), c.store.Stats()
	status.Synced, status.Optional, status.Undecodable = stats.Synced, c.opts.Optional, stats.Faults
	status.Objects, status.Bytes, status.ViewBytes, status.Backlog = stats.Objects, stats.Bytes, stats.ViewBytes, stats.Backlog
	if c.stopped() {
		status.Stopped, status.LastError = true, context.Cause(c.wanted)
	}
	return status
}

func (c *cache) feedStatus() (status Status) {
	for i, f := range c.feeds {
		state := f.state()
		status.LastError = cmp.Or(status.LastError, state.err)
		status.Fallback = cmp.Or(status.Fallback, state.fallback)
		status.Relists += max(state.lists-1, 0)
		if i == 0 || state.contact.Before(status.LastContact) {
			status.LastContact = state.contact
		}
	}
	return status
}

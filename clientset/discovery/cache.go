package discovery

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const (
	// Beyond a burst, lookups that keep missing cause one survey per interval.
	refreshInterval = 500 * time.Millisecond
	refreshBurst    = 3
	// maxAge bounds how long a resource that was removed or redefined still maps.
	maxAge = 10 * time.Minute
)

// cache holds the latest survey, which nobody changes.
type cache struct {
	fetch  func(context.Context) (survey, error)
	latest atomic.Pointer[edition]
	begun  atomic.Uint64 // counts the refreshes begun
	floor  atomic.Uint64 // editions up to this number are invalid

	turn    chan struct{} // held during a refresh; guards the rest
	limiter *rate.Limiter
	last    *edition // unlike latest, it may be a failure
}

// edition is the outcome of one refresh.
type edition struct {
	number uint64
	taken  time.Time
	survey survey
	err    error
}

func newCache(fetch func(context.Context) (survey, error)) *cache {
	return &cache{
		fetch: fetch, turn: make(chan struct{}, 1), last: &edition{},
		limiter: rate.NewLimiter(rate.Every(refreshInterval), refreshBurst),
	}
}

// search runs find on the cached survey and, if that fails, on one that began
// after the call did. So a miss is never due to the cache.
func (c *cache) search(ctx context.Context, find func(survey) error) error {
	asked := c.begun.Load()
	if c.answers(find) {
		return nil
	}
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if c.last.number <= asked {
		if c.answers(find) { // from a refresh that was under way
			return nil
		}
		if err := c.refresh(ctx); err != nil {
			return err
		}
	}
	if c.last.err != nil {
		return c.last.err
	}
	return find(c.last.survey)
}

func (c *cache) answers(find func(survey) error) bool {
	e := c.latest.Load()
	return e != nil && e.number > c.floor.Load() && time.Since(e.taken) < maxAge && find(e.survey) == nil
}

// refresh fails only when ctx ends, which other callers must not inherit.
func (c *cache) refresh(ctx context.Context) error {
	slot := c.limiter.Reserve()
	select {
	case <-time.After(slot.Delay()):
	case <-ctx.Done():
		slot.Cancel()
		return context.Cause(ctx)
	}
	e := &edition{number: c.begun.Add(1), taken: time.Now()}
	e.survey, e.err = c.fetch(ctx)
	if e.err == nil {
		c.latest.Store(e)
	} else if ctx.Err() != nil {
		return e.err
	}
	c.last = e
	return nil
}

func (c *cache) invalidate() { c.floor.Store(c.begun.Load()) }

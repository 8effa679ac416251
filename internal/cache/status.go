package cache

import (
	"cmp"
	"time"

	"github.com/kubeskiff/skiff/internal/cache/store"
	"github.com/kubeskiff/skiff/internal/transport/failure"
)

// Status describes a cache at one moment, in the words of informers.Status.
type Status struct {
	store.Stats
	Absent, Stopped     bool
	LastError, Fallback error
	LastContact         time.Time
	Relists             int
	Unavailable         []string
	PendingWrites       int
	OldestWrite         string
	WriteWait           time.Duration
	Stalled             bool
}

// Status describes the cache now.
func (c *Cache) Status() Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	status := Status{Stats: c.Store.Stats(), Absent: c.Config.Optional && (c.unsynced > 0 || isAbsence(c.refusal()))}
	for i, f := range c.feeds {
		status.LastError = cmp.Or(status.LastError, f.err)
		status.Fallback = cmp.Or(status.Fallback, f.fallback)
		status.Relists += max(f.lists-1, 0)
		if i == 0 || f.contact.Before(status.LastContact) {
			status.LastContact = f.contact
		}
		if f.withheld {
			status.Unavailable = append(status.Unavailable, f.endpoint.Namespace)
		} else if f.lists > 0 {
			f.addPending(&status)
		}
	}
	if c.Stopped() {
		status.Stopped, status.LastError = true, c.cause()
	}
	return status
}

func (f *feed) addPending(status *Status) {
	if len(f.goals) == 0 {
		return
	}
	status.PendingWrites += len(f.goals)
	// A write that only the server can settle is not late until somebody asks.
	if first := f.goals[0]; f.isWanted() || first.patience == askEventually {
		status.Stalled = status.Stalled || f.isWanted() && f.stalled()
		if waited := time.Since(first.finished); waited >= status.WriteWait {
			status.OldestWrite, status.WriteWait = first.String(), waited
		}
	}
}

// Attempt tells Config.OnError what has failed in a cache with one feed: a list or
// else a watch, and whether the attempt before it had failed too.
func (c *Cache) Attempt() (list, repeated bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.feeds[0].listing, c.feeds[0].err != nil
}

// Missing reports whether the cache has nothing to show, because it has never synced,
// or is optional and its resource has gone.
func (c *Cache) Missing() bool {
	if !c.Config.Optional && c.current.Load() {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.unsynced > 0 || c.Config.Optional && failure.Unserved(c.refusal())
}

// Withholds reports whether a partial cache lacks a namespace that it is to cover.
func (c *Cache) Withholds(namespace string) bool {
	if !c.Config.Partial {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	f := c.feedFor(namespace)
	return f != nil && f.withheld
}

// refusal returns why the server refuses the cache's lists, if it does. A partial
// cache is refused only if all its lists are.
func (c *Cache) refusal() error {
	if c.refusals == 0 || c.Config.Partial && c.refusals < len(c.feeds) {
		return nil
	}
	return c.firstError(func(f *feed) error { return f.refusal })
}

func (c *Cache) lastError() error { return c.firstError(func(f *feed) error { return f.err }) }

func (c *Cache) firstError(of func(*feed) error) error {
	for _, f := range c.feeds {
		if err := of(f); err != nil {
			return err
		}
	}
	return nil
}

package cache

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeskiff/skiff/internal/transport/failure"
)

// health is how a feed's lists and watches are faring.
type health struct {
	lists    int  // that have been committed
	listing  bool // one is under way
	answered bool // the first has succeeded, failed or become overdue
	counted  bool // the cache's sync no longer waits for this feed
	withheld bool // it belongs to a partial cache, and its namespace cannot be read
	contact  time.Time
	err      error // why it is not following the server
	refusal  error // why the last list was refused
	fallback error // why the last list came in pages
}

// trouble returns the error that keeps a feed from meeting its goals, if any does.
func (f *feed) trouble() error { return cmp.Or(f.err, f.inquiry.err) }

// listed notes a list that has been committed.
func (f *feed) listed() {
	c := f.cache
	joined := f.withheld || f.lists == 0 && c.overdue || c.Config.Optional && (f.lists == 0 || f.refusal != nil)
	f.lists, f.listing, f.withheld, f.contact, f.err = f.lists+1, false, false, time.Now(), nil
	f.setRefusal(nil)
	f.answer()
	for _, o := range c.observers {
		if joined && o.Joined != nil {
			o.Joined()
		}
	}
}

// answer notes that the first list is no longer being waited for.
func (f *feed) answer() {
	c := f.cache
	if !f.answered {
		f.answered, c.unanswered, c.syncAdvanced = true, c.unanswered-1, time.Now()
	}
	if !f.counted && (f.lists > 0 || c.Config.Partial) {
		f.counted, c.unsynced = true, c.unsynced-1
		if c.unsynced == 0 {
			c.Store.MarkSynced()
			c.current.Store(len(c.owing) == 0)
		}
	}
	c.broadcast()
}

func (f *feed) setRefusal(err error) {
	if f.refusal != nil {
		f.cache.refusals--
	}
	if err != nil {
		f.cache.refusals++
	}
	f.refusal = err
}

var errNoList = errors.New("its first list has not come")

func (f *feed) withhold(cause error) {
	f.withheld = true
	f.cache.Store.Withhold(f.endpoint.Namespace, cause)
}

// watchFirstLists logs first lists that bring nothing, and stops those who can do
// without them from waiting.
func (c *Cache) watchFirstLists() {
	for pause := maxIdle; ; {
		timer := time.NewTimer(pause)
		select {
		case <-timer.C:
		case <-c.life.Done():
			return
		}
		c.mu.Lock()
		pause = maxIdle - time.Since(c.syncAdvanced)
		waiting := c.unanswered > 0 || c.unsynced > 0
		if waiting && pause <= 0 {
			c.overdue = true
			for _, f := range c.feeds {
				f.answer()
			}
		}
		failing := c.lastError() != nil // which has been logged
		c.mu.Unlock()
		if waiting && pause <= 0 && !failing {
			c.log(slog.LevelWarn, "informer is waiting for its first list", "waited", time.Since(c.started).Round(time.Second))
		}
		if !waiting || pause <= 0 {
			return
		}
	}
}

func (f *feed) Report(err error) {
	c := f.cache
	if err != nil && c.Config.OnError != nil {
		c.Config.OnError(err)
	}
	c.mu.Lock()
	before := f.health
	fatal := f.isFatal(err)
	if fatal {
		c.stop(err)
	}
	f.noteFailure(err)
	c.mu.Unlock()

	expected := apierrors.IsTooManyRequests(err) || failure.Expired(err) || apierrors.IsMethodNotSupported(err) ||
		c.Config.Optional && isAbsence(err)
	switch {
	case err == nil, fatal, before.err != nil && failure.Code(before.err) == failure.Code(err):
	case expected:
		f.log(slog.LevelInfo, "informer will try again", err)
	default:
		f.log(slog.LevelWarn, "informer lost touch with the server, and keeps trying", err)
	}
}

// isAbsence reports whether a list's error means that the resource is not there
// for this client.
func isAbsence(err error) bool { return failure.Unserved(err) || failure.Forbidden(err) }

// isFatal reports whether a failure shows that the cache was never going to work.
func (f *feed) isFatal(err error) bool {
	config := &f.cache.Config
	return f.lists == 0 && failure.Permanent(err) && !config.Optional && (!config.Partial || !apierrors.IsForbidden(err))
}

func (f *feed) noteFailure(err error) {
	f.err = err
	if err == nil {
		f.contact = time.Now()
		return
	}
	if !f.listing {
		return
	}
	f.listing = false
	refused := failure.Permanent(err)
	if f.cache.Config.Optional && f.lists > 0 && failure.Unserved(err) {
		f.noteRemoval()
	}
	if refused {
		f.setRefusal(err)
	}
	if f.cache.Config.Partial && (refused || f.withheld) {
		f.withhold(err)
	}
	if !apierrors.IsTooManyRequests(err) { // a server says that while it loads a resource
		f.answer()
	}
	f.cache.broadcast()
}

// noteRemoval ends the waits for an optional resource that has gone, since it may
// never return.
func (f *feed) noteRemoval() {
	f.unserved = f.begun
	f.settle()
	for _, o := range f.cache.observers {
		if o.Removed != nil && !failure.Unserved(f.refusal) {
			o.Removed()
		}
	}
}

func (f *feed) FellBack(err error) {
	f.streams.Store(err == nil)
	f.cache.mu.Lock()
	f.fallback = err
	f.cache.mu.Unlock()
	if err != nil {
		f.log(slog.LevelDebug, "informer lists in pages", err)
	}
}

// logged is a line that a feed has logged.
type logged struct {
	text string
	at   time.Time
}

// log leaves out a line that repeats the last within a few minutes.
func (f *feed) log(level slog.Level, message string, err error) {
	line := logged{fmt.Sprint(message, err), time.Now()}
	if line.text == f.lastLog.text && line.at.Sub(f.lastLog.at) < 5*time.Minute {
		return
	}
	if level > slog.LevelDebug {
		f.lastLog = line
	}
	f.cache.log(level, message, "error", err)
}

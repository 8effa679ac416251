package cache

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http/httptrace"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/internal/cache/store"
	"github.com/kubeskiff/skiff/internal/listwatch"
	"github.com/kubeskiff/skiff/internal/transport/backoff"
	"github.com/kubeskiff/skiff/internal/verbs"
)

// feed is the listwatch.Sink that fills a cache from one list-watch, and answers
// for the client's writes to its namespace.
type feed struct {
	cache    *Cache
	endpoint *verbs.Endpoint
	streams  atomic.Bool // the last list was streamed

	// These belong to the feed's goroutine.
	mirroring context.Context // ends when the list-watch is to start again
	snapshot  store.Snapshot
	trimmed   []byte // storage for an object without its managedFields
	events    int
	lastLog   logged

	// writing covers a write to the store and the change of version that follows
	// it. It is taken before the cache's lock.
	writing sync.Mutex

	// The cache's lock guards the rest.
	restart context.CancelCauseFunc // ends mirroring
	health
	version      string    // the store has every change up to this one
	advanced     time.Time // when version last changed, or a list brought an object
	firstRequest firstRequest
	received     int    // objects in the list under way
	begun        uint64 // writes that were finished when that list began
	covered      uint64 // writes that whatever can be read is known to follow
	unserved     uint64 // writes that were finished before an optional resource was found removed
	applying     *scope // what is being put into the store

	goals         []*goal // in the order of their writes
	nextAsk       time.Time
	settled       bool // a goal has been met, and the readers have not been told
	inquiry       inquiry
	past          past
	recentDeletes recentDeletes
}

func newFeed(c *Cache, namespace string) *feed {
	f := &feed{cache: c, endpoint: c.Endpoint.In(namespace)}
	f.inquiry.retry = backoff.Backoff{First: 100 * time.Millisecond, Max: 2 * time.Second}
	if c.Config.Partial {
		f.withhold(errNoList)
	}
	return f
}

func (f *feed) scope() scope { return scope{Namespace: f.endpoint.Namespace} }

func (f *feed) run() {
	c := f.cache
	mirror := listwatch.Mirror{Endpoint: f.endpoint, Options: c.Config.listOptions(), Sink: f, Gate: &c.openings}
	for {
		c.mu.Lock()
		f.mirroring, f.restart = context.WithCancelCause(httptrace.WithClientTrace(c.life, f.traceConnecting()))
		c.mu.Unlock()
		err := mirror.Run(f.mirroring)
		if c.life.Err() != nil || f.mirroring.Err() == nil {
			c.stop(err)
			return
		}
		if cause := context.Cause(f.mirroring); !errors.Is(cause, errListTooEarly) {
			f.log(slog.LevelInfo, "informer takes a new list", cause)
		}
	}
}

var errListTooEarly = errors.New("the list began too early")

// restartList gives up the list under way, if there is one, for one that covers
// the writes since.
func (f *feed) restartList() {
	if f.listing {
		f.restart(errListTooEarly)
	}
}

// relist replaces a watch with a new list. It reports false if the feed is busy
// with a list or a failure, and so is doing what it can.
func (f *feed) relist(cause error) bool {
	if f.listing || f.err != nil || f.lists == 0 {
		return false
	}
	f.restart(cause)
	f.inquiry.giveUp()
	return true
}

func (f *feed) Begin() {
	c := f.cache
	f.snapshot = store.Snapshot{}
	c.mu.Lock()
	defer c.mu.Unlock()
	f.listing, f.received, f.begun = true, 0, c.writes
	if f.lists == 0 || f.withheld { // nobody can read before this list or a later one
		f.covered = f.begun
		f.past.sweep("", f.covered)
		f.settle()
		f.tellReaders()
	}
}

func (f *feed) Add(event listwatch.Event) {
	if f.wants(event) {
		if entry, fault := f.admit(event); entry != nil {
			f.snapshot.Entries = append(f.snapshot.Entries, entry)
		} else {
			f.snapshot.Faults = append(f.snapshot.Faults, fault)
		}
	}
	c := f.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	f.received++
	f.advanced = time.Now()
	if !f.answered {
		c.syncAdvanced = f.advanced
	}
}

func (f *feed) Commit(version string) {
	c, snapshot := f.cache, f.snapshot
	f.snapshot = store.Snapshot{}
	if !f.prepareSnapshot(&snapshot, version) {
		return
	}
	f.writing.Lock()
	defer f.writing.Unlock()
	c.Store.Replace(f.endpoint.Namespace, snapshot)

	c.mu.Lock()
	defer c.mu.Unlock()
	f.applying, f.version, f.covered, f.advanced = nil, version, f.begun, time.Now()
	f.listed()
	f.settle()
	f.scheduleReview()
	for _, fault := range snapshot.Faults {
		c.announce(fault)
	}
}

// prepareSnapshot hides what the client's writes have outdated since a list began.
// It reports false if the list is not to be used.
func (f *feed) prepareSnapshot(snapshot *store.Snapshot, version string) bool {
	f.cache.mu.Lock()
	defer f.cache.mu.Unlock()
	f.applying = new(f.scope())
	f.past.sweep(version, f.begun)
	if !f.past.empty() {
		snapshot.Faults = slices.DeleteFunc(snapshot.Faults, func(fault store.Fault) bool { return f.isPast(fault.Identity) })
		snapshot.Entries = slices.DeleteFunc(snapshot.Entries, func(e *store.Entry) bool {
			hidden := f.isPast(e.Identity)
			if hidden {
				snapshot.Hidden = append(snapshot.Hidden, e)
			}
			return hidden
		})
	}
	if f.mirroring.Err() != nil {
		f.applying = nil
	}
	return f.applying != nil
}

func (f *feed) Apply(event listwatch.Event) {
	c, key := f.cache, event.Key()
	var (
		entry *store.Entry
		fault store.Fault
	)
	wanted := event.Type != watch.Bookmark && f.wants(event)
	if wanted {
		entry, fault = f.admit(event)
	}
	present := wanted && event.Type != watch.Deleted

	c.mu.Lock()
	hidden := present && f.isPast(event.Identity)
	if f.mirroring.Err() != nil { // what had arrived before the restart may not have been judged
		c.mu.Unlock()
		return
	}
	f.applying = &key
	c.mu.Unlock()

	f.writing.Lock()
	switch {
	case event.Type == watch.Bookmark:
	case !present: // a new owner may also have taken it to another shard
		c.Store.Delete(key, entry) // without a final entry, the last good one stands in
	case entry != nil && hidden:
		c.Store.Hide(entry)
	case entry != nil:
		c.Store.Put(entry)
	case !hidden:
		c.Store.PutFault(fault)
	}

	c.mu.Lock()
	f.applying = nil
	f.advance(event)
	if present && !hidden && entry == nil {
		c.announce(fault)
	}
	c.mu.Unlock()
	f.writing.Unlock()
	f.checkBacklog()
}

// Version returns the resourceVersion up to which a cache with one feed has every
// change. A subscriber never gets one that is older than its event.
func (c *Cache) Version() string {
	f := c.feeds[0]
	f.writing.Lock()
	defer f.writing.Unlock()
	return f.version
}

// advance notes an event that the store has taken.
func (f *feed) advance(event listwatch.Event) {
	f.contact = time.Now()
	if version := cmp.Or(event.Version, f.version); version != f.version {
		f.version, f.advanced = version, f.contact
	}
	if event.Type == watch.Deleted {
		*f.recentDeletes.slot(event.UID) = event.UID
	}
	switch {
	case f.past.empty():
	case event.Type == watch.Bookmark:
		f.past.sweep(f.version, f.covered)
	default:
		f.past.see(event.Identity, event.Type == watch.Deleted && !f.cache.Config.revocable())
	}
	f.settle()
}

func (f *feed) Flush() {
	c := f.cache
	c.Store.Wake()
	c.mu.Lock()
	defer c.mu.Unlock()
	f.tellReaders()
}

func (f *feed) tellReaders() {
	if f.settled {
		f.settled = false
		f.cache.broadcast()
	}
}

// checkBacklog logs a subscriber that has fallen far behind, and again each time
// that its backlog has doubled.
func (f *feed) checkBacklog() {
	const interval, large = 100, 1000
	f.events++
	if f.events%interval != 0 {
		return
	}
	c := f.cache
	stats := c.Store.Stats()
	switch logged := c.loggedBacklog.Load(); {
	case stats.Backlog < large/2:
		c.loggedBacklog.Store(0)
	case stats.Backlog >= large+stats.Objects && int64(stats.Backlog) >= 2*logged: // a subscriber starts with every object
		c.loggedBacklog.Store(int64(stats.Backlog))
		c.log(slog.LevelWarn, "informer has a subscriber that is falling behind", "backlog", stats.Backlog)
	}
}

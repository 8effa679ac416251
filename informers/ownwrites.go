package informers

import (
	"cmp"
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/listwatch"
	"github.com/kubeskiff/skiff/internal/transport/backoff"
	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/internal/transport/ledger"
	"github.com/kubeskiff/skiff/internal/verbs"
)

const (
	// doubtGrace is how long the watch has to settle a doubt before the server
	// is asked.
	doubtGrace = 20 * time.Millisecond
	// doubtLife is how far a watch must have got beyond a doubt that nobody asked
	// about for it to be dropped.
	doubtLife = 5 * time.Minute
)

// ownWrites is the queue of the client's writes that the cache may lack. They
// are settled strictly in order: an object's absence shows that a delete has
// arrived only once the create before it has.
type ownWrites struct {
	cache *cache

	mu      sync.Mutex // guards the rest
	goals   []goal
	settled uint64        // how many goals came before goals[0]
	asking  bool          // a waiter is asking the server about goals[0]
	moved   chan struct{} // closed when the above change; nil without waiters
}

// goal is met when the cache reaches version, or no longer holds the UID gone.
type goal struct {
	key     types.NamespacedName
	feed    *feed
	version string
	gone    types.UID
	// doubted is set when the watch may never meet the goal, because the write's
	// outcome or the object's place in the selection is unknown.
	doubted time.Time
}

// hear turns a write into a goal.
func (o *ownWrites) hear(w ledger.Write) {
	c := o.cache
	g := goal{key: w.Key, feed: c.feedFor(w.Key.Namespace), version: w.Version}
	if name, only := c.fields.RequiresExactMatch("metadata.name"); g.feed == nil || only && name != w.Key.Name {
		return
	}
	_, ordered := listwatch.Compare(w.Version, w.Version)
	switch {
	case w.Outcome == ledger.Removed:
		g.gone = w.UID
	case w.Outcome == ledger.Untold:
		g.gone, g.doubted = w.UID, time.Now()
	case !c.labels.Matches(labels.Set(w.Labels)),
		c.shard.By != ByOwner && !c.shard.contains(codec.Identity{Namespace: w.Key.Namespace, UID: w.UID}, nil):
		g.gone = w.UID
	case !c.fields.Empty() || !ordered:
		g.doubted = time.Now()
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	o.goals = append(o.goals, g)
	o.settleLocked()
}

// count returns how many goals there have been.
func (o *ownWrites) count() uint64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.settled + uint64(len(o.goals))
}

// settle drops the goals at the front that are met.
func (o *ownWrites) settle() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.settleLocked()
}

func (o *ownWrites) settleLocked() {
	for len(o.goals) > 0 && o.firstIsMet() {
		o.goals[0] = goal{}
		o.goals = o.goals[1:]
		o.settled++
		o.wake()
	}
}

func (o *ownWrites) firstIsMet() bool {
	g := o.goals[0]
	state := g.feed.state()
	if order, ok := listwatch.Compare(state.version, g.version); ok && order >= 0 || o.settled < state.covers {
		return true
	}
	cached, _ := o.cache.store.Latest(g.key)
	return g.version != "" && cached.Version == g.version ||
		g.gone != "" && cached.UID != g.gone && state.lists > 0 ||
		!g.doubted.IsZero() && state.contact.Sub(g.doubted) > doubtLife
}

func (o *ownWrites) wake() {
	if o.moved != nil {
		close(o.moved)
		o.moved = nil
	}
}

// wait returns once every goal that is queued now has been met.
func (o *ownWrites) wait(ctx context.Context) error {
	const what = "show this client's writes"
	retry := backoff.Backoff{First: doubtGrace, Max: time.Second}
	for target := o.count(); ; {
		o.mu.Lock()
		if o.settled >= target {
			o.mu.Unlock()
			return nil
		}
		if o.moved == nil {
			o.moved = make(chan struct{})
		}
		g, moved := o.goals[0], o.moved
		ask := !g.doubted.IsZero() && !o.asking
		o.asking = o.asking || ask
		o.mu.Unlock()

		if ask {
			if err := o.resolve(ctx, g, moved, &retry); err != nil {
				return o.cache.explainWait(what, err)
			}
		} else if err := o.cache.wait(ctx, moved, what); err != nil {
			return err
		}
	}
}

// resolve asks the server about the first goal, which is in doubt, unless the
// watch meets it first.
func (o *ownWrites) resolve(ctx context.Context, g goal, moved <-chan struct{}, retry *backoff.Backoff) error {
	defer func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.asking = false
		o.wake()
		o.settleLocked()
	}()
	select {
	case <-time.After(time.Until(g.doubted.Add(doubtGrace))):
	case <-moved:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-o.cache.life.Done():
		return o.cache.stopError()
	}

	// Past a few doubts, one list of everything is cheaper than a request each.
	endpoint, opts, asked := g.feed.endpoint, o.cache.listOptions(), o.count()
	all := o.doubts() > 8+o.cache.store.Len(endpoint.Namespace)/50
	if !all {
		if endpoint = endpoint.In(g.key.Namespace); g.key.Name != "" {
			opts.FieldSelector = verbs.WithName(opts.FieldSelector, g.key.Name)
		}
	}
	found, version, err := endpoint.Survey(ctx, opts)
	if failure.Permanent(err) {
		return err
	}

	o.mu.Lock()
	defer o.mu.Unlock()
	again := time.Now().Add(retry.Next())
	for i := range o.goals[:max(asked, o.settled)-o.settled] {
		if other := &o.goals[i]; other.feed == g.feed && !other.doubted.IsZero() && (all || other.key == g.key) {
			if other.doubted = again; err == nil {
				o.aim(other, found, version)
			}
		}
	}
	return nil
}

func (o *ownWrites) doubts() (n int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, g := range o.goals {
		if !g.doubted.IsZero() {
			n++
		}
	}
	return n
}

// aim makes the object's state in a survey the goal. It stays in doubt if the
// server's versions have no order, as the watch could then pass it unnoticed.
func (o *ownWrites) aim(g *goal, found map[types.NamespacedName]codec.Identity, version string) {
	if g.key.Name == "" {
		g.key = o.newestMissing(found)
	}
	id, present := found[g.key]
	g.version, g.gone = id.Version, ""
	if !present {
		cached, _ := o.cache.store.Latest(g.key)
		g.version, g.gone = version, cmp.Or(cached.UID, noUID)
	}
	if _, ordered := listwatch.Compare(g.version, g.version); ordered || !present {
		g.doubted = time.Time{}
	}
}

// newestMissing stands in for an object whose generated name was never heard: a
// cache that has the last of those it now lacks has that one too, if it exists.
func (o *ownWrites) newestMissing(found map[types.NamespacedName]codec.Identity) (newest types.NamespacedName) {
	for key, id := range found {
		if cached, _ := o.cache.store.Latest(key); cached.UID == id.UID {
			continue
		}
		if order, ok := listwatch.Compare(id.Version, found[newest].Version); !ok || order > 0 {
			newest = key
		}
	}
	return newest
}

// noUID is a UID that no cache holds.
const noUID types.UID = "none"

package cache

import (
	"bytes"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/internal/cache/store"
	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/listwatch"
	"github.com/kubeskiff/skiff/internal/transport/ledger"
)

// How long the watch has to meet a goal before the server is asked.
const (
	askAtOnce     = 0                     // it cannot
	askSoon       = 50 * time.Millisecond // it may
	askEventually = 3 * time.Second       // it should
)

// A scope is one key, or without a name a namespace, or without either everything.
type scope = types.NamespacedName

func covers(outer, inner scope) bool {
	return outer == inner || outer.Name == "" && (outer.Namespace == "" || outer.Namespace == inner.Namespace)
}

// reached reports whether version is known to be no older than mark.
func reached(version, mark string) bool {
	order, ok := listwatch.Compare(version, mark)
	return ok && order >= 0
}

// A state sums up the selected objects of a scope at one version. A watch that
// has passed the newest of them has brought them all, so from then on the cache
// shows the state as soon as it holds no others.
type state struct {
	scope   scope
	version string
	objects int
	newest  string // the latest version among the objects
}

// A goal is what a feed must come to show because of one write. At most one of
// state, departure and bound is set. With none, only the server can tell.
type goal struct {
	Write
	state     *state
	departure *departure
	bound     types.UID // of a pod that must show its node

	since    time.Time // when the watch began to owe it
	patience time.Duration
	answered bool // the state is the server's word, so asking again would add nothing
}

// listener is how a cache hears from the client's ledger.
type listener struct{ *Cache }

func (l listener) CachedUID(key types.NamespacedName) types.UID {
	id, _ := l.Store.Latest(key)
	return id.UID
}

func (l listener) Hear(w ledger.Write) {
	f, id := l.feedFor(w.Key.Namespace), codec.Identity{Namespace: w.Key.Namespace, Name: w.Key.Name}
	if f == nil || l.Config.placeByFields(id, noFields) == outside {
		return
	}
	if w.Outcome == ledger.Bound && !f.streams.Load() {
		w.UID = "" // some servers that are too old to stream a list ignore a Binding's UID
	}
	id.UID = w.UID
	place := l.placeAfter(w, id)
	l.mu.Lock()
	defer l.mu.Unlock()
	g := f.newGoal(w.Verb, w.Key)
	f.aim(g, w, place)
	if !f.meets(g) {
		f.describe(g, w)
		f.owe(g)
	}
	f.limitPast()
}

// placeAfter says where in the selection a write left its object.
func (c *Cache) placeAfter(w ledger.Write, id codec.Identity) membership {
	switch w.Outcome {
	case ledger.Removed:
		return outside
	case ledger.Stored:
		field := noFields
		// Another version of the API may have other fields.
		if whole, ok := w.Object.(codec.Object); ok && whole.GetObjectKind().GroupVersionKind() == c.Endpoint.Kind {
			field = textFields(whole)
		}
		return c.Config.placeOf(w.Object, field)
	case ledger.Bound:
		return c.Config.placeWithoutMetadata(id, func(path string) (string, bool) { return w.Node, path == nodeField })
	}
	return c.Config.placeWithoutMetadata(id, noFields)
}

const nodeField = "spec.nodeName"

func (f *feed) newGoal(verb string, key scope) *goal {
	f.cache.writes++
	now := time.Now()
	return &goal{Write: Write{Verb: verb, Key: key, feed: f, serial: f.cache.writes, finished: now}, since: now}
}

// aim sets a goal from what the reply proves, and no more.
func (f *feed) aim(g *goal, w ledger.Write, place membership) {
	_, cached := f.cache.Store.Latest(w.Key)
	g.patience = askSoon
	if cached || place == inside {
		g.patience = askEventually
	}
	switch {
	case w.Version != "" && place == outside:
		g.state = &state{scope: w.Key, version: w.Version}
		f.past.learn(*g.state, g.serial)
	case w.Version != "":
		g.state = &state{scope: w.Key, version: w.Version, objects: 1, newest: w.Version}
	case place == outside && w.Outcome != ledger.Unknown:
		g.departure = f.depart(g, w.UID)
	case w.Outcome == ledger.Bound && w.UID != "" && f.cache.showsNodes():
		g.bound = w.UID
	default:
		g.patience = askAtOnce
	}
}

// describe keeps what a controller needs to tell which objects a write concerns.
func (f *feed) describe(g *goal, w ledger.Write) {
	g.Author = w.Author
	if w.Object != nil {
		g.Owner = metav1.GetControllerOf(w.Object)
	}
	if f.cache.keepsReplies() {
		g.reply = codec.Wire{Data: bytes.Clone(w.Reply.Data), Protobuf: w.Reply.Protobuf}
	}
}

// meets reports whether the feed shows a goal, and will never show less.
func (f *feed) meets(g *goal) bool {
	switch {
	case g.serial <= f.covered:
		return true
	case g.serial <= f.unserved && g.IsSync() && f.cache.Store.Count(f.scope()) == 0:
		return true
	case g.state != nil:
		return f.shows(*g.state)
	case g.departure != nil:
		id, present := f.cache.Store.Latest(g.Key)
		return !f.isApplying(g.Key) && (!present || g.departure.ageOf(id) == newer)
	case g.bound != "":
		return f.cache.showsBound(g.Key, g.bound)
	}
	return false
}

func (f *feed) shows(s state) bool {
	switch {
	case reached(f.version, s.version):
		return true
	case s.objects == 1 && s.scope.Name != "":
		id, _ := f.cache.Store.Latest(s.scope)
		return id.Version == s.newest || reached(f.version, s.newest)
	case f.isApplying(s.scope), !reached(s.version, s.version): // without an order, the past cannot be told apart
		return false
	}
	return (s.objects == 0 || reached(f.version, s.newest)) && f.cache.Store.Count(s.scope) == s.objects
}

// isApplying reports whether the feed is putting into the store something in a
// scope that it has already found not to be past.
func (f *feed) isApplying(s scope) bool {
	return f.applying != nil && (covers(s, *f.applying) || covers(*f.applying, s))
}

// showsNodes reports whether the cached objects are pods with their spec.nodeName.
func (c *Cache) showsNodes() bool {
	return c.Config.Transform == nil && !c.Endpoint.Type.MetadataOnly()
}

// showsBound relies on a pod being bound only once.
func (c *Cache) showsBound(key types.NamespacedName, uid types.UID) bool {
	entry, _ := c.Store.Get(key.Namespace, key.Name)
	if entry == nil || entry.UID != uid {
		return false
	}
	node, _ := textFields(c.Store.Object(entry, store.Shared|store.Passing))(nodeField)
	return node != ""
}

// owe queues a goal that is not met.
func (f *feed) owe(g *goal) {
	// Goals that nobody waits for are settled too, once they are this many.
	const maxUnwanted = 1024
	f.goals = append(f.goals, g)
	f.cache.owing[f] = true
	f.cache.current.Store(false)
	if due := g.since.Add(g.patience); len(f.goals) == 1 || due.Before(f.nextAsk) {
		f.nextAsk = due
	}
	if len(f.goals) > maxUnwanted {
		f.want(g.serial)
	}
}

// settle drops the goals at the front of the queue that are met. Readers wait for
// all that came before their call, so the others need no look yet.
func (f *feed) settle() {
	for len(f.goals) > 0 && f.meets(f.goals[0]) {
		f.goals[0].markShown()
		f.goals[0], f.goals = nil, f.goals[1:]
		f.settled, f.inquiry.warnings, f.inquiry.relists = true, 0, 0
	}
	if c := f.cache; len(f.goals) == 0 && c.owing[f] {
		f.goals, f.inquiry.err = nil, nil
		f.inquiry.giveUp() // its failure would be held against the next write
		delete(c.owing, f)
		c.current.Store(len(c.owing) == 0 && c.unsynced == 0)
	}
}

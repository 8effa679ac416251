package cache

import (
	"fmt"
	"slices"
	"sort"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/transport/ledger"
)

// Write is one of the client's writes that a cache had to wait for.
type Write struct {
	Verb string
	// Key has no name if the write may have touched any object in the namespace.
	Key types.NamespacedName
	// Author is the reconcile that made the write, and Owner the object's
	// controller according to the reply. Either may be nil.
	Author *ledger.Author
	Owner  *metav1.OwnerReference

	feed     *feed
	serial   uint64
	finished time.Time
	reply    codec.Wire

	// The cache's lock guards these.
	shown     bool
	whenShown []func()
}

// syncVerb marks the goal of a Sync, which stands for everybody's writes.
const syncVerb = "sync"

// IsSync reports whether w stands for a Sync rather than for a request.
func (w *Write) IsSync() bool { return w.Verb == syncVerb }

// String names the write, as in `create "web/app"`.
func (w *Write) String() string {
	switch {
	case w.Key.Name != "" && w.Key.Namespace != "":
		return fmt.Sprintf("%s %q", w.Verb, w.Key)
	case w.Key.Name != "":
		return fmt.Sprintf("%s %q", w.Verb, w.Key.Name)
	case w.Key.Namespace != "":
		return fmt.Sprintf("%s in namespace %q", w.Verb, w.Key.Namespace)
	}
	return w.Verb
}

// Object returns the object as the reply had it, or nil. Replies are kept only
// for an Observer that asks for them.
func (w *Write) Object() codec.Object {
	e := w.feed.endpoint
	if len(w.reply.Data) == 0 || w.reply.Protobuf && !e.Type.Protobuf() {
		return nil
	}
	obj, _ := e.Decode(w.reply)
	return obj
}

// WhenShown arranges to call f once the cache shows the write, and reports false
// if it does already. The cache is locked during f.
func (w *Write) WhenShown(f func()) bool {
	c := w.feed.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if !w.shown {
		w.whenShown = append(w.whenShown, f)
		w.feed.want(w.serial)
	}
	return !w.shown
}

func (w *Write) markShown() {
	w.shown = true
	for _, f := range w.whenShown {
		f()
	}
	w.whenShown = nil
}

// Cursor is a place in the series of a cache's writes. The zero value is its start.
type Cursor struct{ serial uint64 }

// Pending returns the writes after a cursor that the cache does not show yet, and
// moves the cursor past them.
func (c *Cache) Pending(cursor *Cursor) (writes []*Write) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for f := range c.owing {
		start := sort.Search(len(f.goals), func(i int) bool { return f.goals[i].serial > cursor.serial })
		for _, g := range f.goals[start:] {
			writes = append(writes, &g.Write)
		}
	}
	cursor.serial = c.writes
	return writes
}

// Observer hears of what causes no event. Its functions may be nil, and must be
// quick: the cache is locked meanwhile.
type Observer struct {
	// Joined is called when an optional or overdue resource, or a namespace of a
	// partial cache, has become available.
	Joined func()
	// Removed is called when the server has stopped serving an optional resource.
	Removed func()
	// Undecodable is called for each version of an object that does not decode.
	Undecodable func(*metav1.PartialObjectMetadata)
	// Replies asks to keep the replies of pending writes, for [Write.Object].
	Replies bool
}

// Observe adds an observer until stop is called.
func (c *Cache) Observe(o Observer) (stop func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.observers = append(c.observers, &o)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.observers = slices.DeleteFunc(c.observers, func(other *Observer) bool { return other == &o })
	}
}

func (c *Cache) keepsReplies() bool {
	return slices.ContainsFunc(c.observers, func(o *Observer) bool { return o.Replies })
}

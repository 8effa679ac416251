// Package ledger carries word of a client's writes to its caches. It says what
// the replies said; package cache works out what follows from that.
package ledger

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/internal/codec"
)

// Ledger holds an Account for each resource. The zero value is ready to use.
type Ledger struct {
	mu       sync.RWMutex
	accounts map[schema.GroupResource]*Account
}

// Account returns the account that all names and versions of a resource share.
func (l *Ledger) Account(resource schema.GroupResource) *Account {
	if resource == (schema.GroupResource{Group: "events.k8s.io", Resource: "events"}) {
		resource.Group = "" // both groups serve the same objects
	}
	l.mu.RLock()
	account := l.accounts[resource]
	l.mu.RUnlock()
	if account != nil {
		return account
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.accounts == nil {
		l.accounts = map[schema.GroupResource]*Account{}
	}
	if l.accounts[resource] == nil {
		l.accounts[resource] = &Account{resource: resource}
	}
	return l.accounts[resource]
}

// Write is a request that has, or may have, changed something.
type Write struct {
	Verb, Subresource string
	// Key has no name if any object in the namespace may have changed.
	Key     types.NamespacedName
	Outcome Outcome
	// UID is the object's, and Version the one at which the write left it, where
	// the reply proves them.
	UID     types.UID
	Version string
	// Object is the object in the reply, or its metadata, and Reply its bytes.
	// They may be missing, and are valid only while a listener hears of the write.
	Object metav1.Object
	Reply  codec.Wire
	Node   string // to which a pod was bound
	Author *Author
}

// Outcome says what a write left behind.
type Outcome int

const (
	// Unknown means that the reply does not say, as after an eviction, or was lost.
	Unknown Outcome = iota
	// Stored means that the write's Object exists, at its Version.
	Stored
	// Removed means that the object with the write's UID is gone.
	Removed
	// Bound means that the pod is on the write's Node.
	Bound
)

// Author is a reconcile, which answers for the writes made with its context.
type Author struct {
	// Controller tells one controller from another, by comparison.
	Controller any
	Key        types.NamespacedName
	// Wrote, if set, is told of each of its writes.
	Wrote func(schema.GroupResource, Write)
	// Sending, if set, is told before each attempt of a request, and may refuse it.
	Sending func(isWrite bool) error
}

type authorKey struct{}

// WithAuthor returns the context of a reconcile.
func WithAuthor(ctx context.Context, author *Author) context.Context {
	return context.WithValue(ctx, authorKey{}, author)
}

// AuthorOf returns the reconcile that a context belongs to, or nil.
func AuthorOf(ctx context.Context) *Author {
	author, _ := ctx.Value(authorKey{}).(*Author)
	return author
}

// Sending asks the reconcile that a context belongs to, if any, whether to send a request.
func Sending(ctx context.Context, isWrite bool) error {
	if author := AuthorOf(ctx); author != nil && author.Sending != nil {
		return author.Sending(isWrite)
	}
	return nil
}

// Listener is a cache, as a writer sees it.
type Listener interface {
	// Hear is told of each write before the call that made it returns.
	Hear(Write)
	// CachedUID returns the UID that is cached under a key, or "".
	CachedUID(types.NamespacedName) types.UID
}

// Account is a client's listeners for one resource. It keeps no writes, so a
// client without caches pays nothing.
type Account struct {
	resource schema.GroupResource
	// HasListers is set once any of the caches has given out a lister.
	HasListers atomic.Bool

	mu        sync.Mutex
	listeners []Listener // replaced, never changed in place
}

// Listen adds a listener, which must be comparable, until stop is called.
func (a *Account) Listen(l Listener) (stop func()) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.listeners = append(slices.Clip(a.listeners), l)
	return func() {
		a.mu.Lock()
		defer a.mu.Unlock()
		a.listeners = slices.DeleteFunc(slices.Clone(a.listeners), func(other Listener) bool { return other == l })
	}
}

// Heard reports whether anyone listens, so that a writer can skip working out
// what it wrote.
func (a *Account) Heard() bool { return len(a.current()) > 0 }

// Record tells every listener of a write that was made with ctx.
func (a *Account) Record(ctx context.Context, w Write) {
	w.Author = AuthorOf(ctx)
	if w.Author != nil && w.Author.Wrote != nil {
		w.Author.Wrote(a.resource, w)
	}
	for _, l := range a.current() {
		l.Hear(w)
	}
}

// CachedUID returns a UID that some listener has cached under a key, or "".
func (a *Account) CachedUID(key types.NamespacedName) types.UID {
	for _, l := range a.current() {
		if uid := l.CachedUID(key); uid != "" {
			return uid
		}
	}
	return ""
}

func (a *Account) current() []Listener {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.listeners
}

package cache

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/internal/cache/store"
	"github.com/kubeskiff/skiff/internal/listwatch"
	"github.com/kubeskiff/skiff/internal/transport/ledger"
	"github.com/kubeskiff/skiff/internal/verbs"
)

// Config says what a Cache holds. Most fields are those of informers.Options.
type Config struct {
	Name string
	Selection
	Optional, Partial bool
	DropManagedFields bool
	Transform         func(metav1.Object) error
	OnError           func(error)
	ViewBytes         int64
}

// Cache keeps a store equal to a collection on the server. It is safe for
// concurrent use.
//
// Each feed has a goroutine, which alone writes its namespace of the store. Writers
// add goals from their own goroutines, and readers wait for them. One lock, mu,
// guards all that these share. It is taken before the store's, and is never held
// across a request or a user's function.
type Cache struct {
	Config   Config
	Endpoint *verbs.Endpoint
	Store    *store.Store
	lifetime

	feeds         []*feed // one for each namespace, or one for all
	openings      listwatch.Gate
	started       time.Time
	account       *ledger.Account
	current       atomic.Bool  // it is synced, and no feed owes a write
	loggedBacklog atomic.Int64 // the last that was logged

	mu           sync.Mutex
	unsynced     int            // feeds without which the cache cannot be read
	unanswered   int            // feeds whose first list is neither answered nor overdue
	syncAdvanced time.Time      // when one of those last got anywhere
	overdue      bool           // they have got nowhere for maxIdle
	refusals     int            // feeds whose last list was refused
	writes       uint64         // how many have been heard
	owing        map[*feed]bool // feeds with goals
	changed      chan struct{}  // closed when waits should look again; nil without any
	lastAnswer   time.Time      // to any feed's question
	lastWarning  time.Time      // of any feed's wait
	observers    []*Observer
}

// Start begins to cache an endpoint's objects until ctx ends. It does not wait, so
// a cache that cannot work comes back stopped.
func Start(ctx context.Context, e *verbs.Endpoint, config Config) *Cache {
	err := cmp.Or(e.Type.Err(), config.check(e))
	config.Name = cmp.Or(config.Name, e.Resource.GroupResource().String())
	c := &Cache{Config: config, Endpoint: e, started: time.Now(), account: e.Account(), owing: map[*feed]bool{}}
	c.begin(ctx)
	c.Store = store.New(store.Config{Endpoint: e, Namespaces: config.Namespaces, ViewBytes: config.ViewBytes})
	if err != nil {
		c.stop(e.Explain("cache", "", err))
		return c
	}

	for _, namespace := range config.Namespaces {
		c.feeds = append(c.feeds, newFeed(c, namespace))
	}
	if c.feeds == nil {
		c.feeds = []*feed{newFeed(c, metav1.NamespaceAll)}
	}
	c.unsynced, c.unanswered, c.syncAdvanced = len(c.feeds), len(c.feeds), c.started
	context.AfterFunc(c.life, c.account.Listen(listener{c}))
	for _, f := range c.feeds {
		go f.run()
	}
	go c.watchFirstLists()
	return c
}

// feedFor returns the feed that covers a namespace, or nil.
func (c *Cache) feedFor(namespace string) *feed {
	if len(c.Config.Namespaces) == 0 {
		return c.feeds[0]
	}
	if i, covered := slices.BinarySearch(c.Config.Namespaces, namespace); covered {
		return c.feeds[i]
	}
	return nil
}

// NoteLister is called when the program asks for a lister.
func (c *Cache) NoteLister() {
	if !c.HasListers() {
		c.account.HasListers.Store(true)
	}
}

// HasListers reports whether the program has a lister on any of the client's caches of the resource.
func (c *Cache) HasListers() bool { return c.account.HasListers.Load() }

func (c *Cache) log(level slog.Level, message string, args ...any) {
	client := c.Endpoint.Client
	client.Logger().Log(c.life, level, message, append([]any{"informer", c.Config.Name, "server", client.URL("", nil).Host}, args...)...)
}

// Handle is embedded in informers.Informer, so that Skiff's own packages can
// reach its cache and programs cannot.
type Handle struct{ cache *Cache }

// HandleOf returns the handle of a cache.
func HandleOf(c *Cache) Handle { return Handle{c} }

func (h Handle) unseal() *Cache { return h.cache }

// Of returns the cache of an informer.
func Of(informer interface{ unseal() *Cache }) *Cache { return informer.unseal() }

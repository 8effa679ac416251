package store

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/codec/share"
	"github.com/kubeskiff/skiff/internal/verbs"
)

// Config describes the objects of a Store.
type Config struct {
	// Endpoint names the resource, and decodes its objects.
	Endpoint *verbs.Endpoint
	// Namespaces are those that the store covers; none means all.
	Namespaces []string
	// ViewBytes caps the memory of kept views.
	ViewBytes int64
}

// Store holds the objects of one resource. It is safe for concurrent use, but
// each namespace must have one writer, which calls Wake after each run of writes.
//
// Each version of an object is an [Entry]: its bytes, compressed, beside the little
// metadata that selectors and ownership need. A write swaps one entry for another,
// updates the indexes and queues the change for each subscriber, all under mu.
// A reader takes entries under mu, and decodes them after it has let go.
//
// An own copy is decoded for its reader. A view is decoded once for all readers,
// and has its equal parts in common with other views. The entry points to it
// weakly, so it lasts while anybody uses it. When a lister reads it a second time,
// the keeper holds on to it, and to the views of the object's later versions,
// until the reads stop.
//
// Locks are taken in these orders:
//
//	Store.mu, keeper.mu, keeper.tableMu
//	Store.mu, Subscription.mu
//	Entry.mu, keeper.tableMu
//
// The packer's lock is taken alone. No lock is held across a function that the
// program gave, except that Entry.mu covers the type's own decoding and DeepCopy,
// and a read lock on mu covers a selector.
type Store struct {
	config        Config
	copier        func(codec.Object) codec.Object // nil if the type has no DeepCopy
	holdsText     bool                            // the objects are config maps
	viewType      reflect.Type
	packer        packer
	keeper        keeper
	readCount     readCount
	expected      atomic.Int32                    // how many of the next objects subscribers are likely to view; see ViewOf
	subscriptions atomic.Pointer[[]*Subscription] // replaced under mu

	mu          sync.RWMutex // guards the rest, and the contents of indexes
	namespaces  map[string]namespaceEntries
	faults      map[types.NamespacedName]Fault
	hidden      map[types.NamespacedName]*Entry // see Hide
	withheld    map[string]error                // by namespace; see Withhold
	objects     int
	entryBytes  int64
	sampleBytes int64   // of the dictionaries in use
	indexes     []index // only ever appended to
	trackers    []func(old, e *Entry)
	synced      bool
	firstViews  []*view // see holdForSubscribers
	firstBytes  int
}

// Fault stands for an object that exists but does not decode.
type Fault struct {
	codec.Identity
	Err error
}

// New returns an empty store.
func New(config Config) *Store {
	s := &Store{
		config:     config,
		copier:     copierFor(config.Endpoint.Type.New()),
		viewType:   viewTypeFor(config.Endpoint.Type.New()),
		holdsText:  config.Endpoint.Resource.GroupResource() == schema.GroupResource{Resource: "configmaps"},
		namespaces: map[string]namespaceEntries{},
		faults:     map[types.NamespacedName]Fault{},
	}
	s.subscriptions.Store(new([]*Subscription))
	s.keeper.none = reflect.Zero(reflect.TypeOf(config.Endpoint.Type.New())).Interface()
	s.keeper.limit, s.keeper.rootSize = config.ViewBytes, int64(share.Allocation(int(s.viewType.Size()))+viewOverhead)
	if config.Endpoint.Resource.GroupResource() != (schema.GroupResource{Resource: "secrets"}) {
		s.packer.dictionaries = &dictionaries{}
	}
	return s
}

// Config returns what the store was made with.
func (s *Store) Config() *Config { return &s.config }

// Get returns an object's last good entry, or nil, and the error if its latest
// version does not decode.
func (s *Store) Get(namespace, name string) (e *Entry, err error) {
	s.mu.RLock()
	e = s.namespaces[namespace].byName[name]
	if len(s.faults) > 0 {
		err = s.faults[types.NamespacedName{Namespace: namespace, Name: name}].Err
	}
	if len(s.withheld) > 0 {
		err = cmp.Or(s.withheld[namespace], s.withheld[""], err)
	}
	s.mu.RUnlock()
	return e, err
}

// Latest identifies the latest version of an object, whether or not it decodes.
func (s *Store) Latest(key types.NamespacedName) (id codec.Identity, exists bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if fault, ok := s.faults[key]; ok {
		return fault.Identity, true
	}
	if e := s.namespaces[key.Namespace].byName[key.Name]; e != nil {
		return e.Identity, true
	}
	return codec.Identity{}, false
}

// Select returns the entries in a namespace, or in all if that is "", whose
// labels match. A nil selector matches all.
func (s *Store) Select(namespace string, selector labels.Selector) []*Entry {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.selectLocked(namespace, selector)
}

func (s *Store) selectLocked(namespace string, selector labels.Selector) (entries []*Entry) {
	all := selector == nil || selector.Empty()
	if all {
		entries = make([]*Entry, 0, s.lenLocked(namespace))
	}
	collect := func(from namespaceEntries) {
		if all {
			entries = append(entries, from.entries...)
			return
		}
		for _, e := range from.entries {
			if selector.Matches(&e.Labels) {
				entries = append(entries, e)
			}
		}
	}
	if namespace != "" {
		collect(s.namespaces[namespace])
		return entries
	}
	for _, from := range s.namespaces {
		collect(from)
	}
	return entries
}

// Len counts the entries in a namespace, or in all if that is "".
func (s *Store) Len(namespace string) int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.lenLocked(namespace)
}

func (s *Store) lenLocked(namespace string) int {
	if namespace == "" {
		return s.objects
	}
	return len(s.namespaces[namespace].entries)
}

// Stats describes a store at one moment.
type Stats struct {
	Synced           bool
	Objects          int
	Bytes, ViewBytes int64
	Faults           []types.NamespacedName // sorted
	Backlog          int                    // of the subscriber that is furthest behind
}

// Stats describes the store.
func (s *Store) Stats() Stats {
	s.mu.RLock()
	defer s.mu.RUnlock()
	stats := Stats{Synced: s.synced, Objects: s.objects, Bytes: s.entryBytes + s.sampleBytes, ViewBytes: s.keeper.bytes()}
	stats.Faults = slices.SortedFunc(maps.Keys(s.faults), func(a, b types.NamespacedName) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	for _, sub := range s.subscribers() {
		stats.Backlog = max(stats.Backlog, sub.Backlog())
	}
	return stats
}

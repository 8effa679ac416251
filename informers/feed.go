package informers

import (
	"cmp"
	"fmt"
	"log/slog"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/internal/cache/store"
	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/listwatch"
	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/internal/verbs"
)

// feed is the listwatch.Sink that fills a cache from one list-watch.
type feed struct {
	cache    *cache
	endpoint *verbs.Endpoint

	snapshot store.Snapshot
	begun    uint64 // how many writes the client had made when the snapshot began
	trimmed  []byte // storage for an object without its managedFields

	mu      sync.Mutex
	current feedState
}

type feedState struct {
	version  string // the store has every change up to this one
	covers   uint64 // and the client's first so many writes
	lists    int
	contact  time.Time
	err      error
	fallback error
}

func (f *feed) state() feedState {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.current
}

func (f *feed) update(change func(*feedState)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	change(&f.current)
}

func (f *feed) Begin() {
	f.snapshot, f.begun = store.Snapshot{}, f.cache.writes.count()
	if f.state().lists == 0 { // nobody can read the cache before a later snapshot
		f.update(func(s *feedState) { s.covers = f.begun })
		f.cache.writes.settle()
	}
}

func (f *feed) Add(event listwatch.Event) {
	if !f.wants(event) {
		return
	}
	entry, err := f.admit(&event)
	if err != nil {
		f.snapshot.Faults = append(f.snapshot.Faults, f.fault(event, err))
	} else {
		f.snapshot.Entries = append(f.snapshot.Entries, entry)
	}
}

func (f *feed) Commit(version string) {
	f.cache.store.Replace(f.endpoint.Namespace, f.snapshot)
	f.snapshot = store.Snapshot{}
	first := false
	f.update(func(s *feedState) {
		first = s.lists == 0
		s.version, s.covers, s.lists, s.contact, s.err = version, f.begun, s.lists+1, time.Now(), nil
	})
	f.cache.writes.settle()
	if first {
		f.cache.feedSynced()
	}
}

func (f *feed) Apply(event listwatch.Event) {
	switch s := f.cache.store; {
	case event.Type == watch.Bookmark:
	case !f.wants(event):
		s.Delete(event.Key(), nil) // a new owner may have taken it to another shard
	case event.Type == watch.Deleted:
		final, _ := f.admit(&event) // without it, the last good version stands in
		s.Delete(event.Key(), final)
	default:
		if entry, err := f.admit(&event); err != nil {
			s.PutFault(f.fault(event, err))
		} else {
			s.Put(entry)
		}
	}
	f.update(func(s *feedState) { s.version, s.contact = cmp.Or(event.Version, s.version), time.Now() })
	f.cache.writes.settle()
}

func (f *feed) Flush() { f.cache.store.Wake() }

func (f *feed) Report(err error) {
	var before feedState
	f.update(func(s *feedState) {
		before, s.err = *s, err
		if err == nil {
			s.contact = time.Now()
		}
	})
	if onError := f.cache.opts.OnError; err != nil && onError != nil {
		onError(err)
	}
	awaited := f.cache.opts.Optional && (apierrors.IsNotFound(err) || apierrors.IsForbidden(err))
	switch {
	case before.lists == 0 && failure.Permanent(err) && !awaited:
		f.cache.stop(err)
	case err == nil || before.err != nil:
	case awaited || apierrors.IsResourceExpired(err) || apierrors.IsTooManyRequests(err):
		f.log(slog.LevelInfo, "informer will try again", err)
	default:
		f.log(slog.LevelWarn, "informer lost touch with the server, and keeps trying", err)
	}
}

func (f *feed) FellBack(err error) {
	f.update(func(s *feedState) { s.fallback = err })
	if err != nil {
		f.log(slog.LevelDebug, "informer lists in pages", err)
	}
}

func (f *feed) wants(event listwatch.Event) bool {
	if event.Name == "" {
		f.log(slog.LevelError, "informer skips an object", event.Err)
		return false
	}
	return event.Err != nil || f.cache.shard.contains(event.Identity, event.Owner)
}

// admit trims an event's object as the options say, and makes an entry of it.
func (f *feed) admit(event *listwatch.Event) (_ *store.Entry, err error) {
	if event.Err != nil {
		return nil, event.Err
	}
	if f.cache.opts.DropManagedFields {
		if event.Object, err = event.Object.WithoutManagedFields(f.trimmed); err != nil {
			return nil, err
		}
		if f.trimmed = event.Object.Data; event.Decoded != nil {
			event.Decoded.SetManagedFields(nil)
		}
	}
	if f.cache.opts.Transform != nil {
		if err := f.transform(event); err != nil {
			return nil, err
		}
	}
	return f.cache.store.Admit(event.Meta, event.Object, event.Decoded)
}

func (f *feed) transform(event *listwatch.Event) (err error) {
	obj := event.Decoded
	if obj == nil {
		if obj, err = f.endpoint.Decode(event.Object); err != nil {
			return err
		}
	}
	if err := f.cache.opts.Transform(obj); err != nil {
		return fmt.Errorf("transform: %w", err)
	}
	identity := event.Identity
	event.Meta, event.Decoded = codec.MetaOf(obj), nil // only what survives encoding is cached
	event.Identity = identity
	event.Object, err = f.endpoint.Type.ToWire(obj, event.Object.Protobuf)
	return err
}

func (f *feed) fault(event listwatch.Event, cause error) store.Fault {
	err := verbs.Undecodable(event.Identity, cause)
	f.log(slog.LevelError, "informer cannot decode an object", err)
	return store.Fault{Identity: event.Identity, Err: err}
}

func (f *feed) log(level slog.Level, message string, err error) {
	f.endpoint.Client.Logger().Log(f.cache.life, level, message, "resource", f.endpoint.Resource.GroupResource().String(), "error", err)
}

package cache

import (
	"fmt"
	"log/slog"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/internal/cache/store"
	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/listwatch"
	"github.com/kubeskiff/skiff/internal/verbs"
)

// UndecodableError is the error of a cached object that does not decode.
type UndecodableError struct {
	error
	// Metadata is shared, and holds at least the object's name.
	Metadata *metav1.PartialObjectMetadata
}

func (e *UndecodableError) Unwrap() error { return e.error }

func (f *feed) wants(event listwatch.Event) bool {
	if event.Name == "" {
		f.log(slog.LevelError, "informer skips an object", event.Err)
		return false
	}
	return f.cache.Config.Shard.contains(event.Identity, event.Owner)
}

// admit makes an entry of an event's object or, if that does not decode, a fault.
func (f *feed) admit(event listwatch.Event) (*store.Entry, store.Fault) {
	entry, cause := f.pack(event)
	if cause == nil || event.Type == watch.Deleted {
		return entry, store.Fault{}
	}
	metadata := new(metav1.PartialObjectMetadata)
	metadata.ObjectMeta, _ = event.Object.ObjectMeta() // it is seldom the metadata that is at fault
	metadata.Namespace, metadata.Name = event.Namespace, event.Name
	metadata.SetGroupVersionKind(f.endpoint.Kind)
	err := &UndecodableError{verbs.Undecodable(event.Identity, cause), metadata}
	f.cache.log(slog.LevelError, "informer cannot decode an object", "error", err)
	return nil, store.Fault{Identity: event.Identity, Err: err}
}

// pack trims an event's object as the options say, and checks it.
func (f *feed) pack(event listwatch.Event) (_ *store.Entry, err error) {
	if event.Err != nil {
		return nil, event.Err
	}
	if f.cache.Config.DropManagedFields {
		if event.Object, err = event.Object.WithoutManagedFields(f.trimmed); err != nil {
			return nil, err
		}
		f.trimmed = event.Object.Data
		if event.Decoded != nil {
			event.Decoded.SetManagedFields(nil)
		}
	}
	if f.cache.Config.Transform != nil {
		if err := f.transform(&event); err != nil {
			return nil, err
		}
	}
	return f.cache.Store.Admit(event.Meta, event.Object, event.Decoded)
}

func (f *feed) transform(event *listwatch.Event) (err error) {
	obj := event.Decoded
	if obj == nil {
		if obj, err = f.endpoint.Decode(event.Object); err != nil {
			return err
		}
	}
	if err := f.cache.Config.Transform(obj); err != nil {
		return fmt.Errorf("transform: %w", err)
	}
	identity := event.Identity
	event.Meta, event.Decoded = codec.MetaOf(obj), nil // only what survives encoding is cached
	event.Identity = identity
	event.Object, err = f.endpoint.ToWire(obj, event.Object.Protobuf)
	return err
}

func (c *Cache) announce(fault store.Fault) {
	for _, o := range c.observers {
		if o.Undecodable != nil {
			o.Undecodable(fault.Err.(*UndecodableError).Metadata) //nolint:errorlint // admit makes every fault
		}
	}
}

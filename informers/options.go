package informers

import (
	"math"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/internal/cache"
)

// Values for [Options.ViewBytes]. Neither sets a cap.
const (
	DefaultViewBytes   = 0
	UnlimitedViewBytes = -1
)

// Options say what an informer caches. The zero value caches everything that
// its client lists.
type Options struct {
	// Name tells the informer from others in logs, errors and probes. It defaults
	// to the resource, as in "deployments.apps".
	Name string
	// LabelSelector and FieldSelector restrict the objects, as in "app=web".
	LabelSelector, FieldSelector string
	// Namespaces puts several namespaces behind one lister, with one watch each,
	// so that no cluster-wide permission is needed. The client must be for all.
	Namespaces []string
	// Partial serves those of the Namespaces that can be listed, instead of failing
	// or waiting for all. The others join when they can; until then a Get in one of
	// them is an error other than NotFound.
	Partial bool
	// Shard restricts the objects to one replica's share.
	Shard Shard
	// Optional keeps trying when the server refuses the first list, as for a missing
	// CRD or permission. [Informer.Served] says whether the resource is there.
	Optional bool
	// DropManagedFields leaves metadata.managedFields out of the cache.
	DropManagedFields bool
	// Transform changes each object before it is cached, and may not change its
	// identity. An error counts as the object not decoding. An Update from such
	// an object stores the change on the server, so write with Patch or Modify.
	Transform func(metav1.Object) error
	// OnError is told of each list or watch that fails, from the goroutine that
	// will try again, so it should not block.
	OnError func(error)
	// ViewBytes, if positive, caps the memory of the objects that are kept decoded
	// because the program keeps viewing them. Past it, each read decodes.
	ViewBytes int64
}

func (o Options) viewBudget() int64 {
	if o.ViewBytes <= 0 {
		return math.MaxInt64
	}
	return o.ViewBytes
}

func (o Options) config() cache.Config {
	return cache.Config{
		Name: o.Name,
		Selection: cache.Selection{
			Namespaces: o.Namespaces, LabelSelector: o.LabelSelector, FieldSelector: o.FieldSelector,
			Shard: cache.Shard{Index: o.Shard.Index, Count: o.Shard.Count, By: int(o.Shard.By)},
		},
		Optional: o.Optional, Partial: o.Partial, DropManagedFields: o.DropManagedFields,
		Transform: o.Transform, OnError: o.OnError, ViewBytes: o.viewBudget(),
	}
}

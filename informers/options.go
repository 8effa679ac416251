package informers

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeskiff/skiff/internal/verbs"
)

// Values for [Options.ViewBytes].
const (
	DefaultViewBytes   = 32 << 20
	UnlimitedViewBytes = -1
)

// Options say what an informer caches. The zero value caches everything that
// its client lists.
type Options struct {
	// LabelSelector and FieldSelector restrict the objects, as in "app=web".
	LabelSelector, FieldSelector string
	// Namespaces puts several namespaces behind one lister, with one watch each,
	// so that no cluster-wide permission is needed. The client must be for all.
	Namespaces []string
	// Shard restricts the objects to one replica's share.
	Shard Shard
	// Optional waits for a missing CRD or permission instead of failing.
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
	// ViewBytes is the memory for objects kept decoded for View: 0 means
	// DefaultViewBytes, and a negative number no limit.
	ViewBytes int64
}

func (o Options) viewBudget() int64 {
	if o.ViewBytes < 0 {
		return math.MaxInt64
	}
	return cmp.Or(o.ViewBytes, DefaultViewBytes)
}

// selection is the part of Options that says which objects belong, checked.
type selection struct {
	namespaces []string // sorted; none means all
	labels     labels.Selector
	fields     fields.Selector
	shard      Shard
}

func (o Options) selection(e *verbs.Endpoint) (s selection, err error) {
	s = selection{namespaces: slices.Compact(slices.Sorted(slices.Values(o.Namespaces))), shard: o.Shard}
	switch {
	case e.Namespace != "" && len(s.namespaces) > 0 && !slices.Equal(s.namespaces, []string{e.Namespace}):
		return s, errors.New(`Options.Namespaces needs a client for all namespaces, such as Pods("")`)
	case e.Namespace != "":
		s.namespaces = []string{e.Namespace}
	case slices.Equal(s.namespaces, []string{metav1.NamespaceAll}):
		s.namespaces = nil
	case slices.Contains(s.namespaces, metav1.NamespaceAll):
		return s, errors.New("Options.Namespaces holds an empty name beside others")
	}
	if s.labels, err = labels.Parse(o.LabelSelector); err != nil {
		return s, fmt.Errorf("Options.LabelSelector: %w", err)
	}
	if s.fields, err = fields.ParseSelector(o.FieldSelector); err != nil {
		return s, fmt.Errorf("Options.FieldSelector: %w", err)
	}
	return s, o.Shard.validate(e.Resource.Namespaced)
}

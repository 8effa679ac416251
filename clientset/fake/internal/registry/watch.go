package registry

import (
	"k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/clientset/fake/internal/store"
)

// Event is one change that a watch reports.
type Event struct {
	Type   watch.EventType
	Object *Object
}

// Cursor is a watch's place in the store's history. It buffers nothing, so a
// slow watch holds up no writer; one that falls too far behind expires.
type Cursor struct {
	registry *Registry
	target   Target
	scope    store.Key
	options  *internalversion.ListOptions
	revision uint64
	opened   uint64 // where the watch stood once it had caught up
	initial  bool   // the objects that exist have yet to be sent
}

// Watch returns a cursor at the point that the options name, which have been
// defaulted and validated.
func (r *Registry) Watch(t Target, options *internalversion.ListOptions) (*Cursor, error) {
	revision, err := parseRevision(options.ResourceVersion)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if revision == 0 {
		revision = r.store.Revision()
	}
	initial := options.SendInitialEvents != nil && *options.SendInitialEvents
	opened := max(revision, r.store.Latest(t.Kind.Storage()))
	scope := t.key()
	scope.Name, _ = options.FieldSelector.RequiresExactMatch("metadata.name")
	return &Cursor{registry: r, target: t, scope: scope, options: options, revision: revision, opened: opened, initial: initial}, nil
}

// Next returns the events since the last call, and a channel that is closed
// when there may be more. The channel is nil once the kind is no longer served
// as it was. Events may come with an error, which follows them.
func (c *Cursor) Next() (events []Event, more <-chan struct{}, err error) {
	r := c.registry
	r.mu.Lock()
	defer r.mu.Unlock()
	if c.initial {
		events, err = c.existing()
	} else {
		events, err = c.changes()
	}
	c.initial, c.revision = false, max(c.revision, r.store.Revision())
	if kind := c.target.Kind; !kind.Custom() || r.kinds.ByKind(kind.GroupVersionKind) == kind {
		more = r.store.Changed(c.scope)
	}
	return events, more, err
}

func (c *Cursor) existing() (events []Event, err error) {
	list, err := c.registry.list(c.target, &internalversion.ListOptions{
		LabelSelector: c.options.LabelSelector, FieldSelector: c.options.FieldSelector, ResourceVersion: formatRevision(c.revision),
	})
	if err != nil {
		return nil, err
	}
	for _, obj := range list.Items {
		events = append(events, Event{watch.Added, obj})
	}
	if c.options.AllowWatchBookmarks {
		end := c.bookmarkAt(c.registry.store.Revision())
		end.Object.SetAnnotations(map[string]string{metav1.InitialEventsAnnotationKey: "true"})
		events = append(events, end)
	}
	return events, nil
}

func (c *Cursor) changes() (events []Event, err error) {
	changes, ok := c.registry.store.Since(c.target.Kind.Storage(), c.revision)
	if !ok {
		return nil, tooOld(c.revision)
	}
	for _, change := range changes {
		if !c.scope.Covers(change.Key) {
			continue
		}
		before, err := c.registry.selected(c.target, c.options, change.Old)
		if err != nil {
			return events, err
		}
		switch after, err := c.registry.selected(c.target, c.options, change.New); {
		case err != nil:
			return events, err
		case before != nil && after != nil:
			events = append(events, Event{watch.Modified, after})
		case after != nil:
			events = append(events, Event{watch.Added, after})
		case before != nil:
			events = append(events, Event{watch.Deleted, atRevision(before, change.Revision)})
		}
	}
	return events, nil
}

// Bookmark returns an event that tells how far the cursor has come, if a real
// server would send one now. There, bookmarks come from the watch cache, which
// Events lack, and only once a write to the resource has moved that cache past
// the point where the watch began.
func (c *Cursor) Bookmark() (Event, bool) {
	r, resource := c.registry, c.target.Kind.Storage()
	r.mu.Lock()
	defer r.mu.Unlock()
	cached := min(max(r.store.Latest(resource), r.started), c.revision)
	return c.bookmarkAt(cached), resource != events && cached > c.opened
}

func (c *Cursor) bookmarkAt(revision uint64) Event {
	obj := c.target.Kind.Empty()
	obj.SetResourceVersion(formatRevision(revision))
	return Event{watch.Bookmark, obj}
}

// Changed returns a channel that is closed by the next write to a target, or sooner.
func (r *Registry) Changed(t Target) <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.store.Changed(t.key())
}

// Compact forgets all history, which expires every watch and continue token.
func (r *Registry) Compact() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.store.Compact()
}

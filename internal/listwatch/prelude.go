package listwatch

import (
	"bytes"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/verbs"
	"github.com/kubeskiff/skiff/rest"
)

// preludePause is a silence that no server leaves between initial objects.
const preludePause = time.Second

// prelude follows the start of a watch that has no version: the objects that
// exist, in no order of version and with no mark at their end. Resuming from
// the middle of them would lose the rest, so a list supplies those.
type prelude struct {
	seen   map[types.UID]bool // nil once the prelude is known to be over
	missed []Event
	// unannounced are missed objects whose news comes as a modification.
	unannounced map[types.UID]bool
}

func newPrelude() prelude { return prelude{seen: map[types.UID]bool{}} }

// note sees each event from the server, and reports whether it may be an
// initial one.
func (p *prelude) note(event *Event) bool {
	if p.unannounced[event.UID] {
		delete(p.unannounced, event.UID)
		if event.Type == watch.Modified {
			event.Type = watch.Added
		}
	}
	if p.seen == nil || event.Type != watch.Added {
		p.seen = nil
		return false
	}
	p.seen[event.UID] = true
	return true
}

// streamEnded notes an orderly end, which came after the given silence.
func (p *prelude) streamEnded(silence time.Duration) {
	if len(p.seen) > 0 && silence > preludePause {
		p.seen = nil
	}
}

func (p *prelude) nextMissed() (event Event, ok bool) {
	if len(p.missed) == 0 {
		return Event{}, false
	}
	event, p.missed[0], p.missed = p.missed[0], Event{}, p.missed[1:]
	return event, true
}

// findMissed lists the initial objects that the last connection may not have
// got to. Those that have changed since the watch's version come from the next.
func (w *Watch) findMissed() error {
	if w.prelude.seen == nil {
		return nil
	}
	found := prelude{unannounced: map[types.UID]bool{}}
	opts := rest.ListOptions{
		LabelSelector: w.opts.LabelSelector, FieldSelector: w.opts.FieldSelector, ShardSelector: w.opts.ShardSelector, Limit: verbs.PageSize,
	}
	_, err := w.endpoint.Collect(w.ctx, opts, func() { found.missed = nil }, func(item codec.Wire) error {
		event := newEvent(w.endpoint, watch.Added, item)
		switch order, _ := Compare(event.Version, w.version); {
		case w.prelude.seen[event.UID]:
		case order > 0:
			found.unannounced[event.UID] = true
		default:
			event.Object.Data = bytes.Clone(item.Data)
			found.missed = append(found.missed, event)
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("the watch was cut among its initial objects, and listing the rest failed: %w", err)
	}
	if w.opts.SendInitialEvents != nil {
		end := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q,"annotations":{%q:"true"}}}`, w.version, metav1.InitialEventsAnnotationKey)
		found.missed = append(found.missed, newEvent(w.endpoint, watch.Bookmark, codec.Wire{Data: end}))
	}
	w.prelude = found
	return nil
}

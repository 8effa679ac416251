package server

import (
	"encoding/json"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/clientset/fake/internal/registry"
)

const bookmarkInterval = time.Minute // as on a real server

// DropWatches ends the watches that are open. They deliver no later change.
func (h *Handler) DropWatches() {
	h.mu.Lock()
	defer h.mu.Unlock()
	close(h.dropped)
	h.dropped = make(chan struct{})
}

func (h *Handler) serveWatch(c *call) error {
	options, err := c.listOptions()
	if err != nil {
		return err
	}
	h.mu.Lock()
	dropped := h.dropped
	h.mu.Unlock()
	cursor, err := h.registry.Watch(c.target, options)
	if err != nil {
		return err
	}
	var timeout, bookmarks <-chan time.Time
	if seconds := options.TimeoutSeconds; seconds != nil && *seconds > 0 {
		timeout = time.After(time.Duration(*seconds) * time.Second)
	}
	if options.AllowWatchBookmarks {
		bookmarks = time.Tick(bookmarkInterval)
	}

	c.writer.Header().Set("Content-Type", runtime.ContentTypeJSON)
	for bookmark, last := false, false; ; {
		events, more, err := cursor.Next()
		select {
		case <-dropped:
			return nil
		default:
		}
		if bookmark && err == nil {
			if event, due := cursor.Bookmark(); due {
				events = append(events, event)
			}
		}
		if c.sendEvents(events, err) != nil || err != nil || more == nil || last {
			return nil
		}
		select {
		case <-more:
			bookmark = false
		case <-bookmarks:
			bookmark = true
		case <-timeout:
			bookmark, last = options.AllowWatchBookmarks, true
		case <-dropped:
		case <-c.HTTP.Context().Done():
			return nil
		}
	}
}

// sendEvents writes events, and then failure if there is one.
func (c *call) sendEvents(events []registry.Event, failure error) error {
	type frame struct {
		Type   watch.EventType `json:"type"`
		Object any             `json:"object"`
	}
	encoder := json.NewEncoder(c.writer)
	for _, event := range events {
		if err := encoder.Encode(frame{event.Type, c.shape(event.Object)}); err != nil {
			return err
		}
	}
	if failure != nil {
		if err := encoder.Encode(frame{watch.Error, statusOf(failure)}); err != nil {
			return err
		}
	}
	return http.NewResponseController(c.writer).Flush()
}

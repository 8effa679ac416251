package record

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/rest"
)

const (
	// Repeats are gathered before their count is sent. The time between two such
	// writes doubles from the first of these up to the second, which is client-go's.
	firstRepeatPause   = 2 * time.Second
	longestRepeatPause = 5 * time.Minute
	// topicLife is how long after its last Event a topic is still merged and retried.
	topicLife = 10 * time.Minute
	// maxTopics bounds the memory while the server is out of reach.
	maxTopics = 16384
	// flushTimeout fits in a pod's usual 30 seconds after a controller's 20.
	flushTimeout = 5 * time.Second
	senders      = 4
)

// Recorder sends Events. It is safe for concurrent use.
type Recorder struct {
	client *rest.Client
	source corev1.EventSource
	queue  controller.Queue[topicKey]

	stop    context.CancelFunc
	senders sync.WaitGroup

	mu      sync.Mutex // guards the rest, and the topics
	topics  map[topicKey]*topic
	unsent  int           // topics
	dropped int           // Events, since that was last logged
	flushed chan struct{} // made by Close, and closed once nothing is unsent
}

// New returns a recorder whose Events come from component, such as the name of
// the operator. Close it before its client.
func New(client *rest.Client, component string) *Recorder {
	host, _ := os.Hostname() // an Event can do without
	r := &Recorder{client: client, source: corev1.EventSource{Component: component, Host: host}, topics: map[topicKey]*topic{}}
	r.queue.Backoff = controller.Backoff{First: 200 * time.Millisecond, Max: 30 * time.Second}
	var ctx context.Context
	ctx, r.stop = context.WithCancel(context.Background())
	for range senders {
		r.senders.Go(func() {
			for key, err := r.queue.Get(ctx); err == nil; key, err = r.queue.Get(ctx) {
				r.sendTopic(ctx, key)
				r.queue.Done(key)
			}
		})
	}
	return r
}

// Event records that something happened to obj, as read from a client or cache.
// The type is corev1.EventTypeNormal or EventTypeWarning, and the reason a short
// UpperCamelCase word. A message is cut at 4 KiB.
//
// A repeat raises the count of the first Event, in writes that slow down to one
// in five minutes. After ten different messages with one object, type and reason,
// further ones share an Event that shows the latest.
func (r *Recorder) Event(obj typed.Object, eventType, reason, message string) {
	key := topicKey{referenceTo(obj), eventType, reason}
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.topics[key]
	if r.flushed != nil || t == nil && !r.makeRoom() {
		r.dropped++
		return
	}
	if t == nil {
		t = &topic{}
		r.topics[key] = t
	}
	if t.unsent() == 0 {
		r.unsent++
	}
	if t.add(key.object.Name, message) {
		r.queue.Add(key)
	} else {
		r.queue.AddAfter(key, max(firstRepeatPause, time.Until(t.nextRepeat)))
	}
}

// Eventf is Event with a message in the manner of fmt.Sprintf.
func (r *Recorder) Eventf(obj typed.Object, eventType, reason, format string, args ...any) {
	r.Event(obj, eventType, reason, fmt.Sprintf(format, args...))
}

// makeRoom forgets a topic that has been sent, if there are too many to add one.
func (r *Recorder) makeRoom() bool {
	if len(r.topics) >= maxTopics && r.unsent < len(r.topics) {
		for key, t := range r.topics {
			if t.unsent() == 0 {
				delete(r.topics, key)
				break
			}
		}
	}
	return len(r.topics) < maxTopics
}

// Close sends the Events that wait, for up to five seconds, and stops the
// recorder. The error says how many it could not send. Later Events are dropped.
func (r *Recorder) Close() error {
	select {
	case <-r.beginFlush():
	case <-time.After(flushTimeout):
	}
	r.stop()
	r.senders.Wait()

	r.mu.Lock()
	defer r.mu.Unlock()
	lost := r.dropped
	for _, t := range r.topics {
		lost += t.unsent()
	}
	r.topics, r.dropped = nil, 0
	r.endFlush()
	if lost > 0 {
		return fmt.Errorf("flush the Events of %s: %d were not sent, because the server did not take them in time", r.source.Component, lost)
	}
	return nil
}

func (r *Recorder) beginFlush() <-chan struct{} {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.flushed == nil {
		r.flushed = make(chan struct{})
	}
	for key, t := range r.topics {
		if t.unsent() > 0 {
			r.queue.Forget(key)
			r.queue.Add(key)
		}
	}
	if r.unsent == 0 {
		r.endFlush()
	}
	return r.flushed
}

func (r *Recorder) endFlush() {
	select {
	case <-r.flushed:
	default:
		close(r.flushed)
	}
}

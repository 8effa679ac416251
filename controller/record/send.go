package record

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/rest"
)

// sendTimeout keeps a request that hangs from holding a sender for good.
const sendTimeout = 30 * time.Second

// sendTopic brings the server up to date on a topic, and plans its next turn: a
// retry, or the end of its life.
func (r *Recorder) sendTopic(ctx context.Context, key topicKey) {
	snapshot, dropped := r.snapshot(key)
	if dropped > 0 {
		r.client.Logger().Warn("recorder dropped Events, because too many were waiting", "count", dropped)
	}
	for i, s := range snapshot.series {
		if s.sent == s.count {
			continue
		}
		err := r.send(ctx, key, s)
		if err != nil && !failure.Permanent(err) && time.Since(snapshot.last) < topicLife {
			r.queue.Retry(key)
			return
		}
		if err != nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
			r.client.Logger().Warn("recorder gives up on an Event", "name", key.object.Name, "reason", key.reason, "message", s.message, "error", err)
		}
		r.markSent(key, i, s.count)
	}
	r.queue.Forget(key)
	r.expire(key)
}

// snapshot returns what is to be sent now. It puts off repeats that have come too soon.
func (r *Recorder) snapshot(key topicKey) (snapshot topic, dropped int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch t := r.topics[key]; {
	case t == nil:
	case t.mustWait() && r.flushed == nil:
		r.queue.AddAfter(key, time.Until(t.nextRepeat))
	default:
		snapshot = topic{series: slices.Clone(t.series), last: t.last}
	}
	dropped, r.dropped = r.dropped, 0
	return snapshot, dropped
}

// markSent can rely on the topic being there: one with unsent Events is never forgotten.
func (r *Recorder) markSent(key topicKey, index int, count int32) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.topics[key]
	if t.series[index].sent > 0 {
		t.slowDown()
	}
	t.series[index].sent = count
	if t.unsent() == 0 {
		r.unsent--
	}
	if r.flushed != nil && r.unsent == 0 {
		r.endFlush()
	}
}

func (r *Recorder) expire(key topicKey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	t := r.topics[key]
	if t == nil || t.unsent() > 0 {
		return
	}
	if left := topicLife - time.Since(t.last); left > 0 {
		r.queue.AddAfter(key, left)
	} else {
		delete(r.topics, key)
	}
}

// send stores a series. Its name and count are absolute, so sending it twice is harmless.
func (r *Recorder) send(ctx context.Context, key topicKey, s series) error {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	resource := typed.Resource{Version: "v1", Kind: "Event", Plural: "events", Namespaced: true}
	events := typed.For[*corev1.Event](r.client, resource).Namespace(cmp.Or(key.object.Namespace, metav1.NamespaceDefault))

	if s.sent > 0 {
		if err := raiseCount(ctx, events, s); !apierrors.IsNotFound(err) { // Events expire
			return err
		}
	}
	_, err := events.Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Name: s.name},
		InvolvedObject: key.object, Type: key.eventType, Reason: key.reason, Message: s.message,
		FirstTimestamp: metav1.NewTime(s.first), LastTimestamp: metav1.NewTime(s.last), Count: s.count,
		Source: r.source, ReportingController: r.source.Component, ReportingInstance: r.source.Host,
	}, rest.CreateOptions{})
	if apierrors.IsAlreadyExists(err) { // the reply to an earlier attempt was lost
		return raiseCount(ctx, events, s)
	}
	return err
}

func raiseCount(ctx context.Context, events typed.Client[*corev1.Event], s series) error {
	patch, err := json.Marshal(map[string]any{"count": s.count, "message": s.message, "lastTimestamp": metav1.NewTime(s.last)})
	if err == nil {
		_, err = events.Patch(ctx, s.name, types.MergePatchType, patch, rest.PatchOptions{})
	}
	return err
}

package record

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubeskiff/skiff/clientset/typed"
)

const (
	maxMessages     = 10
	maxMessageBytes = 4 << 10
	// combinedPrefix is what people know from the Events of Kubernetes itself.
	combinedPrefix = "(combined from similar events): "
)

// topicKey is what similar Events have in common.
type topicKey struct {
	object            corev1.ObjectReference
	eventType, reason string
}

// topic is the Events of one key: a series for each of the first messages, and
// one for all the rest.
type topic struct {
	series []series // only ever appended to
	last   time.Time

	repeatPause time.Duration
	nextRepeat  time.Time // no repeat is sent sooner, unless with a new message
}

// slowDown notes that a repeat has been sent.
func (t *topic) slowDown() {
	if now := time.Now(); !now.Before(t.nextRepeat) {
		t.repeatPause = min(2*max(t.repeatPause, firstRepeatPause), longestRepeatPause)
		t.nextRepeat = now.Add(t.repeatPause)
	}
}

// mustWait reports whether all that is unsent is repeats whose time has not come.
func (t *topic) mustWait() bool {
	return t.unsent() > 0 && time.Now().Before(t.nextRepeat) && !slices.ContainsFunc(t.series, func(s series) bool { return s.sent == 0 })
}

// series is one Event object on the server.
type series struct {
	name, message string
	first, last   time.Time
	count, sent   int32
}

// add counts an Event, and reports whether it begins a series.
func (t *topic) add(objectName, message string) (begins bool) {
	if len(message) > maxMessageBytes {
		message = strings.ToValidUTF8(message[:maxMessageBytes], "") + "…"
	}
	t.last = time.Now()
	i := slices.IndexFunc(t.series, func(s series) bool { return s.message == message })
	if i < 0 {
		i = min(len(t.series), maxMessages)
		if i == maxMessages {
			message = combinedPrefix + message
		}
	}
	begins = i == len(t.series)
	if begins {
		t.series = append(t.series, series{name: eventName(objectName), first: t.last})
	}
	s := &t.series[i]
	s.message, s.last, s.count = message, t.last, s.count+1
	return begins
}

// unsent counts the Events that the server does not have.
func (t *topic) unsent() (n int) {
	for _, s := range t.series {
		n += int(s.count - s.sent)
	}
	return n
}

// eventName starts with the object's name, unless that is too long or, like
// "system:node", not fit for it.
func eventName(objectName string) string {
	suffix := fmt.Sprintf("%x%04x", time.Now().UnixNano(), rand.N(1<<16))
	if name := objectName + "." + suffix; validation.IsDNS1123Subdomain(name) == nil {
		return name
	}
	return suffix
}

func referenceTo(obj typed.Object) corev1.ObjectReference {
	apiVersion, kind := obj.GetObjectKind().GroupVersionKind().ToAPIVersionAndKind()
	return corev1.ObjectReference{APIVersion: apiVersion, Kind: kind, Namespace: obj.GetNamespace(), Name: obj.GetName(), UID: obj.GetUID()}
}

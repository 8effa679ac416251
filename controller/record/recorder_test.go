package record_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/controller/record"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func podIn(namespace, name string) *corev1.Pod {
	return &corev1.Pod{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"},
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, UID: types.UID(namespace + name)},
	}
}

func eventsIn(t *testing.T, namespace string) typed.Client[*corev1.Event] {
	return typed.For[*corev1.Event](clustertest.Client(t), typed.Resource{Version: "v1", Kind: "Event", Plural: "events", Namespaced: true}).Namespace(namespace)
}

// counts returns the count of each message about an object, found as kubectl
// describe finds them.
func counts(t *testing.T, obj typed.Object) map[string]int32 {
	selector := fmt.Sprintf("involvedObject.uid=%s,involvedObject.kind=%s,source=tester", obj.GetUID(), obj.GetObjectKind().GroupVersionKind().Kind)
	found := map[string]int32{}
	for event, err := range eventsIn(t, "").All(t.Context(), rest.ListOptions{FieldSelector: selector}) {
		require.NoError(t, err)
		require.NotContains(t, found, event.Message)
		found[event.Message] = event.Count
	}
	return found
}

func waitForCount(t *testing.T, obj typed.Object, message string, count int32) {
	require.Eventually(t, func() bool { return counts(t, obj)[message] == count }, time.Minute, 20*time.Millisecond)
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// through returns a client whose requests go through hook, with their number from 1.
func through(t *testing.T, hook func(n int32, r *http.Request, next http.RoundTripper) (*http.Response, error)) *rest.Client {
	var requests atomic.Int32
	cfg := clustertest.Config(t)
	cfg.WrapTransport = func(next http.RoundTripper) http.RoundTripper {
		return transportFunc(func(r *http.Request) (*http.Response, error) { return hook(requests.Add(1), r, next) })
	}
	return clustertest.ClientFor(t, cfg)
}

func TestRepeatsAreMergedAndFlushed(t *testing.T) {
	pod := podIn(clustertest.Namespace(t), "web")
	var requests atomic.Int32
	r := record.New(through(t, func(_ int32, r *http.Request, next http.RoundTripper) (*http.Response, error) {
		requests.Add(1)
		return next.RoundTrip(r)
	}), "tester")
	r.Event(pod, corev1.EventTypeNormal, "Started", "100% up")
	waitForCount(t, pod, "100% up", 1)

	want := map[string]int32{"100% up": 1001, "(combined from similar events): attempt 999": 990}
	for i := range 1000 {
		r.Event(pod, corev1.EventTypeNormal, "Started", "100% up")
		r.Eventf(pod, corev1.EventTypeWarning, "Failed", "attempt %d", i)
		want[fmt.Sprint("attempt ", i%10)] = 1
	}
	require.NoError(t, r.Close())
	assert.Equal(t, want, counts(t, pod))
	assert.Less(t, requests.Load(), int32(30))
	assert.NoError(t, r.Close())
}

func TestAnEventThatHasExpiredIsMadeAgain(t *testing.T) {
	pod := podIn(clustertest.Namespace(t), "web")
	r := record.New(clustertest.Client(t), "tester")
	defer r.Close()
	r.Event(pod, corev1.EventTypeNormal, "Started", "up")
	waitForCount(t, pod, "up", 1)
	require.NoError(t, eventsIn(t, pod.Namespace).DeleteCollection(t.Context(), rest.DeleteOptions{}, rest.ListOptions{}))
	r.Event(pod, corev1.EventTypeNormal, "Started", "up")
	waitForCount(t, pod, "up", 2)
}

func TestALostReplyMakesNoDuplicate(t *testing.T) {
	pod := podIn(clustertest.Namespace(t), "web")
	r := record.New(through(t, func(n int32, r *http.Request, next http.RoundTripper) (*http.Response, error) {
		reply, err := next.RoundTrip(r)
		if n == 1 && err == nil {
			reply.Body.Close()
			return nil, assert.AnError
		}
		return reply, err
	}), "tester")
	r.Event(pod, corev1.EventTypeNormal, "Started", "up")
	require.NoError(t, r.Close())
	assert.Equal(t, map[string]int32{"up": 1}, counts(t, pod))
}

func TestAwkwardObjectsAndMessages(t *testing.T) {
	namespace := clustertest.Namespace(t)
	clusterScoped, longName := podIn("", "system:"+namespace), podIn(namespace, strings.Repeat("x", 253))
	r := record.New(clustertest.Client(t), "tester")
	r.Event(clusterScoped, corev1.EventTypeNormal, "Seen", `"quoted"`)
	r.Event(longName, corev1.EventTypeNormal, "Seen", strings.Repeat("€", 1<<20))
	require.NoError(t, r.Close())
	assert.Equal(t, map[string]int32{`"quoted"`: 1}, counts(t, clusterScoped))
	assert.Equal(t, map[string]int32{strings.Repeat("€", 1365) + "…": 1}, counts(t, longName))
}

func TestARefusalIsLoggedAndNotRetried(t *testing.T) {
	cfg, err := clustertest.Cluster(t).User("nobody")
	require.NoError(t, err)
	var log bytes.Buffer
	cfg.Logger = slog.New(slog.NewTextHandler(&log, nil))
	r := record.New(clustertest.ClientFor(t, cfg), "tester")
	r.Event(podIn("default", "web"), corev1.EventTypeNormal, "Started", "up")
	require.NoError(t, r.Close())
	assert.Equal(t, 1, strings.Count(log.String(), "events is forbidden"))
}

func TestASilentServerBlocksNobody(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silent := transportFunc(func(r *http.Request) (*http.Response, error) {
			<-r.Context().Done()
			return nil, r.Context().Err()
		})
		client := clustertest.ClientFor(t, &rest.Config{Host: "http://127.0.0.1", Transport: silent})
		r, start := record.New(client, "tester"), time.Now()
		for i := range 10000 {
			r.Event(podIn("default", fmt.Sprint("web-", i)), corev1.EventTypeNormal, "Started", "up")
		}
		assert.Zero(t, time.Since(start))
		synctest.Wait()
		for i := range 10000 { // more than it keeps
			r.Event(podIn("default", fmt.Sprint("db-", i)), corev1.EventTypeNormal, "Started", "up")
		}
		assert.ErrorContains(t, r.Close(), "20000 were not sent")
		assert.Equal(t, 5*time.Second, time.Since(start))
	})
}

func TestEndlessRepeatsSlowDownAndLoseNoCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := fake.NewServer(t)
		cs := server.Clientset()
		r := record.New(cs.REST(), "tester")
		for range 3600 {
			r.Event(podIn("default", "web"), corev1.EventTypeWarning, "Failed", "still broken")
			time.Sleep(time.Second)
		}
		assert.InDelta(t, 20, len(server.Requests()), 3, "writes in an hour")

		before := len(server.Requests())
		r.Event(podIn("default", "web"), corev1.EventTypeWarning, "Failed", "broken in a new way")
		synctest.Wait()
		assert.Greater(t, len(server.Requests()), before, "a new message waits for nothing")

		require.NoError(t, r.Close())
		var total int32
		for event, err := range cs.CoreV1().Events("default").All(t.Context(), rest.ListOptions{}) {
			require.NoError(t, err)
			total += event.Count
		}
		assert.EqualValues(t, 3601, total)
	})
}

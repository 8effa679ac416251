package informers_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/samples"
	"github.com/kubeskiff/skiff/internal/testing/scripted"
	"github.com/kubeskiff/skiff/listers"
	"github.com/kubeskiff/skiff/rest"
)

var (
	object     = scripted.Object
	errExpired = apierrors.NewResourceExpired("too old")
)

// script is an informer on a scripted server, in virtual time.
type script struct {
	*scripted.Server
	t       *testing.T
	client  *rest.Client
	options informers.Options
	cache   listers.Lister[*corev1.ConfigMap]
	maps    corev1client.ConfigMapClient
	inf     *informers.Informer[*corev1.ConfigMap]
	events  chan string
}

func onScript(t *testing.T, test func(*testing.T, *script)) {
	synctest.Test(t, func(t *testing.T) {
		server, client := scripted.New(t)
		s := &script{Server: server, t: t, client: client, maps: corev1client.New(client).ConfigMaps("web"), events: make(chan string, 1000)}
		test(t, s)
	})
}

func (s *script) start() {
	s.inf = informers.Start(s.t.Context(), s.maps, s.options)
}

// record starts the informer with a subscriber whose events seen returns.
func (s *script) record() {
	s.start()
	s.subscribe()
}

func (s *script) subscribe() {
	s.inf.AddHandler(s.t.Context(), informers.Handler[*corev1.ConfigMap]{OnEvent: func(e informers.Event[*corev1.ConfigMap]) {
		line := fmt.Sprintf("%s %s/%s@%s", e.Type, e.Key.Name, e.Object().UID, e.Meta().ResourceVersion())
		if e.Inferred {
			line += " inferred"
		}
		s.events <- line
	}})
}

func (s *script) seen() (events []string) {
	for synctest.Wait(); len(s.events) > 0; {
		events = append(events, <-s.events)
	}
	return events
}

func (s *script) lister() listers.Lister[*corev1.ConfigMap] {
	synctest.Wait()
	lister, err := s.inf.Lister(s.t.Context())
	require.NoError(s.t, err)
	return lister
}

func (s *script) status() informers.Status {
	synctest.Wait()
	return s.inf.Status()
}

func TestRelistDeliversOnlyWhatDiffers(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		s.record()
		stream := s.NextWatch("").Sync("4", object("same", "1", "1"), object("changed", "2", "2"), object("reborn", "3", "3"), object("gone", "4", "4"))
		require.Len(t, s.seen(), 4)
		stream.Fail(errExpired)
		s.NextWatch("").Sync("9", object("same", "1", "1"), object("changed", "2", "6"), object("reborn", "7", "7"))
		require.Equal(t, []string{"MODIFIED changed/2@6", "DELETED reborn/3@3 inferred", "ADDED reborn/7@7", "DELETED gone/4@4 inferred"}, s.seen())
		require.Equal(t, 1, s.status().Relists)
	})
}

func TestAnEventIsDeliveredAtOnceWhateverArrivedBehindIt(t *testing.T) {
	const event = `{"type":"ADDED","object":{"metadata":{"name":"a","namespace":"web","uid":"1","resourceVersion":"2"}}}`
	for name, behind := range map[string]string{
		"half an event": event[:30],
		"an error":      `{"type":"ERROR","object":{"kind":"Status","status":"Failure","code":500}}`,
		"nonsense":      "}{",
	} {
		t.Run(name, func(t *testing.T) {
			onScript(t, func(t *testing.T, s *script) {
				s.record()
				stream := s.NextWatch("").Sync("1")
				require.Empty(t, s.seen())
				_, err := fmt.Fprint(stream, event, behind)
				require.NoError(t, err)
				require.Equal(t, []string{"ADDED a/1@2"}, s.seen())
			})
		})
	}
}

func TestAQueuedAddIsFollowedByItsDeleteAfterARelist(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		s.events = make(chan string) // the handler blocks
		s.record()
		s.NextWatch("").Sync("1", object("first", "1", "1")).Send(watch.Added, object("brief", "2", "2")).Fail(errExpired)
		s.NextWatch("").Sync("3", object("first", "1", "1"))
		require.Equal(t, 1, s.lister().Len())
		require.Equal(t, []string{"ADDED first/1@1", "ADDED brief/2@2", "DELETED brief/2@2 inferred"}, []string{<-s.events, <-s.events, <-s.events})
	})
}

func TestABadObjectIsReportedAndNeverLooksDeleted(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		s.record()
		stream := s.NextWatch("").Sync("2", scripted.Undecodable("born-bad", "1", "1"), object("turns-bad", "2", "2"))
		stream.Send(watch.Modified, scripted.Undecodable("turns-bad", "2", "3")).Send(watch.Added, object("good", "4", "4")).Fail(errExpired)
		stream = s.NextWatch("").Sync("4", scripted.Undecodable("born-bad", "1", "1"), scripted.Undecodable("turns-bad", "2", "3"), object("good", "4", "4"))

		require.Equal(t, []string{"ADDED turns-bad/2@2", "ADDED good/4@4"}, s.seen())
		require.Equal(t, []types.NamespacedName{{Namespace: "web", Name: "born-bad"}, {Namespace: "web", Name: "turns-bad"}}, s.status().Undecodable)
		require.Len(t, s.lister().List(labels.Everything()), 2, "the last good version stays in lists")
		for _, name := range []string{"born-bad", "turns-bad"} {
			_, err := s.lister().Get(name)
			require.ErrorContains(t, err, `cannot decode object "web/`+name)
			require.False(t, apierrors.IsNotFound(err))
		}

		stream.Send(watch.Modified, object("born-bad", "1", "5")).Send(watch.Deleted, scripted.Undecodable("turns-bad", "2", "6"))
		require.Equal(t, []string{"ADDED born-bad/1@5", "DELETED turns-bad/2@2"}, s.seen())
		require.Empty(t, s.status().Undecodable)

		stream.Send(watch.Added, scripted.Undecodable("good", "7", "7"))
		require.Equal(t, []string{"DELETED good/4@4 inferred"}, s.seen(), "its predecessor is truly gone")
	})
}

func TestEveryListIsAConsistentRead(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		s.start()
		s.NextWatch("").Sync("5").Fail(errExpired)
		s.NextWatch("").End()
		require.False(t, s.NextList(scripted.At("6")).Query.Has("resourceVersion"))
		s.NextWatch("6").Fail(errExpired)
		require.False(t, s.NextList(scripted.At("7")).Query.Has("resourceVersion"))
	})
}

func TestAServerThatWentBackIsFollowed(t *testing.T) {
	tooLarge := apierrors.NewTimeoutError("too large", 1)
	tooLarge.ErrStatus.Details.Causes = []metav1.StatusCause{{Type: metav1.CauseTypeResourceVersionTooLarge}}
	for name, answer := range map[string]func(*script){
		"it says so": func(s *script) { s.Next().Fail(tooLarge) },
		"it is silent": func(s *script) {
			s.NextWatch("90")
			s.NextList(scripted.At("12"))
		},
	} {
		t.Run(name, func(t *testing.T) {
			onScript(t, func(t *testing.T, s *script) {
				s.record()
				s.NextWatch("").Sync("90", object("a", "1", "90")).Break()
				answer(s)
				s.NextWatch("").Sync("12", object("a", "1", "10"))
				require.Equal(t, []string{"ADDED a/1@90", "MODIFIED a/1@10"}, s.seen())
			})
		})
	}
}

func TestAStreamingListThatNeverEndsFallsBackToPages(t *testing.T) {
	for name, c := range map[string]struct {
		answer func(*scripted.Call)
		after  time.Duration
	}{
		"stays open": {func(c *scripted.Call) { c.Stream().Send(watch.Added, object("stale", "1", "1")) }, 10 * time.Second},
		"closes":     {func(c *scripted.Call) { c.Stream().Send(watch.Added, object("stale", "1", "1")).End() }, 0},
		"is refused": {func(c *scripted.Call) { c.Fail(apierrors.NewBadRequest("sendInitialEvents is forbidden")) }, 0},
		"fails": {func(c *scripted.Call) {
			c.Stream().Fail(apierrors.NewInternalError(fmt.Errorf("no progress notifications")))
		}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			onScript(t, func(t *testing.T, s *script) {
				s.record()
				start := time.Now()
				c.answer(s.Next())
				s.NextList(metav1.ListMeta{Continue: "more"}, object("expired", "2", "2"))
				s.Next().Fail(errExpired)
				s.NextList(scripted.At("5"), object("fresh", "3", "3"))
				s.NextWatch("5")
				require.Equal(t, c.after, time.Since(start))
				require.Equal(t, []string{"ADDED fresh/3@3"}, s.seen())
				require.Error(t, s.status().Fallback)
			})
		})
	}
}

func TestAnOutageShowsInStatusAndEndsWithoutARelist(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		s.record()
		s.NextWatch("").Sync("1").Break()
		start, attempts := time.Now(), 0
		for ; time.Since(start) < 20*time.Second; attempts++ {
			s.Next().Refuse()
		}
		require.Less(t, attempts, 80, "retries back off")
		require.ErrorContains(t, s.status().LastError, "connection refused")
		require.Equal(t, start, s.status().LastContact)

		back := time.Now()
		stream := s.NextWatch("1")
		require.Equal(t, "1", s.NextList(scripted.At("2")).Query.Get("limit"))
		stream.Send(watch.Added, object("a", "1", "2"))
		require.Equal(t, []string{"ADDED a/1@2"}, s.seen())
		require.Less(t, time.Since(back), 5*time.Second)
		require.NoError(t, s.status().LastError)
		require.Zero(t, s.status().Relists)
	})
}

func TestRetriesNeverSpin(t *testing.T) {
	for name, c := range map[string]struct {
		answer func(*scripted.Call)
		most   int
	}{
		"throttled":     {func(c *scripted.Call) { c.Fail(apierrors.NewTooManyRequests("later", 1)) }, 40},
		"ended at once": {func(c *scripted.Call) { c.Stream().End() }, 100},
		"expired":       {func(c *scripted.Call) { c.Stream().Sync("1").Fail(errExpired) }, 60},
	} {
		t.Run(name, func(t *testing.T) {
			onScript(t, func(t *testing.T, s *script) {
				s.start()
				s.NextWatch("").Sync("1").Fail(errExpired)
				for start, attempts := time.Now(), 0; time.Since(start) < time.Minute; attempts++ {
					require.Less(t, attempts, c.most)
					c.answer(s.Next())
				}
			})
		})
	}
}

func TestAWatchThatNeverWorksShowsInStatus(t *testing.T) {
	for want, answer := range map[string]func(*scripted.Stream){
		"as soon as it opens": (*scripted.Stream).End,
		"broken":              func(s *scripted.Stream) { s.Fail(apierrors.NewInternalError(errors.New("broken"))) },
	} {
		onScript(t, func(t *testing.T, s *script) {
			s.start()
			stream := s.NextWatch("").Sync("1")
			for range 4 {
				answer(stream)
				stream = s.NextWatch("1")
				s.NextList(scripted.At("1"))
			}
			require.ErrorContains(t, s.status().LastError, want)
			stream.Send(watch.Added, object("a", "1", "2"))
			require.NoError(t, s.status().LastError)
		})
	}
}

func TestAWatchThatKeepsBeingRefusedGivesWayToARelist(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		s.start()
		s.NextWatch("").Sync("1").Break()
		start := time.Now()
		for call := s.Next(); !call.Query.Has("sendInitialEvents"); call = s.Next() {
			require.Less(t, time.Since(start), time.Minute)
			call.Fail(apierrors.NewInternalError(errors.New("broken")))
		}
	})
}

func TestAFirstListThatCannotBeReadIsReturned(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		s.start()
		s.Next().Open(http.StatusOK, "text/html").End()
		s.Next().Open(http.StatusOK, "text/html").End()
		_, err := s.inf.Lister(t.Context())
		require.ErrorContains(t, err, "proxy or login page")
	})
}

func TestAnUnsyncedCacheCannotBeReadAndSaysWhy(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		s.start()
		for s.status().LastError == nil {
			s.Next().Refuse()
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := s.inf.Lister(ctx)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.ErrorContains(t, err, "connection refused")
	})
}

func liveHeap() int64 {
	synctest.Wait()
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestABlockedHandlerMissesNothingAndHoldsUpNoOther(t *testing.T) {
	const keys, updates = 100, 6000
	onScript(t, func(t *testing.T, s *script) {
		s.start()
		var want, got []string
		release, others := make(chan struct{}), 0
		note := func(cm *corev1.ConfigMap) { <-release; got = append(got, cm.ResourceVersion) }
		blocked := s.inf.AddHandler(t.Context(), informers.Handler[*corev1.ConfigMap]{OnAdd: note, OnUpdate: func(_, cm *corev1.ConfigMap) { note(cm) }})
		s.inf.AddHandler(t.Context(), informers.Handler[*corev1.ConfigMap]{OnEvent: func(informers.Event[*corev1.ConfigMap]) { others++ }})
		stream := s.NextWatch("").Sync("1")
		for i := range updates {
			cm := object(fmt.Sprint(i%keys), "1", fmt.Sprint(i+2))
			cm.BinaryData = map[string][]byte{"noise": samples.Secret(i).Data["certificate"]}
			want = append(want, cm.ResourceVersion)
			stream.Send(watch.Modified, cm)
		}
		require.Equal(t, updates-1, s.status().Backlog)
		require.Equal(t, updates-1, blocked.Backlog())
		require.Equal(t, updates, others)

		close(release)
		synctest.Wait()
		require.Equal(t, want, got)
	})
}

func TestARelistDeliversNewContentAtTheSameVersion(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		s.record()
		cm := object("a", "1", "1")
		stream := s.NextWatch("").Sync("1", cm)
		require.Len(t, s.seen(), 1)
		stream.Fail(errExpired)
		cm.Data = map[string]string{"new": "default"}
		s.NextWatch("").Sync("1", cm)
		require.Equal(t, []string{"MODIFIED a/1@1"}, s.seen())
		require.Equal(t, cm.Data, s.lister().List(nil)[0].Data)
	})
}

func TestObjectsArePackedAsTheyArriveAndReusedOnARelist(t *testing.T) {
	const objects, size = 1000, 20 << 10
	onScript(t, func(t *testing.T, s *script) {
		send := func(stream *scripted.Stream) {
			for i := range objects {
				cm := object(fmt.Sprint(i), "1", "1")
				cm.Data = map[string]string{"own": string(samples.Secret(i).Data["key"]), "common": strings.Repeat("setting: on\n", size/12)}
				stream.Send(watch.Added, cm)
			}
		}
		s.start()
		stream, empty := s.NextWatch(""), liveHeap()
		send(stream)
		packed := liveHeap() - empty
		require.Less(t, packed, int64(objects*size/5))

		stream.Sync("1").Fail(errExpired)
		send(s.NextWatch(""))
		require.Less(t, liveHeap()-empty, packed*5/4)
	})
}

func TestASharedInformerRunsUntilItsLastUserLeaves(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		factory := new(informers.Factory)
		use := func() (*informers.Informer[*corev1.ConfigMap], context.CancelFunc) {
			ctx, release := context.WithCancel(t.Context())
			return informers.Shared(ctx, factory, s.maps, informers.Options{}), release
		}
		for _, inBackoff := range []bool{false, true} {
			_, releaseFirst := use()
			second, releaseSecond := use()
			stream := s.NextWatch("").Sync("1")
			require.Nil(t, s.Within(time.Second), "both share one watch")

			releaseFirst()
			stream.Send(watch.Added, object("a", "1", "2"))
			s.inf = second
			require.Equal(t, 1, s.lister().Len())

			if inBackoff {
				stream.Break()
				s.Next().Refuse()
			}
			releaseSecond()
			require.True(t, s.status().Stopped)
			require.Error(t, stream.Call.Context().Err())
			require.Nil(t, s.Within(time.Minute))
			_, err := second.Lister(t.Context())
			require.ErrorContains(t, err, "has stopped")
		}
	})
}

func TestNobodyCanChangeTheCacheThroughAnOwnCopy(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		s.start()
		spoil := func(cm *corev1.ConfigMap) {
			require.Equal(t, "clean", cm.Data["state"])
			cm.Data["state"] = "spoilt"
		}
		for range 2 {
			s.inf.AddHandler(t.Context(), informers.Handler[*corev1.ConfigMap]{OnAdd: spoil})
		}
		cm := object("a", "1", "1")
		cm.Data = map[string]string{"state": "clean"}
		s.NextWatch("").Sync("1", cm)

		lister := s.lister()
		index := listers.NewIndex(lister.View(), func(*corev1.ConfigMap) []int { return []int{0} })
		for range 4 { // the later rounds copy from a view
			got, err := lister.Get("a")
			require.NoError(t, err)
			spoil(got)
			spoil(lister.List(nil)[0])
			spoil(index.List(0)[0])
			require.Same(t, lister.View().List(nil)[0], index.View().List(0)[0])
		}
	})
}

func TestBadOptionsFailWithoutARequest(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		for want, opts := range map[string]informers.Options{
			"LabelSelector":  {LabelSelector: "a b"},
			"FieldSelector":  {FieldSelector: "a"},
			"all namespaces": {Namespaces: []string{"db"}},
			"Shard":          {Shard: informers.Shard{Index: 3, Count: 3}},
		} {
			_, err := informers.Start(t.Context(), s.maps, opts).Lister(t.Context())
			require.ErrorContains(t, err, want)
		}
		require.Nil(t, s.Within(time.Minute))
	})
}

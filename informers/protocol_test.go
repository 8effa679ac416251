package informers_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/clientset/typed"
	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/scripted"
	"github.com/kubeskiff/skiff/internal/transport/ledger"
	"github.com/kubeskiff/skiff/internal/transport/sealed"
	"github.com/kubeskiff/skiff/listers"
	"github.com/kubeskiff/skiff/rest"
)

// Each test here shows one rule of the protocol of own writes.

var (
	onlyWeb      = informers.Options{LabelSelector: "app=web"}
	errForbidden = apierrors.NewForbidden(corev1.Resource("configmaps"), "", errors.New("no"))
)

func web(name, uid, version string) *corev1.ConfigMap {
	cm := object(name, uid, version)
	cm.Labels = map[string]string{"app": "web"}
	return cm
}

// following starts an informer with a subscriber, and syncs it at version 1.
func (s *script) following(opts informers.Options, objects ...any) *scripted.Stream {
	s.options = opts
	s.record()
	stream := s.NextWatch("").Sync("1", objects...)
	s.cache = s.lister()
	s.seen()
	return stream
}

// answer runs a write, and answers its request.
func (s *script) answer(reply func(*scripted.Call), write func()) {
	go write()
	reply(s.Next())
	synctest.Wait()
}

func with(obj any) func(*scripted.Call) { return func(c *scripted.Call) { c.Reply(obj) } }

func (s *script) patch(reply *corev1.ConfigMap) {
	s.answer(with(reply), func() {
		must(s.maps.Patch(s.t.Context(), reply.Name, types.MergePatchType, []byte("{}"), rest.PatchOptions{}))
	})
}

func emptyList(version string) any {
	return map[string]any{"metadata": scripted.At(version), "items": []any{}}
}

func success(uid types.UID) metav1.Status {
	return metav1.Status{TypeMeta: metav1.TypeMeta{Kind: "Status"}, Status: metav1.StatusSuccess, Details: &metav1.StatusDetails{UID: uid}}
}

func (s *script) delete(name string, uid types.UID) {
	s.answer(with(success(uid)), func() { _ = s.maps.Delete(s.t.Context(), name, rest.DeleteOptions{}) })
}

// lose makes a create whose reply is lost. Without a name, the name is generated.
func (s *script) lose(name string) {
	s.answer((*scripted.Call).Refuse, func() { _, _ = s.maps.Create(s.t.Context(), object(name, "", ""), rest.CreateOptions{}) })
}

// waiting calls a function that waits, and returns one that tells whether it still does.
func waiting(t *testing.T, wait func(context.Context) error) func() bool {
	done := make(chan error, 1)
	go func() { done <- wait(t.Context()) }()
	return func() bool {
		synctest.Wait()
		if len(done) == 0 {
			return true
		}
		require.NoError(t, <-done)
		return false
	}
}

func listerOf[T typed.Object](inf *informers.Informer[T]) func(context.Context) error {
	return func(ctx context.Context) error {
		_, err := inf.Lister(ctx)
		return err
	}
}

func (s *script) wait() (waits func() bool) { return waiting(s.t, listerOf(s.inf)) }

// shown returns what readers see, with no wait for any write.
func (s *script) shown() (objects []string) {
	synctest.Wait()
	for cm := range s.cache.All(labels.Everything()) {
		objects = append(objects, cm.Name+"@"+cm.ResourceVersion)
	}
	return objects
}

func (s *script) requireNoRequest() {
	s.t.Helper()
	require.Nil(s.t, s.Within(2*time.Second))
}

func TestAStoredWriteIsAwaitedByItsVersion(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		stream := s.following(onlyWeb)
		s.patch(web("a", "1", "3"))
		waits := s.wait()
		stream.Send(watch.Added, web("a", "1", "2"))
		s.requireNoRequest()
		require.True(t, waits())
		s.patch(web("b", "2", "4"))
		stream.Send(watch.Modified, web("a", "1", "3"))
		require.False(t, waits(), "a later write is not waited for")
	})
}

func TestAWriteOutsideTheSelectionCausesNoWaitAndItsPastIsNeverShown(t *testing.T) {
	for name, opts := range map[string]informers.Options{"label": onlyWeb, "shard": {Shard: informers.Shard{Index: 1, Count: 2, By: informers.ByOwner}}} {
		t.Run(name, func(t *testing.T) {
			onScript(t, func(t *testing.T, s *script) {
				stream := s.following(opts)
				outside := object("a", "1", "4")
				outside.OwnerReferences = []metav1.OwnerReference{{UID: "10", Controller: new(true)}} // which is in shard 0
				s.patch(outside)
				require.False(t, s.wait()())

				stream.Send(watch.Added, web("a", "1", "2")).Send(watch.Modified, web("a", "1", "3"))
				require.Empty(t, s.shown())
				require.Equal(t, []string{"ADDED a/1@2", "MODIFIED a/1@3"}, s.seen(), "a subscriber still hears of it")
				s.subscribe()
				require.Equal(t, []string{"ADDED a/1@3"}, s.seen(), "and so does a new one")
				stream.Send(watch.Deleted, web("a", "1", "4")).Send(watch.Added, web("a", "1", "5"))
				require.Equal(t, []string{"a@5"}, s.shown())
				require.ElementsMatch(t, []string{"DELETED a/1@4", "ADDED a/1@5", "DELETED a/1@4", "ADDED a/1@5"}, s.seen())
				s.requireNoRequest()
			})
		})
	}
}

func TestAnObjectThatLeavesTheSelectionIsAwaitedAndDoesNotComeBackFromThePast(t *testing.T) {
	for name, leave := range map[string]func(*script){
		"by its labels": func(s *script) { s.patch(object("a", "1", "9")) },
		"by a delete":   func(s *script) { s.delete("a", "1") },
		"by its last finalizer": func(s *script) {
			last := web("a", "1", "1")
			last.DeletionTimestamp = new(metav1.Now())
			s.patch(last)
		},
	} {
		t.Run(name, func(t *testing.T) {
			onScript(t, func(t *testing.T, s *script) {
				stream := s.following(onlyWeb, web("a", "1", "1"))
				leave(s)
				waits := s.wait()
				s.requireNoRequest()
				require.True(t, waits())
				stream.Send(watch.Deleted, web("a", "1", "2"))
				require.False(t, waits())
				stream.Send(watch.Added, web("a", "1", "3"))
				require.Empty(t, s.shown())
				stream.Send(watch.Deleted, web("a", "1", "9")).Send(watch.Added, web("a", "2", "10"))
				require.Equal(t, []string{"a@10"}, s.shown())
				s.requireNoRequest()
			})
		})
	}
}

func TestADeleteWhoseEventCameFirstNeedsNoQuestion(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		stream := s.following(informers.Options{}, object("a", "1", "1"))
		stream.Send(watch.Deleted, object("a", "1", "2")).Send(watch.Added, object("a", "2", "3"))
		s.delete("a", "1")
		require.False(t, s.wait()())
		require.Equal(t, []string{"a@3"}, s.shown())
	})
}

func TestADeleteOfAnUnseenObjectHidesItAndWhatHadItsNameBefore(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		stream := s.following(informers.Options{})
		for _, name := range []string{"itself", "gone", "reborn", "later"} {
			s.delete(name, types.UID(name))
		}
		require.False(t, s.wait()())

		stream.Send(watch.Added, object("itself", "itself", "2"))
		s.requireNoRequest()
		stream.Send(watch.Added, object("gone", "earlier", "3"))
		require.Equal(t, "metadata.name=gone", s.NextList(scripted.At("20")).Query.Get("fieldSelector"))
		stream.Send(watch.Added, object("reborn", "earlier", "4"))
		s.NextList(scripted.At("20"), object("reborn", "next", "19"))
		require.Empty(t, s.shown())

		stream.Send(watch.Added, object("later", "next", "5"))
		s.NextList(scripted.At("20"), object("later", "next", "18"))
		require.Equal(t, []string{"later@5"}, s.shown())
		stream.Send(watch.Deleted, object("itself", "itself", "6")).Send(watch.Added, object("itself", "next", "7"))
		require.ElementsMatch(t, []string{"later@5", "itself@7"}, s.shown())
	})
}

func TestAnObjectOfUnclearAgeIsNotShownIfTheQuestionFails(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		stream := s.following(informers.Options{})
		s.delete("a", "2")
		stream.Send(watch.Added, object("a", "1", "2"))
		s.Next().Fail(errForbidden)
		require.Empty(t, s.shown())
		s.NextWatch("").Sync("9", object("a", "3", "9"))
		require.Equal(t, []string{"a@9"}, s.shown())
	})
}

func TestAStateThatIsBeingStoredDuringAWriteIsAwaited(t *testing.T) {
	for _, leave := range []func(*script){func(s *script) { s.delete("a", "1") }, func(s *script) { s.patch(object("a", "1", "3")) }} {
		onScript(t, func(t *testing.T, s *script) {
			stream, resume := s.following(onlyWeb), make(chan struct{})
			listers.NewIndex(s.cache, func(*corev1.ConfigMap) []int { <-resume; return nil })
			stream.Send(watch.Added, web("a", "1", "2"))
			synctest.Wait()
			leave(s)
			waits := s.wait()
			close(resume)
			require.True(t, waits())
			stream.Send(watch.Deleted, web("a", "1", "3"))
			require.False(t, waits())
		})
	}
}

func TestAListCoversOnlyTheWritesBeforeIt(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		s.following(onlyWeb).Fail(errExpired)
		s.lose("early")
		list := s.NextWatch("")
		s.patch(web("late", "1", "6"))
		s.patch(object("left", "2", "7"))
		waits := s.wait()
		s.requireNoRequest() // about what the list will tell
		list.Sync("5", web("left", "2", "4"))
		require.True(t, waits())
		list.Send(watch.Added, web("late", "1", "6"))
		require.False(t, waits())
		require.Equal(t, []string{"late@6"}, s.shown())
		require.Equal(t, []string{"ADDED left/2@4", "ADDED late/1@6"}, s.seen())
	})
}

func TestAnAnswerIsAGoalAndEndsNoWaitByItself(t *testing.T) {
	deleteAll := func(s *script) func() {
		return func() { _ = s.maps.DeleteCollection(s.t.Context(), rest.DeleteOptions{}, rest.ListOptions{}) }
	}
	for name, c := range map[string]struct {
		write    func(*script)
		selector string
	}{
		"a lost reply":     {func(s *script) { s.lose("a") }, "metadata.name=a"},
		"a generated name": {func(s *script) { s.lose("") }, ""},
		"a collection": {func(s *script) {
			s.answer(with(map[string]any{"items": []any{object("a", "1", "1")}}), deleteAll(s))
		}, "metadata.name=a"},
		"a collection's lost reply": {func(s *script) { s.answer((*scripted.Call).Refuse, deleteAll(s)) }, ""},
		"a reply that does not decode": {func(s *script) {
			s.answer(with(scripted.Undecodable("a", "1", "3")), func() { _, _ = s.maps.Update(s.t.Context(), object("a", "", ""), rest.UpdateOptions{}) })
		}, "metadata.name=a"},
		"a raw request": {func(s *script) {
			request := rest.Request{Method: http.MethodDelete, Path: "/api/v1/namespaces/web/configmaps/a"}
			s.answer(with(success("1")), func() { must(s.client.Read(s.t.Context(), request)) })
		}, "metadata.name=a"},
		"a round trip": {func(s *script) {
			request := must(http.NewRequest(http.MethodPost, s.client.URL("/api/v1/namespaces/web/configmaps", nil).String(), nil))
			s.answer(with(object("a", "1", "3")), func() { must(s.client.RoundTrip(request)).Body.Close() })
		}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			onScript(t, func(t *testing.T, s *script) {
				stream := s.following(informers.Options{}, object("a", "1", "1"))
				c.write(s)
				s.requireNoRequest() // nobody needs to know yet
				waits := s.wait()
				question := s.NextList(scripted.At("9"), object("a", "1", "3"))
				require.Equal(t, []string{c.selector, "500"}, []string{question.Query.Get("fieldSelector"), question.Query.Get("limit")})
				require.Contains(t, question.Header.Get("Accept"), "PartialObjectMetadataList")
				stream.Send(watch.Modified, object("a", "1", "2"))
				require.True(t, waits())
				stream.Send(watch.Modified, object("a", "1", "3"))
				require.False(t, waits())
			})
		})
	}
}

func TestAnAnswerAboutANamespaceIsShownOnceNothingElseIsLeft(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		stream := s.following(informers.Options{}, object("stays", "1", "1"), object("goes", "2", "1"))
		s.lose("")
		waits := s.wait()
		s.NextList(scripted.At("9"), object("stays", "1", "1"), object("new", "3", "2"))
		require.True(t, waits(), "as many objects are not yet the same ones")
		stream.Send(watch.Added, object("new", "3", "2"))
		require.True(t, waits())
		stream.Send(watch.Deleted, object("goes", "2", "3"))
		require.False(t, waits())
		stream.Send(watch.Added, object("brief", "4", "4"))
		require.ElementsMatch(t, []string{"stays@1", "new@2"}, s.shown())
	})
}

func TestAnAnswerSaysNothingOfAWriteThatFollowedTheQuestion(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		s.following(informers.Options{})
		s.lose("a")
		s.wait()
		first := s.Next()
		s.lose("a")
		waits := s.wait()
		first.Reply(emptyList("2"))
		require.True(t, waits())
		s.NextList(scripted.At("3"))
		require.False(t, waits())
	})
}

func TestManyUnknownOutcomesCostOneQuestionAndWideOnesArePaced(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		var objects []any
		for i := range 400 {
			objects = append(objects, object(fmt.Sprint(i), "1", "1"))
		}
		s.following(informers.Options{}, objects...)
		for i := range 50 {
			s.lose(fmt.Sprint("new-", i))
		}
		waits, start := s.wait(), time.Now()
		s.NextList(scripted.At("2"), objects...)
		require.False(t, waits())

		s.lose("")
		waits = s.wait()
		s.NextList(scripted.At("2"), objects...)
		require.False(t, waits())
		require.Equal(t, 200*time.Millisecond, time.Since(start))
	})
}

func TestALongWaitAsksThenIsLoggedThenTakesANewList(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		s.following(informers.Options{Name: "settings"})
		s.patch(object("a", "1", "2"))
		waits, start := s.wait(), time.Now()
		s.NextList(scripted.At("2"), object("a", "1", "2"))
		require.Equal(t, 3*time.Second, time.Since(start))
		require.False(t, s.status().Stalled)

		time.Sleep(3 * time.Second)
		status := s.status()
		require.Equal(t, []any{1, `patch "web/a"`, 6 * time.Second, true}, []any{status.PendingWrites, status.OldestWrite, status.WriteWait, status.Stalled})
		require.Contains(t, s.Log(), `msg="informer is waiting to show a write" informer=settings server=scripted.invalid write="patch \"web/a\""`)

		list := s.NextWatch("")
		require.InDelta(t, 15, time.Since(start).Seconds(), 1)
		require.True(t, waits())
		list.Sync("2", object("a", "1", "2"))
		require.False(t, waits())
		require.Zero(t, s.status().PendingWrites)
	})
}

func TestASlowWatchThatAdvancesIsNeitherStalledNorQuestioned(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		stream := s.following(informers.Options{})
		s.patch(object("a", "1", "100"))
		waits := s.wait()
		for version := range 20 {
			s.requireNoRequest()
			require.False(t, s.status().Stalled)
			stream.Send(watch.Bookmark, object("", "", fmt.Sprint(version+2)))
		}
		require.True(t, waits())
	})
}

func TestAQuestionThatFailsIsRepeatedAndOneThatCannotHelpGivesWayToAList(t *testing.T) {
	for name, answer := range map[string]func(*scripted.Call){
		"refused":   func(c *scripted.Call) { c.Fail(errForbidden) },
		"unordered": with(emptyList("opaque")),
	} {
		t.Run(name, func(t *testing.T) {
			onScript(t, func(t *testing.T, s *script) {
				s.following(informers.Options{})
				s.lose("a")
				waits, start := s.wait(), time.Now()
				for range 3 {
					s.Next().Fail(apierrors.NewInternalError(errors.New("conversion failed")))
				}
				require.Greater(t, time.Since(start), 100*time.Millisecond)
				answer(s.Next())
				list := s.NextWatch("")
				require.True(t, waits())
				list.Sync("2")
				require.False(t, waits())
			})
		})
	}
}

func TestVersionsWithoutAnOrderAreAwaitedByEquality(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		stream := s.following(onlyWeb)
		s.patch(web("a", "1", "xyz"))
		waits := s.wait()
		require.True(t, waits())
		stream.Send(watch.Added, web("a", "1", "xyz"))
		require.False(t, waits())
		s.patch(object("outside", "2", "abc"))
		require.True(t, s.wait()(), "its past could not be told from its future")
	})
}

func TestWritesThatNobodyWaitsForDoNotPileUp(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		s.following(informers.Options{})
		for i := range 1025 {
			s.lose(fmt.Sprint(i))
		}
		s.NextList(scripted.At("1"))
		require.Zero(t, s.status().PendingWrites)
	})
}

func TestDeletesOfUnseenObjectsAreForgottenAfterOneQuestion(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		stream := s.following(informers.Options{})
		for i := range 1024 {
			s.delete(fmt.Sprint(i), "1")
		}
		require.Equal(t, "1", s.NextList(scripted.At("5")).Query.Get("limit"))
		synctest.Wait()
		stream.Send(watch.Added, object("0", "2", "6"))
		require.Equal(t, []string{"0@6"}, s.shown())
	})
}

func TestSyncWaitsForWhatOthersWrote(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		stream := s.following(informers.Options{})
		waits := waiting(t, s.inf.Sync)
		s.NextList(scripted.At("9"), object("a", "1", "2"))
		require.True(t, waits())
		stream.Send(watch.Added, object("a", "1", "2"))
		require.False(t, waits())
	})
}

func TestSyncOfALargeCacheThatIsUpToDateListsNothing(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		var objects []any
		for i := range 501 {
			objects = append(objects, object(fmt.Sprint(i), "1", "1"))
		}
		s.following(informers.Options{}, objects...)
		waits := waiting(t, s.inf.Sync)
		require.Equal(t, "1", s.NextList(metav1.ListMeta{ResourceVersion: "1", Continue: "more"}, objects[0]).Query.Get("limit"))
		require.False(t, waits())
	})
}

func TestSyncAtTheStartAsksForTheFirstListAgainInsteadOfCheckingIt(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		s.start()
		s.NextWatch("")
		waits := waiting(t, s.inf.Sync)
		s.NextWatch("").Sync("2")
		require.False(t, waits())
		require.Zero(t, s.status().Relists)
	})
}

func pod(uid, version, node string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: object("a", uid, version).ObjectMeta, Spec: corev1.PodSpec{NodeName: node}}
}

func (s *script) followingPods(selector string, pods ...any) (corev1client.PodClient, func(context.Context) error, *scripted.Stream) {
	client := corev1client.New(s.client).Pods("web")
	inf := informers.Start(s.t.Context(), client, informers.Options{FieldSelector: selector})
	stream := s.NextWatch("").Sync("1", pods...)
	must(inf.Lister(s.t.Context()))
	return client, listerOf(inf), stream
}

func TestAFieldSelectorIsJudgedFromTheReply(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		pods, lister, _ := s.followingPods("spec.nodeName=near")
		for _, node := range []string{"", "far", "near"} {
			s.answer(with(pod("1", "2", node)), func() { must(pods.Create(t.Context(), pod("", "", node), rest.CreateOptions{})) })
			require.Equal(t, node == "near", waiting(t, lister)())
			s.requireNoRequest()
		}
	})
}

func TestAWriteThatMayBeOutsideTheSelectionIsSoonAskedAbout(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		s.following(onlyWeb)
		scale := &autoscalingv1.Scale{ObjectMeta: object("a", "1", "2").ObjectMeta}
		s.answer(with(scale), func() {
			must(typed.For[*corev1.ConfigMap](s.client, corev1client.ConfigMapResource).UpdateScale(t.Context(), "a", scale, rest.UpdateOptions{}))
		})
		waits, start := s.wait(), time.Now()
		s.NextList(scripted.At("2"))
		require.False(t, waits())
		require.Equal(t, 50*time.Millisecond, time.Since(start))
	})
}

var toNear = &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: "a"}, Target: corev1.ObjectReference{Name: "near"}}

func TestABindIsSettledByTheWatchAlone(t *testing.T) {
	for selector, bound := range map[string]watch.EventType{"": watch.Modified, "spec.nodeName=": watch.Deleted} {
		onScript(t, func(t *testing.T, s *script) {
			pods, lister, stream := s.followingPods(selector, pod("1", "1", ""))
			s.answer(with(success("")), func() { _ = pods.Bind(t.Context(), toNear, rest.CreateOptions{}) })
			waits := waiting(t, lister)
			stream.Send(watch.Modified, pod("1", "2", ""))
			s.requireNoRequest()
			require.True(t, waits())
			stream.Send(bound, pod("1", "3", "near"))
			require.False(t, waits())
		})
	}
}

func TestABindOfAPodThatReplacedTheCachedOneIsAskedAbout(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		pods, lister, stream := s.followingPods("", pod("1", "1", ""))
		done := make(chan error)
		go func() { done <- pods.Bind(t.Context(), toNear, rest.CreateOptions{}) }()
		guarded := s.Next()
		require.Contains(t, guarded.Text(), `"uid":"1"`)
		guarded.Fail(apierrors.NewConflict(corev1.Resource("pods"), "a", errors.New("precondition failed")))
		s.Next().Reply(success(""))
		require.NoError(t, <-done)

		stream.Send(watch.Modified, pod("1", "2", "near"))
		waits := waiting(t, lister)
		s.NextList(scripted.At("5"), pod("2", "5", "near"))
		require.True(t, waits())
	})
}

func TestAnAnswerCountsHiddenAndUndecodableObjectsAndOnlyThoseOfTheShard(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		bad, foreign := scripted.Undecodable("bad", "2", "1"), object("foreign", "10", "1")
		stream := s.following(informers.Options{Shard: informers.Shard{Index: 1, Count: 2}}, bad, foreign)
		s.delete("hidden", "1")
		stream.Send(watch.Added, object("hidden", "1", "2"))
		s.lose("")
		waits := s.wait()
		s.NextList(scripted.At("3"), bad, foreign, object("hidden", "1", "2"))
		require.False(t, waits())
	})
}

func TestAnAnswerSettlesOnlyItsOwnScopeAndHidesNoObjectThatItHolds(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		stream := s.following(informers.Options{})
		s.lose("a")
		s.lose("b")
		waits := s.wait()
		s.NextList(scripted.At("9"))
		require.True(t, waits())
		s.NextList(scripted.At("9"))
		require.False(t, waits())

		s.lose("")
		waits = s.wait()
		s.NextList(scripted.At("9"), object("c", "1", "3"))
		synctest.Wait()
		stream.Send(watch.Added, object("c", "1", "2"))
		require.Equal(t, []string{"c@2"}, s.shown())
		require.True(t, waits())
	})
}

func TestAStateThatIsShownGoesOnChangingUntilItLeaves(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		stream := s.following(onlyWeb, web("a", "1", "1"))
		s.delete("a", "1")
		stream.Send(watch.Modified, web("a", "1", "2"))
		require.Equal(t, []string{"a@2"}, s.shown())
		require.Equal(t, []string{"MODIFIED a/1@2"}, s.seen())
	})
}

func TestAnObjectThatLeftTheSelectionBeforeItsDeleteDoesNotComeBack(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		stream := s.following(onlyWeb, web("a", "1", "1")).Send(watch.Deleted, web("a", "1", "2"))
		synctest.Wait()
		s.delete("a", "1")
		stream.Send(watch.Added, web("a", "1", "3"))
		require.Empty(t, s.shown())
	})
}

func TestAReplyThatProvesNoOutcomeIsAskedAbout(t *testing.T) {
	accepted := success("1")
	accepted.Code = http.StatusAccepted
	for name, write := range map[string]func(*script, typed.Client[*corev1.ConfigMap]){
		"configmaps": func(s *script, c typed.Client[*corev1.ConfigMap]) {
			s.answer(with(accepted), func() { _ = c.Delete(s.t.Context(), "a", rest.DeleteOptions{}) })
		},
		"namespaces": func(s *script, c typed.Client[*corev1.ConfigMap]) { // which the finalizers in its spec hold up
			terminating := object("a", "1", "2")
			terminating.DeletionTimestamp = new(metav1.Now())
			s.answer(with(terminating), func() { _ = c.Delete(s.t.Context(), "a", rest.DeleteOptions{}) })
		},
	} {
		onScript(t, func(t *testing.T, s *script) {
			client := typed.For[*corev1.ConfigMap](s.client, typed.Resource{Version: "v1", Kind: "ConfigMap", Plural: name, Namespaced: true}).Namespace("web")
			s.inf = informers.Start(t.Context(), client, informers.Options{})
			s.NextWatch("").Sync("1")
			s.lister()
			write(s, client)
			require.True(t, s.wait()(), name)
		})
	}
}

func TestADryRunCausesNoWait(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		s.following(informers.Options{}, object("a", "1", "1"))
		s.answer(with(success("1")), func() { _ = s.maps.Delete(t.Context(), "a", rest.DeleteOptions{DryRun: []string{metav1.DryRunAll}}) })
		require.False(t, s.wait()())
	})
}

func TestTheFieldsOfAnotherVersionOfTheAPIProveNothing(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		_, lister, _ := s.followingPods("spec.nodeName=near")
		other := corev1client.PodResource
		other.Version = "v2"
		s.answer(with(pod("1", "2", "far")), func() {
			must(typed.For[*corev1.Pod](s.client, other).Create(t.Context(), pod("", "", ""), rest.CreateOptions{}))
		})
		require.True(t, waiting(t, lister)())
	})
}

func TestABindIsNotShownByAnEarlierPodOfTheSameName(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		pods, lister, _ := s.followingPods("", pod("1", "1", "near"))
		binding := toNear.DeepCopy()
		binding.UID = "2"
		s.answer(with(success("")), func() { _ = pods.Bind(t.Context(), binding, rest.CreateOptions{}) })
		require.True(t, waiting(t, lister)())
	})
}

func TestAWriteDuringTheFirstListIsAwaited(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		s.start()
		list := s.NextWatch("")
		s.delete("a", "1")
		list.Sync("1", object("a", "1", "1"))
		require.Zero(t, s.lister().Len())
	})
}

func TestAQuietWatchIsReplacedBeforeItsPastGrowsWithoutBound(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		s.following(onlyWeb)
		synctest.Wait()
		account := sealed.Of(s.client).Ledger.Account(corev1.Resource("configmaps"))
		for i := range 70_000 {
			cm := object(fmt.Sprint(i), "1", fmt.Sprint(i+2))
			account.Record(t.Context(), ledger.Write{Key: types.NamespacedName{Namespace: "web", Name: cm.Name}, Outcome: ledger.Stored, Version: cm.ResourceVersion, Object: cm})
		}
		s.NextWatch("")
	})
}

func TestABindingsUIDIsNotReliedOnWhereTheServerMayIgnoreIt(t *testing.T) {
	for _, streams := range []bool{true, false} {
		onScript(t, func(t *testing.T, s *script) {
			core, earlier := corev1client.New(s.client), pod("1", "1", "near")
			inf := informers.Start(t.Context(), core.Pods("web"), informers.Options{})
			bind := func() { _, _ = core.Bindings("web").Create(t.Context(), toNear, rest.CreateOptions{}) }
			if streams {
				s.NextWatch("").Sync("1", earlier)
			} else {
				s.Next().Fail(apierrors.NewBadRequest("sendInitialEvents is forbidden"))
				s.NextList(scripted.At("1"), earlier)
				s.NextWatch("1")
				bind = func() { _ = core.Pods("web").Bind(t.Context(), toNear, rest.CreateOptions{}) }
			}
			must(inf.Lister(t.Context()))
			s.answer(with(success("")), bind)
			require.True(t, waiting(t, listerOf(inf))())
		})
	}
}

func TestDeletesAreForgottenHoweverOftenBookmarksCome(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		stream := s.following(onlyWeb)
		account := sealed.Of(s.client).Ledger.Account(corev1.Resource("configmaps"))
		for i := range 1024 {
			account.Record(t.Context(), ledger.Write{Key: types.NamespacedName{Namespace: "web", Name: fmt.Sprint(i)}, Outcome: ledger.Removed, UID: "1"})
			if i%100 == 0 {
				stream.Send(watch.Bookmark, object("", "", fmt.Sprint(i+2)))
				synctest.Wait()
			}
		}
		require.Equal(t, "1", s.NextList(scripted.At("2000")).Query.Get("limit"))
		synctest.Wait()
		stream.Send(watch.Added, web("0", "2", "2001"))
		require.Equal(t, []string{"0@2001"}, s.shown())
	})
}

func TestAQuestionThatOutlivesItsWriteIsNotHeldAgainstTheNext(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		stream := s.following(informers.Options{})
		s.patch(object("a", "1", "2"))
		waits := s.wait()
		question := s.Next()
		stream.Send(watch.Added, object("a", "1", "2"))
		require.False(t, waits())
		require.Error(t, question.Context().Err())

		time.Sleep(time.Minute)
		s.lose("b")
		waits = s.wait()
		question = s.Next()
		require.False(t, s.status().Stalled)
		question.Reply(emptyList("2"))
		require.False(t, waits())
	})
}

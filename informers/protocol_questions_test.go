package informers_test

import (
	"errors"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/scripted"
	"github.com/kubeskiff/skiff/rest"
)

func TestADeleteWhoseEventCameFirstNeedsNoQuestion(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		stream := s.following(informers.Options{}, object("a", "1", "1"))
		stream.Send(watch.Deleted, object("a", "1", "2")).Send(watch.Added, object("a", "2", "3"))
		s.delete("a", "1")
		require.False(t, s.wait()())
		require.Equal(t, []string{"a@3"}, s.shown())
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

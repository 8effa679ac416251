package informers_test

import (
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/scripted"
	"github.com/kubeskiff/skiff/internal/transport/ledger"
	"github.com/kubeskiff/skiff/internal/transport/sealed"
)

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

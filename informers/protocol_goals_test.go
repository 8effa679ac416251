package informers_test

import (
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/scripted"
	"github.com/kubeskiff/skiff/listers"
	"github.com/kubeskiff/skiff/rest"
)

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

func TestADryRunCausesNoWait(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		s.following(informers.Options{}, object("a", "1", "1"))
		s.answer(with(success("1")), func() { _ = s.maps.Delete(t.Context(), "a", rest.DeleteOptions{DryRun: []string{metav1.DryRunAll}}) })
		require.False(t, s.wait()())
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

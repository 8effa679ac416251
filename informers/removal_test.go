package informers_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeskiff/skiff/informers"
)

var errRemoved = apierrors.NewNotFound(corev1.Resource("configmaps"), "")

// refuseAll fails every request for a time, and returns after a whole list.
func (s *script) refuseAll(err *apierrors.StatusError, d time.Duration) {
	for start := time.Now(); ; {
		call := s.Next()
		call.Fail(err)
		if time.Since(start) > d && !call.Query.Has("watch") {
			synctest.Wait()
			return
		}
	}
}

func TestListerDoesNotWaitForAWriteWhoseOptionalResourceWasRemoved(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		stream := s.following(informers.Options{Optional: true})
		s.patch(object("a", "1", "2"))
		stream.Fail(errExpired)
		s.refuseList(errRemoved)
		_, err := s.inf.Lister(t.Context())
		require.ErrorContains(t, err, `show this client's patch "web/a"`)

		s.NextWatch("").Sync("9")
		require.Zero(t, s.lister().Len())
	})
}

func TestSyncReturnsOnceAnOptionalResourceHasGoneWithItsObjects(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		s.following(informers.Options{Optional: true}).Fail(errExpired)
		s.refuseList(errRemoved)
		waits := waiting(t, s.inf.Sync)
		s.refuseAll(errRemoved, 10*time.Second)
		require.False(t, waits())
	})
}

func TestServedIsAnErrorWhileTheCredentialsOfASyncedInformerFail(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		s.following(informers.Options{Optional: true}).Fail(errExpired)
		s.refuseList(apierrors.NewUnauthorized("expired"))
		_, err := s.inf.Served(t.Context())
		require.True(t, apierrors.IsUnauthorized(err), "%v", err)
	})
}

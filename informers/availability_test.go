package informers_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/scripted"
	"github.com/kubeskiff/skiff/rest"
)

// refuseList turns away both ways of taking a list.
func (s *script) refuseList(err *apierrors.StatusError) {
	s.Next().Fail(err)
	s.Next().Fail(err)
	synctest.Wait()
}

// partial starts a partial informer on "db" and "web", and returns their first requests.
func (s *script) partial() (db, web *scripted.Call) {
	s.maps, s.options = corev1client.New(s.client).ConfigMaps(""), informers.Options{Namespaces: []string{"db", "web"}, Partial: true}
	s.record()
	db, web = s.Next(), s.Next()
	if strings.Contains(db.URL.Path, "/web/") {
		return web, db
	}
	return db, web
}

func (s *script) requireUnavailable(namespace string) {
	s.t.Helper()
	_, err := s.lister().Namespace(namespace).Get("a")
	require.ErrorContains(s.t, err, "cannot list the namespace")
	require.False(s.t, apierrors.IsNotFound(err))
	require.Zero(s.t, s.lister().Namespace(namespace).Len())
	require.Equal(s.t, []string{namespace}, s.status().Unavailable)
}

func TestAPartialInformerServesTheNamespacesThatItCan(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		db, web := s.partial()
		db.Stream().Sync("1")
		web.Fail(errForbidden)
		s.Next().Fail(errForbidden)
		s.requireUnavailable("web")
		_, err := s.lister().Namespace("db").Get("a")
		require.True(t, apierrors.IsNotFound(err), "%v", err)

		s.answer(with(object("a", "1", "2")), func() { must(s.maps.Create(t.Context(), object("a", "", ""), rest.CreateOptions{})) })
		require.False(t, s.wait()(), "a write there holds up nobody")
		stream := s.NextWatch("").Sync("2", object("a", "1", "2"))
		require.Equal(t, 1, s.lister().Len())
		require.Empty(t, s.status().Unavailable)

		stream.Fail(errExpired)
		s.refuseList(errForbidden)
		s.requireUnavailable("web")
		require.Equal(t, []string{"ADDED a/1@2"}, s.seen(), "what cannot be listed has not been deleted")
		s.NextWatch("").Sync("3")
		require.Equal(t, []string{"DELETED a/1@2 inferred"}, s.seen())
	})
}

func TestANamespaceJoinsNoEarlierThanTheWritesThatListerPassedOver(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		db, hanging := s.partial()
		db.Stream().Sync("1")
		start := time.Now()
		s.requireUnavailable("web")
		require.Equal(t, 5*time.Second, time.Since(start))
		require.Contains(t, s.Log(), "informer is waiting for its first list")

		s.answer(with(object("a", "1", "2")), func() { must(s.maps.Create(t.Context(), object("a", "", ""), rest.CreateOptions{})) })
		waits := s.wait()
		require.True(t, waits(), "the list under way may lack the write")
		require.NotNil(t, s.Within(6*time.Second))
		require.Error(t, hanging.Context().Err())
		require.False(t, waits())
	})
}

func TestServedWaitsForTheFirstAnswerAndFollowsTheResource(t *testing.T) {
	errNoCRD := apierrors.NewNotFound(corev1.Resource("configmaps"), "")
	onScript(t, func(t *testing.T, s *script) {
		s.options.Optional = true
		s.start()
		var served bool
		waits := waiting(t, func(ctx context.Context) (err error) {
			served, err = s.inf.Served(ctx)
			return err
		})
		s.Next().Fail(apierrors.NewTooManyRequests("storage is initializing", 1))
		require.True(t, waits())
		stream := s.NextWatch("").Sync("1")
		require.False(t, waits())
		require.True(t, served)

		stream.End()
		s.Next().Fail(errNoCRD)
		s.refuseList(errNoCRD)
		require.False(t, must(s.inf.Served(t.Context())))
		require.True(t, s.status().Absent)
		s.NextWatch("").Sync("2")
		synctest.Wait()
		require.True(t, must(s.inf.Served(t.Context())))
	})
}

func TestAnOptionalInformerKeepsTryingAfterAnyRefusal(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		s.options.Optional = true
		s.start()
		s.refuseList(apierrors.NewUnauthorized("expired"))
		_, err := s.inf.Served(t.Context())
		require.True(t, apierrors.IsUnauthorized(err), "%v", err)
		s.NextWatch("").Sync("1")
		require.Zero(t, s.lister().Len())
	})
}

func TestAResourceThatCannotBeWatchedIsSoonListedAgain(t *testing.T) {
	for _, refusal := range []*apierrors.StatusError{apierrors.NewMethodNotSupported(corev1.Resource("configmaps"), "watch"), errForbidden} {
		onScript(t, func(t *testing.T, s *script) {
			s.start()
			start := time.Now()
			for lists := 0; lists < 2; {
				if call := s.Next(); call.Query.Has("watch") {
					call.Fail(refusal)
				} else {
					lists++
					call.Reply(emptyList("1"))
				}
			}
			require.Less(t, time.Since(start), time.Second)
		})
	}
}

func TestTheCheckForARestoreUsesTheFieldSelectorOnlyIfItMust(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		s.following(informers.Options{FieldSelector: "spec.nodeName=near"}).Break()
		s.NextWatch("1")
		plain := s.Next()
		require.Equal(t, "limit=1", plain.URL.RawQuery)
		plain.Fail(errForbidden)
		require.Equal(t, "spec.nodeName=near", s.NextList(scripted.At("1")).Query.Get("fieldSelector"))
	})
}

func TestManyNamespacesAreOpenedAFewAtATime(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		s.maps = corev1client.New(s.client).ConfigMaps("")
		for i := range 1000 {
			s.options.Namespaces = append(s.options.Namespaces, fmt.Sprint("team-", i))
		}
		s.start()
		start, attempts := time.Now(), 0
		for call := s.Next(); time.Since(start) < 3*time.Second; call = s.Next() {
			attempts++
			call.Refuse()
		}
		require.Equal(t, 3*32, attempts, "in an outage")

		for call := s.Next(); call != nil; call = s.Within(100 * time.Millisecond) {
			call.Open(http.StatusOK, "application/json").Sync("1")
		}
		require.Less(t, time.Since(start), 4*time.Second)
	})
}

func TestALargeBacklogIsLogged(t *testing.T) {
	onScript(t, func(t *testing.T, s *script) {
		stream := s.following(informers.Options{})
		s.inf.AddHandler(t.Context(), informers.Handler[*corev1.ConfigMap]{OnAdd: func(*corev1.ConfigMap) { <-t.Context().Done() }})
		for i := range 1500 {
			stream.Send(watch.Modified, object("a", "1", fmt.Sprint(i+2)))
			s.seen()
		}
		require.Equal(t, 1, strings.Count(s.Log(), "subscriber that is falling behind"))
	})
}

package typed_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/clientset/typed"
	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/internal/testing/faultproxy"
	"github.com/kubeskiff/skiff/internal/testing/scripted"
	"github.com/kubeskiff/skiff/rest"
)

// drain returns everything that a watch yields, and the error that ends it.
func drain(t *testing.T, maps typed.Client[*corev1.ConfigMap], opts rest.ListOptions) (seen []string, last error) {
	w, err := maps.Watch(t.Context(), opts)
	require.NoError(t, err)
	for event, err := range w.Events() {
		if last = err; err == nil {
			seen = append(seen, fmt.Sprintf("%s %s@%s", event.Type, event.Object.Name, event.Object.ResourceVersion))
		} else if event.Type != "" {
			seen = append(seen, "undecodable")
		}
	}
	return seen, last
}

var errExpired = apierrors.NewResourceExpired("too old")

func TestWatchResumesFromItsLastVersionUntilThatExpires(t *testing.T) {
	onScript(t, func(t *testing.T, server *scripted.Server, maps typed.Client[*corev1.ConfigMap]) {
		go func() {
			server.NextWatch("1").Send(watch.Added, scripted.Object("a", "1", "2")).Send(watch.Bookmark, scripted.Object("", "", "5")).End()
			server.NextWatch("5").Send(watch.Modified, scripted.Undecodable("a", "1", "6"), scripted.Object("a", "1", "7")).Break()
			server.Next().Refuse()
			stream := server.NextWatch("7")
			server.NextList(scripted.At("9"))
			stream.Send(watch.Deleted, scripted.Object("a", "1", "8")).Fail(errExpired)
		}()
		seen, err := drain(t, maps, rest.ListOptions{ResourceVersion: "1"})
		require.Equal(t, []string{"ADDED a@2", "undecodable", "MODIFIED a@7", "DELETED a@8"}, seen)
		require.True(t, apierrors.IsResourceExpired(err), "%v", err)
	})
}

func TestWatchEndedAmongItsInitialObjectsSuppliesTheRestAndTheirBookmark(t *testing.T) {
	onScript(t, func(t *testing.T, server *scripted.Server, maps typed.Client[*corev1.ConfigMap]) {
		a, b, c := scripted.Object("a", "1", "5"), scripted.Object("b", "2", "3"), scripted.Object("c", "3", "6")
		go func() {
			server.NextWatch("").Send(watch.Added, a).End()
			stream := server.NextWatch("5")
			server.NextList(scripted.At("6"), a, b, c)
			stream.Send(watch.Modified, c).Fail(errExpired)
		}()
		seen, _ := drain(t, maps, rest.ListOptions{SendInitialEvents: new(true), AllowWatchBookmarks: true})
		require.Equal(t, []string{"ADDED a@5", "ADDED b@3", "BOOKMARK @5", "ADDED c@6"}, seen)
	})
}

func TestWatchWithoutInitialEventsResumesFromWhereItStarted(t *testing.T) {
	onScript(t, func(t *testing.T, server *scripted.Server, maps typed.Client[*corev1.ConfigMap]) {
		go func() {
			server.NextList(scripted.At("4"))
			server.NextWatch("").End()
			server.NextWatch("4").Send(watch.Added, scripted.Object("a", "1", "5")).Fail(errExpired)
		}()
		seen, _ := drain(t, maps, rest.ListOptions{SendInitialEvents: new(false)})
		require.Equal(t, []string{"ADDED a@5"}, seen)
	})
}

func TestWatchCutAmongItsInitialObjectsLosesAndRepeatsNone(t *testing.T) {
	onScript(t, func(t *testing.T, server *scripted.Server, maps typed.Client[*corev1.ConfigMap]) {
		a, b, c, d := scripted.Object("a", "1", "5"), scripted.Object("b", "2", "3"), scripted.Object("c", "3", "4"), scripted.Object("d", "4", "6")
		go func() {
			server.NextWatch("").Send(watch.Added, a, b).Break()
			stream := server.NextWatch("5")
			server.NextList(scripted.At("6"), a)
			server.NextList(scripted.At("6"), a, b, c, d)
			stream.Send(watch.Added, d).Fail(errExpired)
		}()
		seen, _ := drain(t, maps, rest.ListOptions{})
		require.Equal(t, []string{"ADDED a@5", "ADDED b@3", "ADDED c@4", "ADDED d@6"}, seen)
	})
}

func TestASilentWatchIsReopenedOnlyIfItCanBeResumed(t *testing.T) {
	onScript(t, func(t *testing.T, server *scripted.Server, maps typed.Client[*corev1.ConfigMap]) {
		go func() {
			quiet := server.NextWatch("1").Send(watch.Added, scripted.Object("a", "1", "2"))
			assert.Equal(t, "31536000", quiet.Call.Query.Get("timeoutSeconds"))
			start := time.Now()
			for range 20 {
				server.NextWatch("2").Fail(errExpired)
			}
			assert.Equal(t, 40*time.Minute, time.Since(start))

			quiet.Send(watch.Added, scripted.Object("b", "2", "90"))
			server.NextWatch("90") // this trial meets no error
			stream := server.NextWatch("90")
			server.NextList(scripted.At("90"))
			stream.Fail(errExpired)
		}()
		seen, err := drain(t, maps, rest.ListOptions{ResourceVersion: "1"})
		require.Equal(t, []string{"ADDED a@2", "ADDED b@90"}, seen)
		require.True(t, apierrors.IsResourceExpired(err), "%v", err)
	})
}

func TestWatchEndsOnALastingRefusal(t *testing.T) {
	onScript(t, func(t *testing.T, server *scripted.Server, maps typed.Client[*corev1.ConfigMap]) {
		go func() {
			server.NextWatch("1").End()
			for call := server.Next(); call != nil; call = server.Within(time.Minute) {
				call.Fail(apierrors.NewForbidden(corev1.Resource("configmaps"), "", errors.New("no")))
			}
		}()
		start := time.Now()
		_, err := drain(t, maps, rest.ListOptions{ResourceVersion: "1"})
		require.True(t, apierrors.IsForbidden(err), "%v", err)
		require.Less(t, time.Since(start), 10*time.Second)
		time.Sleep(time.Minute)
	})
}

func TestWatchEndsQuietlyAfterTimeoutSecondsAndShowsBookmarksOnRequest(t *testing.T) {
	onScript(t, func(t *testing.T, server *scripted.Server, maps typed.Client[*corev1.ConfigMap]) {
		go func() {
			stream := server.NextWatch("1").Send(watch.Bookmark, scripted.Object("", "", "2"))
			time.Sleep(10 * time.Second)
			stream.End()
			stream = server.NextWatch("2")
			assert.Equal(t, "20", stream.Call.Query.Get("timeoutSeconds"))
			time.Sleep(20 * time.Second)
			stream.End()
		}()
		seen, err := drain(t, maps, rest.ListOptions{ResourceVersion: "1", TimeoutSeconds: new(int64(30)), AllowWatchBookmarks: true})
		require.NoError(t, err)
		require.Equal(t, []string{"BOOKMARK @2"}, seen)
	})
}

func TestWatchSaysWhyItsContextEnded(t *testing.T) {
	onScript(t, func(t *testing.T, server *scripted.Server, maps typed.Client[*corev1.ConfigMap]) {
		go server.NextWatch("")
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		w, err := maps.Watch(ctx, rest.ListOptions{})
		require.NoError(t, err)
		for _, err = range w.Events() {
			continue
		}
		require.ErrorIs(t, err, context.DeadlineExceeded)
	})
}

func TestWatchSeesEachChangeOnceThroughCutsAndABlackHole(t *testing.T) {
	t.Parallel()
	ctx, namespace := t.Context(), clustertest.Namespace(t)
	proxy, cfg := faultproxy.Route(t, clustertest.Config(t))
	w, err := corev1client.New(clustertest.ClientFor(t, cfg)).ConfigMaps(namespace).Watch(ctx, rest.ListOptions{})
	require.NoError(t, err)
	defer w.Close()

	maps := corev1client.New(clustertest.Client(t)).ConfigMaps(namespace)
	for i, fault := range []func(){proxy.Cut, proxy.Cut, proxy.BlackHole, proxy.Cut} {
		fault()
		_, err := maps.Create(ctx, &corev1.ConfigMap{ObjectMeta: named(fmt.Sprint("cm-", i))}, rest.CreateOptions{})
		require.NoError(t, err)
		for event, err := range w.Events() {
			require.NoError(t, err)
			require.Equal(t, fmt.Sprint("ADDED cm-", i), fmt.Sprint(event.Type, " ", event.Object.Name))
			break
		}
	}
}

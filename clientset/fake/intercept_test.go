package fake_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/rest"
)

func TestInterceptorFailsARequestUntilRemoved(t *testing.T) {
	s := fake.NewServer(t)
	configMaps := s.Clientset().CoreV1().ConfigMaps("web")
	remove := s.Intercept(func(context.Context, fake.Request) error {
		return apierrors.NewForbidden(corev1.Resource("configmaps"), "a", errors.New("over quota"))
	})
	_, err := configMaps.Create(t.Context(), configMap("a"), rest.CreateOptions{})
	require.True(t, apierrors.IsForbidden(err), err)
	remove()
	_, err = configMaps.Create(t.Context(), configMap("a"), rest.CreateOptions{FieldManager: "me"})
	require.NoError(t, err, "the first was not stored")

	requests := s.Requests()
	require.Len(t, requests, 2)
	last := requests[1]
	require.JSONEq(t, `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"namespace":"web","name":"a"}}`, string(last.Body))
	require.Equal(t, "me", last.Query.Get("fieldManager"))
	last.Body, last.Query = nil, nil
	require.Equal(t, fake.Request{Verb: "create", Version: "v1", Resource: "configmaps", Namespace: "web", Path: "/api/v1/namespaces/web/configmaps"}, last)
}

func TestInterceptorDelaysARequestOnTheBubblesClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := fake.NewServer(t)
		s.Intercept(func(ctx context.Context, _ fake.Request) error {
			select {
			case <-time.After(10 * time.Second):
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
		configMaps := s.Clientset().CoreV1().ConfigMaps("web")
		impatient, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := configMaps.Create(impatient, configMap("a"), rest.CreateOptions{})
		require.ErrorIs(t, err, context.DeadlineExceeded)

		start := time.Now()
		created, err := configMaps.Create(t.Context(), configMap("a"), rest.CreateOptions{})
		require.NoError(t, err)
		require.True(t, created.CreationTimestamp.Time.Equal(start.Add(10*time.Second)))
	})
}

func TestInformerRecoversFromDroppedAndExpiredWatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := fake.NewServer(t)
		lister, err := informers.Start(t.Context(), s.Clientset().CoreV1().Pods(""), informers.Options{}).Lister(t.Context())
		require.NoError(t, err)
		// disturb returns the last request with which the informer caught up.
		disturb := func(how func(), name string) fake.Request {
			synctest.Wait()
			before := len(s.Requests())
			how()
			require.NoError(t, s.Add(pod(name)))
			time.Sleep(time.Minute)
			_, err := lister.Namespace("web").Get(name)
			require.NoError(t, err)
			requests := s.Requests()
			require.Greater(t, len(requests), before)
			return requests[len(requests)-1]
		}
		require.False(t, disturb(s.DropWatches, "a").Query.Has("sendInitialEvents"), "it resumes")
		require.True(t, disturb(s.ExpireWatches, "b").Query.Has("sendInitialEvents"), "it lists again")
	})
}

func TestExpiryRefusesOldVersionsAndTokens(t *testing.T) {
	ctx, s := t.Context(), fake.NewServer(t)
	require.NoError(t, s.Add(pod("a"), pod("b")))
	pods := s.Clientset().CoreV1().Pods("web")
	page, err := pods.List(ctx, rest.ListOptions{Limit: 1})
	require.NoError(t, err)
	s.ExpireWatches()

	w, err := pods.Watch(ctx, rest.ListOptions{ResourceVersion: page.ResourceVersion})
	require.NoError(t, err)
	defer w.Close()
	for _, err = range w.Events() {
		break
	}
	require.True(t, apierrors.IsResourceExpired(err), err)

	_, err = pods.List(ctx, rest.ListOptions{Limit: 1, Continue: page.Continue})
	require.True(t, apierrors.IsResourceExpired(err), err)
	expired, _ := errors.AsType[*apierrors.StatusError](err)
	page, err = pods.List(ctx, rest.ListOptions{Limit: 1, Continue: expired.ErrStatus.Continue})
	require.NoError(t, err)
	require.Equal(t, "b", page.Items[0].Name)
}

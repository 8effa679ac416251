package informers_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/scripted"
	"github.com/kubeskiff/skiff/rest"
)

// These helpers script the protocol of own writes. Each test in the other protocol
// files shows one of its rules.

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

package informers_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/clientset/typed"
	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/scripted"
	"github.com/kubeskiff/skiff/rest"
)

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

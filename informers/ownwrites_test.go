package informers_test

import (
	"context"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/internal/testing/faultproxy"
	"github.com/kubeskiff/skiff/rest"
)

func TestListerWaitsForExactlyTheWritesThatChangeTheCache(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		var lag faultproxy.WatchLag
		cfg.WrapTransport = lag.Wrap
		ctx, core := t.Context(), corev1client.New(clustertest.ClientFor(t, cfg))
		pods := core.Pods(clustertest.NamespaceOn(t, cfg))

		pod := func(name, app, node string) *corev1.Pod {
			return &corev1.Pod{
				ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"app": app}},
				Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{{Name: "app", Image: "app"}}},
			}
		}
		create := func(name, app, node string) { must(pods.Create(ctx, pod(name, app, node), rest.CreateOptions{})) }
		patch := func(name, metadata string) {
			must(pods.Patch(ctx, name, types.MergePatchType, []byte(`{"metadata":`+metadata+`}`), rest.PatchOptions{}))
		}
		remove := func(name string) { require.NoError(t, pods.Delete(ctx, name, rest.DeleteOptions{})) }

		for _, opts := range []informers.Options{{LabelSelector: "app=web"}, {LabelSelector: "app=web", FieldSelector: "spec.nodeName!=far"}} {
			elsewhere := core.Pods(clustertest.NamespaceOn(t, cfg))
			inf := informers.Start(ctx, pods, opts)
			must(inf.Lister(ctx))
			for _, step := range []struct {
				name  string
				waits bool
				write func()
			}{
				{"create", true, func() { create("a", "web", "") }},
				{"patch", true, func() { patch("a", `{"finalizers":["example.com/hold"]}`) }},
				{"no-op", false, func() { patch("a", `{}`) }},
				{"dry run", false, func() { must(pods.Create(ctx, pod("b", "web", ""), rest.CreateOptions{DryRun: []string{"All"}})) }},
				{"other label", false, func() { create("b", "db", "") }},
				{"other namespace", false, func() { must(elsewhere.Create(ctx, pod("a", "web", ""), rest.CreateOptions{})) }},
				{"other field", opts.FieldSelector == "", func() { create("c", "web", "far") }},
				{"enter the selector", true, func() { patch("b", `{"labels":{"app":"web"}}`) }},
				{"leave the selector", true, func() { patch("b", `{"labels":{"app":"db"}}`) }},
				{"delete outside it", false, func() { remove("b") }},
				{"delete with a finalizer", true, func() { remove("a") }},
				{"remove the finalizer", true, func() { patch("a", `{"finalizers":null}`) }},
				{"create two, delete one", true, func() { create("d", "web", ""); create("e", "web", "near"); remove("d") }},
				{"evict", true, func() {
					require.NoError(t, pods.Evict(ctx, &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: "e"}}, rest.CreateOptions{}))
				}},
				{"delete the collection", true, func() {
					require.NoError(t, pods.DeleteCollection(ctx, rest.DeleteOptions{GracePeriodSeconds: new(int64(0))}, rest.ListOptions{}))
				}},
			} {
				lag.Hold()
				step.write()
				if step.waits {
					brief, cancel := context.WithTimeout(ctx, 60*time.Millisecond)
					_, err := inf.Lister(brief)
					cancel()
					require.ErrorIs(t, err, context.DeadlineExceeded, step.name)
					lag.Release()
				}
				patient, cancel := context.WithTimeout(ctx, 30*time.Second)
				lister, err := inf.Lister(patient)
				cancel()
				require.NoError(t, err, step.name)

				var cached []corev1.Pod
				for pod := range lister.All(labels.Everything()) {
					cached = append(cached, *pod)
				}
				stored := must(pods.List(ctx, rest.ListOptions{LabelSelector: opts.LabelSelector, FieldSelector: opts.FieldSelector}))
				require.ElementsMatch(t, stored.Items, cached, step.name)
				lag.Release()
			}
		}
	})
}

// lostReplies lets each create happen, and loses its reply.
type lostReplies struct{ next http.RoundTripper }

func (l lostReplies) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := l.next.RoundTrip(req)
	if err == nil && req.Method == http.MethodPost {
		resp.Body.Close()
		return nil, io.ErrUnexpectedEOF
	}
	return resp, err
}

func TestListerWaitsForACreateWhoseReplyWasLost(t *testing.T) {
	var lag faultproxy.WatchLag
	cfg := clustertest.Config(t)
	cfg.WrapTransport = func(next http.RoundTripper) http.RoundTripper { return lostReplies{lag.Wrap(next)} }
	ctx, secrets := t.Context(), corev1client.New(clustertest.ClientFor(t, cfg)).Secrets(clustertest.Namespace(t))
	inf := informers.Start(ctx, secrets, informers.Options{})
	must(inf.Lister(ctx))

	stored := 0
	for _, step := range []struct {
		meta   metav1.ObjectMeta
		stored bool
	}{
		{metav1.ObjectMeta{GenerateName: "NOT VALID"}, false},
		{metav1.ObjectMeta{Name: "named"}, true},
		{metav1.ObjectMeta{GenerateName: "generated-"}, true},
		{metav1.ObjectMeta{GenerateName: "NOT VALID"}, false},
	} {
		lag.Hold()
		_, err := secrets.Create(ctx, &corev1.Secret{ObjectMeta: step.meta}, rest.CreateOptions{})
		require.ErrorIs(t, err, rest.ErrOutcomeUnknown)
		if step.stored {
			stored++
			brief, cancel := context.WithTimeout(ctx, 200*time.Millisecond)
			_, err = inf.Lister(brief)
			cancel()
			require.ErrorIs(t, err, context.DeadlineExceeded, "after creating %s%s", step.meta.Name, step.meta.GenerateName)
			lag.Release()
		}
		patient, cancel := context.WithTimeout(ctx, 30*time.Second)
		lister, err := inf.Lister(patient)
		cancel()
		require.NoError(t, err)
		require.Equal(t, stored, lister.Len())
	}
}

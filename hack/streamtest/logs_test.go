package streamtest

import (
	"io"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/hack/streamtest/node"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/internal/testing/faultproxy"
	"github.com/kubeskiff/skiff/rest"
)

func openLog(t *testing.T, pods corev1client.PodClient, pod *node.Pod, opts rest.LogOptions) io.Reader {
	t.Helper()
	log, err := pods.Logs(patient(t), pod.Name, opts)
	require.NoError(t, err)
	t.Cleanup(func() { log.Close() })
	return log
}

func requireNext(t *testing.T, log io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want))
	_, err := io.ReadFull(log, got)
	require.NoError(t, err)
	require.Equal(t, want, string(got))
}

func requireRest(t *testing.T, log io.Reader, want string) {
	t.Helper()
	got, err := io.ReadAll(log)
	require.NoError(t, err)
	require.Equal(t, want, string(got))
}

func TestLogsHonourTheirOptions(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		r := newRig(t, cfg)
		pod := r.node.Run(t, namespace, node.Container{})
		pod.Log().Print("old")
		pod.Restart(t)
		pod.Log().Print("one", "two", "three")
		for want, opts := range map[string]rest.LogOptions{
			"one\ntwo\nthree\n": {Container: node.ContainerName, SinceSeconds: new(int64(3600)), Pretty: true},
			"three\n":           {TailLines: new(int64(1)), InsecureSkipTLSVerifyBackend: true},
			"one\nt":            {LimitBytes: new(int64(5)), Follow: true},
			"one\ntw":           {LimitBytes: new(int64(6)), Follow: true, Resume: true},
			"old\n":             {Previous: true, Follow: true},
		} {
			requireRest(t, openLog(t, r.pods, pod, opts), want)
		}
		_, err := r.pods.Logs(t.Context(), "absent", rest.LogOptions{})
		require.True(t, apierrors.IsNotFound(err), "%v", err)
	})
}

func TestAFollowedLogEndsWithItsContainer(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		r := newRig(t, cfg)
		for _, resume := range []bool{false, true} {
			for _, end := range []func(*node.Pod, testing.TB){(*node.Pod).Finish, (*node.Pod).Restart} {
				pod := r.node.Run(t, namespace, node.Container{})
				log := openLog(t, r.pods, pod, rest.LogOptions{Follow: true, Resume: resume})
				pod.Log().Print("last")
				end(pod, t)
				requireRest(t, log, "last\n")
			}
		}
	})
}

func TestAnInterruptedLogSaysSo(t *testing.T) {
	t.Parallel()
	r := newRig(t, clustertest.Config(t))
	proxy, cfg := faultproxy.Route(t, r.cfg)
	pod := r.node.Run(t, namespace, node.Container{})
	pod.Log().Print("first")
	// When it loses the node, the API server ends the reply in good order.
	for _, interrupt := range []func(){proxy.Cut, r.node.Disconnect} {
		log := openLog(t, podsFor(t, cfg), pod, rest.LogOptions{Follow: true})
		requireNext(t, log, "first\n")
		interrupt()
		_, err := io.ReadAll(log)
		require.ErrorIs(t, err, rest.ErrInterrupted)
	}
}

func TestAResumedLogRepeatsAndMissesNothing(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		r := newRig(t, cfg)
		proxy, cfg := faultproxy.Route(t, r.cfg)
		pod := r.node.Run(t, namespace, node.Container{})
		pod.Log().Print("before the tail", "same", "same")
		log := openLog(t, podsFor(t, cfg), pod, rest.LogOptions{Follow: true, Resume: true, TailLines: new(int64(2))})
		requireNext(t, log, "same\nsame\n")

		long := strings.Repeat("long ", 30_000)
		for _, interrupt := range []func(){proxy.Cut, r.node.Disconnect, proxy.Cut} {
			interrupt()
			pod.Log().Print("same", "", long)
			requireNext(t, log, "same\n\n"+long+"\n")
		}

		proxy.Cut()
		pod.Log().Print("dying words")
		pod.Restart(t)
		pod.Log().Print("another run")
		requireRest(t, log, "dying words\n")
	})
}

func TestAResumedEmptyTailHasOnlyLaterLines(t *testing.T) {
	r := newRig(t, clustertest.Config(t))
	proxy, cfg := faultproxy.Route(t, r.cfg)
	pod := r.node.Run(t, namespace, node.Container{})
	pod.Log().Print("earlier", "just before")
	log := openLog(t, podsFor(t, cfg), pod, rest.LogOptions{Follow: true, Resume: true, TailLines: new(int64(0))})
	proxy.Cut()
	pod.Log().Print("missed")
	pod.Finish(t)
	requireRest(t, log, "missed\n")
}

func TestTimeoutCoversOnlyTheOpeningOfAStream(t *testing.T) {
	t.Parallel()
	r := newRig(t, clustertest.Config(t))
	cfg := *r.cfg
	cfg.Timeout = 3 * time.Second
	pods, pod := podsFor(t, &cfg), r.node.Run(t, namespace, echo())
	log, conn := openLog(t, pods, pod, rest.LogOptions{Follow: true}), dial(t, pods, pod.Name)

	time.Sleep(2 * cfg.Timeout) // which also takes in a ping

	pod.Log().Print("still here")
	requireNext(t, log, "still here\n")
	require.NoError(t, say(conn, 'a'))
}

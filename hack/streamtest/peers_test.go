package streamtest

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeskiff/skiff/hack/streamtest/node"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

// kubectl runs that program on the shared server, and returns its standard output.
func kubectl(t *testing.T, args ...string) string {
	t.Helper()
	program := os.Getenv("SKIFF_TEST_KUBECTL")
	if program == "" {
		t.Skip("SKIFF_TEST_KUBECTL is not set")
	}
	flags := []string{"--kubeconfig", clustertest.Cluster(t).Kubeconfig(), "--cache-dir", t.TempDir(), "--namespace", namespace}
	var complaints bytes.Buffer
	command := exec.CommandContext(patient(t), program, append(flags, args...)...)
	command.Stderr = &complaints
	output, err := command.Output()
	require.NoError(t, err, "kubectl %v: %s", args, &complaints)
	return string(output)
}

// textOf returns all of a log, or the reason for which it was refused.
func textOf(log io.ReadCloser, err error) string {
	if err != nil {
		return "refused: " + string(apierrors.ReasonForError(err))
	}
	defer log.Close()
	text, err := io.ReadAll(log)
	return fmt.Sprintf("%s%v", text, err)
}

func TestLogsGiveWhatClientGoGives(t *testing.T) {
	r := newRig(t, clustertest.Config(t))
	config, err := clientcmd.BuildConfigFromFlags("", clustertest.Cluster(t).Kubeconfig())
	require.NoError(t, err)
	config.QPS = -1
	theirs := clientcorev1.NewForConfigOrDie(config).Pods(namespace)

	pod := r.node.Run(t, namespace, node.Container{})
	pod.Log().Print("old")
	pod.Restart(t)
	pod.Log().Print("one", "", "crlf\r", "\x00\xff\x1b[0m", "2001-01-01T00:00:00Z its own stamp", strings.Repeat("long ", 20_000), " last ")
	pod.Finish(t)
	n := func(n int64) *int64 { return &n }
	past, future := metav1.NewTime(time.Now().Add(-time.Hour).In(time.FixedZone("", 5*3600))), metav1.NewTime(time.Now().Add(time.Hour))
	for name, o := range map[string]corev1.PodLogOptions{
		"all":                 {},
		"stamped":             {Timestamps: true},
		"the previous run":    {Previous: true},
		"a tail":              {TailLines: n(3)},
		"an empty tail":       {TailLines: n(0)},
		"a negative tail":     {TailLines: n(-1)},
		"a limit":             {LimitBytes: n(8)},
		"a limit in a stamp":  {LimitBytes: n(8), Timestamps: true, TailLines: n(1)},
		"a limit of zero":     {LimitBytes: n(0)},
		"since a zoned time":  {SinceTime: &past},
		"since the future":    {SinceTime: &future},
		"since the zero time": {SinceTime: &metav1.Time{}},
		"since zero and more": {SinceTime: &metav1.Time{}, SinceSeconds: n(3600)},
		"since two times":     {SinceTime: &past, SinceSeconds: n(3600)},
		"since zero seconds":  {SinceSeconds: n(0)},
		"another container":   {Container: "a&b"},
		"one stream":          {Stream: new(corev1.LogStreamStderr)},
	} {
		for _, mode := range []rest.LogOptions{{}, {Follow: true}, {Follow: true, Resume: true}} {
			o.Follow = mode.Follow
			want := textOf(theirs.GetLogs(pod.Name, &o).Stream(patient(t)))
			got := textOf(r.pods.Logs(patient(t), pod.Name, rest.LogOptions{
				Container: o.Container, Follow: o.Follow, Resume: mode.Resume, Previous: o.Previous, Timestamps: o.Timestamps,
				SinceSeconds: o.SinceSeconds, SinceTime: o.SinceTime, TailLines: o.TailLines, LimitBytes: o.LimitBytes, Stream: o.Stream,
			}))
			assert.True(t, want == got, "%s, Follow %t, Resume %t: got %.200q, want %.200q", name, mode.Follow, mode.Resume, got, want)
		}
	}
}

func TestStreamsGoToTheContainerThatKubectlChooses(t *testing.T) {
	const annotation = "kubectl.kubernetes.io/default-container"
	r := newRig(t, clustertest.Config(t))
	// Each pod starts with a sidecar, and then the annotated container, which alone is served.
	for name, edit := range map[string]func(*corev1.Pod){
		"the annotated": func(*corev1.Pod) {},
		"the first": func(pod *corev1.Pod) {
			pod.Annotations, pod.Spec.Containers = nil, []corev1.Container{pod.Spec.Containers[1], pod.Spec.Containers[0]}
		},
		"the first, as the annotated is absent": func(pod *corev1.Pod) {
			pod.Annotations[annotation], pod.Spec.Containers = "renamed", []corev1.Container{pod.Spec.Containers[1], pod.Spec.Containers[0]}
		},
		"the one that is no init container": func(pod *corev1.Pod) {
			pod.Annotations, pod.Spec.InitContainers, pod.Spec.Containers = nil, pod.Spec.Containers[:1], pod.Spec.Containers[1:]
		},
	} {
		t.Run(name, func(t *testing.T) {
			pod := r.node.Run(t, namespace, node.Container{Sidecar: true, Edit: edit, Run: func(_ context.Context, p node.Process) error {
				_, err := fmt.Fprint(p.Stdout, p.Command)
				return err
			}})
			pod.Log().Print("line")
			requireRest(t, openLog(t, r.pods, pod, rest.LogOptions{}), kubectl(t, "logs", pod.Name))

			var executed, attached bytes.Buffer
			require.NoError(t, r.pods.Exec(patient(t), pod.Name, rest.ExecOptions{Command: []string{"a b", "", "c&d"}, Stdout: &executed}))
			require.Equal(t, kubectl(t, "exec", pod.Name, "--", "a b", "", "c&d"), executed.String())
			require.NoError(t, r.pods.Attach(patient(t), pod.Name, rest.AttachOptions{Stdout: &attached}))
			require.Equal(t, kubectl(t, "attach", "--quiet", pod.Name), attached.String())
		})
	}
}

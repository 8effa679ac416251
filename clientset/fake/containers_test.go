package fake_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/rest"
)

func TestCannedLogs(t *testing.T) {
	s := fake.NewServer(t)
	s.SetLogs("web", "a", "app", "one\ntwo\nthree\n")
	pods := s.Clientset().CoreV1().Pods("web")
	read := func(options rest.LogOptions) (string, error) {
		logs, err := pods.Logs(t.Context(), "a", options)
		if err != nil {
			return "", err
		}
		defer logs.Close()
		text, err := io.ReadAll(logs)
		return string(text), err
	}
	_, err := read(rest.LogOptions{})
	require.True(t, apierrors.IsNotFound(err), err)

	require.NoError(t, s.Add(pod("a")))
	for want, options := range map[string]rest.LogOptions{
		"one\ntwo\nthree\n": {},
		"two\nthree\n":      {TailLines: new(int64(2))},
		"th":                {TailLines: new(int64(1)), LimitBytes: new(int64(2))},
	} {
		got, err := read(options)
		require.NoError(t, err)
		require.Equal(t, want, got)
	}
	_, err = read(rest.LogOptions{Container: "other"})
	require.ErrorContains(t, err, `no container "other"`)
	_, err = read(rest.LogOptions{Previous: true})
	require.ErrorContains(t, err, "testcluster")
}

func TestFollowedLogLastsAsLongAsItsContainer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, job := fake.NewServer(t), pod("a")
		require.NoError(t, s.Add(job))
		s.SetLogs("web", "a", "app", "one\n")
		logs, err := s.Clientset().CoreV1().Pods("web").Logs(t.Context(), "a", rest.LogOptions{Follow: true})
		require.NoError(t, err)
		defer logs.Close()
		time.AfterFunc(time.Minute, func() { s.SetLogs("web", "a", "app", "one\ntwo\n") })
		job.Status.Phase = corev1.PodSucceeded
		time.AfterFunc(time.Hour, func() { assert.NoError(t, s.Add(job)) })

		start := time.Now()
		text, err := io.ReadAll(logs)
		require.NoError(t, err)
		require.Equal(t, "one\ntwo\n", string(text))
		require.Equal(t, time.Hour, time.Since(start))
	})
}

func TestCannedExec(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := fake.NewServer(t)
		require.NoError(t, s.Add(pod("a")))
		s.HandleExec(func(ctx context.Context, e fake.Exec) int {
			switch e.Command[0] {
			case "cat":
				_, _ = io.Copy(e.Stdout, e.Stdin)
				return 0
			case "sleep":
				<-ctx.Done()
			}
			fmt.Fprint(e.Stderr, e.Namespace, e.Pod, e.Container, e.Command)
			return 127
		})
		pods, start := s.Clientset().CoreV1().Pods("web"), time.Now()
		input := strings.Repeat("text", 100_000)
		var stdout, stderr bytes.Buffer
		require.NoError(t, pods.Exec(t.Context(), "a", rest.ExecOptions{Command: []string{"cat"}, Stdin: strings.NewReader(input), Stdout: &stdout}))
		require.True(t, input == stdout.String())

		err := pods.Exec(t.Context(), "a", rest.ExecOptions{Command: []string{"ls", "-l"}, Stdin: strings.NewReader(input), Stderr: &stderr})
		require.ErrorContains(t, err, "127")
		require.Equal(t, "webaapp[ls -l]", stderr.String())
		require.Zero(t, time.Since(start), "nothing waits for a timeout")

		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.ErrorIs(t, pods.Exec(ctx, "a", rest.ExecOptions{Command: []string{"sleep"}, Stdout: &stdout}), context.DeadlineExceeded)
	})
}

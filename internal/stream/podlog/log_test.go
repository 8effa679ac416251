package podlog

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/rest"
)

// A script is a server that gives its replies in turn. One that ends in "<cut>"
// breaks there, and "503" is that status.
type script struct {
	replies []string
	queries []string
}

func (s *script) RoundTrip(req *http.Request) (*http.Response, error) {
	reply := s.replies[min(len(s.queries), len(s.replies)-1)]
	s.queries = append(s.queries, req.URL.RawQuery)
	if reply == "503" {
		return &http.Response{StatusCode: http.StatusServiceUnavailable}, nil
	}
	text, cut := strings.CutSuffix(reply, "<cut>")
	var body io.Reader = strings.NewReader(text)
	if cut {
		body = io.MultiReader(body, iotest.ErrReader(io.ErrUnexpectedEOF))
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(body)}, nil
}

func (s *script) open(t *testing.T, pod func(context.Context) (*corev1.Pod, error), options rest.LogOptions) io.ReadCloser {
	return openOn(t, s, pod, options)
}

func openOn(t *testing.T, server http.RoundTripper, pod func(context.Context) (*corev1.Pod, error), options rest.LogOptions) io.ReadCloser {
	client, err := rest.NewClient(&rest.Config{Host: "http://127.0.0.1", Transport: server})
	require.NoError(t, err)
	t.Cleanup(client.Close)
	log, err := Open(t.Context(), Source{
		Client: client, Path: "/log", Pod: pod, Explain: func(err error) error { return err }, Warn: func(string, error) {},
	}, options)
	require.NoError(t, err)
	return log
}

// runningFor is a pod whose status says for d that its container runs.
func runningFor(d time.Duration) func(context.Context) (*corev1.Pod, error) {
	end := time.Now().Add(d)
	return func(context.Context) (*corev1.Pod, error) {
		state := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}}
		if time.Now().Before(end) {
			state = corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}
		}
		return &corev1.Pod{Status: corev1.PodStatus{ContainerStatuses: []corev1.ContainerStatus{{State: state}}}}, nil
	}
}

func failing(err error) func(context.Context) (*corev1.Pod, error) {
	return func(context.Context) (*corev1.Pod, error) { return nil, err }
}

func TestThePodDecidesWhatACleanEndMeans(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		end := func(pod func(context.Context) (*corev1.Pod, error)) error {
			text, err := io.ReadAll((&script{replies: []string{"line\n"}}).open(t, pod, rest.LogOptions{Follow: true}))
			require.Equal(t, "line\n", string(text))
			return err
		}
		require.NoError(t, end(runningFor(2*time.Second)), "the status lags")
		require.NoError(t, end(failing(apierrors.NewNotFound(corev1.Resource("pods"), "web"))))
		require.NoError(t, end(failing(apierrors.NewForbidden(corev1.Resource("pods"), "web", errors.New("no")))))
		require.ErrorIs(t, end(runningFor(time.Hour)), rest.ErrInterrupted)
		require.ErrorIs(t, end(failing(errors.New("no route"))), rest.ErrInterrupted)
	})
}

func TestAPodOfTheSameNameIsAnotherPod(t *testing.T) {
	opened := time.Now()
	pod, _ := runningFor(time.Hour)(t.Context())
	require.Equal(t, running, stateOf(pod, "", opened))
	pod.CreationTimestamp = metav1.NewTime(opened.Add(time.Second))
	require.Equal(t, gone, stateOf(pod, "", opened))
}

func TestResumeGoesOnFromTheSameByte(t *testing.T) {
	const (
		one = "2026-01-01T00:00:05.100000000Z one\n"
		two = "2026-01-01T00:00:05.200000000Z two\n"
		end = "2026-01-01T00:00:06.000000000Z no newline"
	)
	for timestamps, want := range map[bool]string{false: "one\ntwo\nno newline", true: one + two + end} {
		synctest.Test(t, func(t *testing.T) {
			s := &script{replies: []string{one + two[:10] + "<cut>", "503", one + two[:33] + "<cut>", one[:33], one + two + end[:31], one + two, one + two + end}}
			text, err := io.ReadAll(s.open(t, runningFor(time.Minute), rest.LogOptions{
				Follow: true, Resume: true, Timestamps: timestamps, TailLines: new(int64(9)),
			}))
			require.NoError(t, err)
			require.Equal(t, want, string(text))
			require.Equal(t, []string{
				"follow=true&tailLines=9&timestamps=true",
				"follow=true&sinceTime=2026-01-01T00%3A00%3A04Z&timestamps=true",
			}, s.queries[:2])
			require.Less(t, len(s.queries), 40, "a log that keeps ending is reopened ever more slowly")
		})
	}
}

func TestCloseEndsAWaitToResume(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := (&script{replies: []string{"<cut>", "503"}}).open(t, runningFor(time.Hour), rest.LogOptions{Follow: true, Resume: true})
		time.AfterFunc(time.Minute, func() { log.Close() })
		_, err := io.ReadAll(log)
		require.ErrorIs(t, err, http.ErrBodyReadAfterClose)
	})
}

func TestAGatewayDoesNotEndALog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, code := range []int{http.StatusNotFound, http.StatusForbidden} {
			page := apierrors.NewGenericServerResponse(code, "GET", corev1.Resource(""), "", "<html>", 0, true)
			for _, resume := range []bool{false, true} {
				_, err := io.ReadAll((&script{replies: []string{"line\n"}}).open(t, failing(page), rest.LogOptions{Follow: true, Resume: resume}))
				require.ErrorIs(t, err, rest.ErrInterrupted)
			}
		}
	})
}

package podlog

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/kubeskiff/skiff/rest"
)

// An entry is what a runtime writes: a line, or a part of one.
type entry struct {
	at   time.Time
	text string
}

// ending says how a reply ends: after which entry, and whether it then breaks at some byte.
type ending struct{ entries, cutAt int }

// kubelet serves a log as the real one does. It stamps only the first entry of a
// line, filters by the time of each, and appends its complaint to whatever it has sent.
type kubelet struct {
	entries   []entry
	complaint string
	endings   []ending // of the replies before the container finishes
}

func (k *kubelet) render(entries []entry, since time.Time, stamps bool) string {
	var text strings.Builder
	startsLine := true
	for _, e := range entries {
		if !e.at.Before(since) {
			if stamps && startsLine {
				text.WriteString(e.at.Format("2006-01-02T15:04:05.000000000Z07:00 "))
			}
			text.WriteString(e.text)
		}
		startsLine = strings.HasSuffix(e.text, "\n")
	}
	return text.String()
}

func (k *kubelet) RoundTrip(req *http.Request) (*http.Response, error) {
	end := ending{len(k.entries), -1}
	if len(k.endings) > 0 {
		end, k.endings = k.endings[0], k.endings[1:]
	}
	since, _ := time.Parse(time.RFC3339, req.URL.Query().Get("sinceTime"))
	text := k.render(k.entries[:end.entries], since, true)
	body := io.Reader(strings.NewReader(text + k.complaint))
	if end.cutAt >= 0 {
		body = io.MultiReader(strings.NewReader(text[:min(end.cutAt, len(text))]), iotest.ErrReader(io.ErrUnexpectedEOF))
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(body)}, nil
}

func (k *kubelet) pod(ctx context.Context) (*corev1.Pod, error) {
	return runningFor(time.Duration(len(k.endings)))(ctx)
}

func TestResumeGivesTheBytesOfOneUnbrokenRead(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		k := &kubelet{complaint: rapid.SampledFrom([]string{"", "failed to create fsnotify watcher: too many open files", "EOF"}).Draw(rt, "complaint")}
		at := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
		texts := rapid.SampledFrom([]string{"\n", "a b\n", "a b\n", "part ", "2", strings.Repeat("x", bufferSize+9)})
		for _, text := range rapid.SliceOfN(texts, 1, 8).Draw(rt, "texts") {
			at = at.Add(rapid.SampledFrom([]time.Duration{0, time.Millisecond, 3 * time.Second}).Draw(rt, "gap"))
			k.entries = append(k.entries, entry{at, text})
		}
		written := 0
		for range rapid.IntRange(0, 5).Draw(rt, "replies") {
			written = rapid.IntRange(written, len(k.entries)).Draw(rt, "written")
			k.endings = append(k.endings, ending{written, rapid.OneOf(rapid.Just(-1), rapid.IntRange(0, 150)).Draw(rt, "cut")})
		}
		stamps := rapid.Bool().Draw(rt, "timestamps")

		var got []byte
		var err error
		synctest.Test(t, func(t *testing.T) {
			got, err = io.ReadAll(openOn(t, k, k.pod, rest.LogOptions{Follow: true, Resume: true, Timestamps: stamps}))
		})
		require.NoError(rt, err)
		short := strings.NewReplacer(strings.Repeat("x", 1000), "X").Replace
		require.Equal(rt, short(k.render(k.entries, time.Time{}, stamps)+k.complaint), short(string(got)))
	})
}

func TestTextWithoutATimestampIsDeliveredOnce(t *testing.T) {
	const one, two = "2026-01-01T00:00:05.100000000Z one\n", "2026-01-01T00:00:05.200000000Z two\n"
	for want, replies := range map[string][]string{
		"one\ntwo\nno watcher\n": {one + "no watcher\n", one + "no watcher\n", one + two + "no watcher\n"},
		"one\nmore\ntwo\n":       {one + "more\n<cut>", one + "more\n" + two},
		"a\nb\n":                 {"a\n<cut>", "a\nb\n"},
		"one\ntw":                {one + two[:33], "unable to retrieve container logs"},
	} {
		synctest.Test(t, func(t *testing.T) {
			got, err := io.ReadAll((&script{replies: replies}).open(t, runningFor(time.Minute), rest.LogOptions{Follow: true, Resume: true}))
			require.NoError(t, err)
			require.Equal(t, want, string(got))
		})
	}
}

func TestALogThatWasCutAndThenDiscardedIsNotComplete(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &script{replies: []string{"2026-01-01T00:00:05.100000000Z one\n<cut>", "unable to retrieve container logs"}}
		_, err := io.ReadAll(s.open(t, runningFor(0), rest.LogOptions{Follow: true, Resume: true}))
		require.ErrorIs(t, err, rest.ErrInterrupted)
		require.ErrorContains(t, err, "unable to retrieve")
	})
}

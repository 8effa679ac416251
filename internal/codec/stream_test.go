package codec

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

// envelope wraps an object with upstream's code, not ours.
func envelope(kind string, obj generated) []byte {
	unknown := runtime.Unknown{TypeMeta: runtime.TypeMeta{APIVersion: "v1", Kind: kind}, Raw: must(obj.Marshal())}
	return append([]byte("k8s\x00"), must(unknown.Marshal())...)
}

func podsOfSizes(sizes ...int) (pods []corev1.Pod) {
	for _, size := range sizes {
		pods = append(pods, corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "p" + strings.Repeat("x", size)}})
	}
	return pods
}

func listBody(media string, pods []corev1.Pod) []byte {
	list := &corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "9", Continue: "next"}, Items: pods}
	switch media {
	case MediaProtobuf:
		return envelope("PodList", list)
	case MediaYAML:
		return must(yaml.Marshal(list))
	}
	return must(json.Marshal(list))
}

func watchBody(media string, pods []corev1.Pod) (body []byte) {
	for _, pod := range pods {
		if media == MediaProtobuf {
			frame := must((&metav1.WatchEvent{Type: "ADDED", Object: runtime.RawExtension{Raw: envelope("Pod", &pod)}}).Marshal())
			body = append(binary.BigEndian.AppendUint32(body, uint32(len(frame))), frame...)
		} else {
			body = append(append(body, must(json.Marshal(map[string]any{"type": "ADDED", "object": pod}))...), '\n')
		}
	}
	return body
}

type collector struct{ pods []corev1.Pod }

func (c *collector) add(w Wire) error {
	c.pods = append(c.pods, corev1.Pod{})
	return podType.Decode(w, &c.pods[len(c.pods)-1])
}

func (c *collector) watch(media string, body io.Reader, limit int) error {
	next, err := NewEventReader(media, body, limit)
	for err == nil {
		var w Wire
		if _, w, err = next(); err == nil {
			err = c.add(w)
		}
	}
	return err
}

// chopped delivers its data in pieces of the given sizes, over and over.
type chopped struct {
	io.Reader
	sizes []int
}

func (c *chopped) Read(p []byte) (int, error) {
	c.sizes = append(c.sizes[1:], c.sizes[0])
	return c.Reader.Read(p[:min(len(p), c.sizes[0])])
}

func TestStreamsGiveTheSameObjectsHoweverTheyAreChopped(t *testing.T) {
	size := rapid.OneOf(rapid.IntRange(0, 50), rapid.IntRange(0, 9000), rapid.IntRange(0, 600_000))
	rapid.Check(t, func(t *rapid.T) {
		pods := podsOfSizes(rapid.SliceOfN(size, 0, 8).Draw(t, "sizes")...)
		pieces := append(rapid.SliceOfN(rapid.IntRange(1, 200_000), 0, 5).Draw(t, "pieces"), 3000)
		media := rapid.SampledFrom([]string{MediaProtobuf, MediaJSON}).Draw(t, "media")

		var listed, watched collector
		meta, err := ReadList(media, &chopped{bytes.NewReader(listBody(media, pods)), pieces}, 1<<20, listed.add)
		require.NoError(t, err)
		require.Equal(t, metav1.ListMeta{ResourceVersion: "9", Continue: "next"}, meta)
		require.Equal(t, pods, listed.pods)
		require.Equal(t, io.EOF, watched.watch(media, &chopped{bytes.NewReader(watchBody(media, pods)), pieces}, 1<<20))
		require.Equal(t, pods, watched.pods)
	})
}

func TestYAMLListIsRead(t *testing.T) {
	var got collector
	_, err := ReadList(MediaYAML, bytes.NewReader(listBody(MediaYAML, podsOfSizes(1, 2))), 1<<20, got.add)
	require.NoError(t, err)
	require.Equal(t, podsOfSizes(1, 2), got.pods)
}

func TestEveryTruncationIsAnErrorThatInvitesARetry(t *testing.T) {
	const envelopeTrailer = 4 // two empty fields after the list
	for _, media := range []string{MediaProtobuf, MediaJSON} {
		list := listBody(media, podsOfSizes(3, 5))
		for cut := range len(list) - envelopeTrailer {
			_, err := ReadList(media, bytes.NewReader(list[:cut]), 1<<20, new(collector).add)
			require.ErrorIs(t, err, io.ErrUnexpectedEOF, "%s cut at %d", media, cut)
			require.NotErrorIs(t, err, ErrCorrupt)
		}
		event := bytes.TrimSuffix(watchBody(media, podsOfSizes(3)), []byte("\n"))
		for cut := 1; cut < len(event); cut++ {
			var got collector
			require.Equal(t, io.ErrUnexpectedEOF, got.watch(media, bytes.NewReader(event[:cut]), 1<<20), "%s cut at %d", media, cut)
			require.Empty(t, got.pods)
		}
	}
	object := envelope("Pod", &podsOfSizes(3)[0])
	for cut := range len(object) - envelopeTrailer {
		_, _, err := Unwrap(MediaProtobuf, object[:cut])
		require.ErrorIs(t, err, ErrCorrupt, "cut at %d", cut)
	}
}

func TestABrokenConnectionIsNotCalledCorruption(t *testing.T) {
	reset := errors.New("connection reset")
	for _, media := range []string{MediaProtobuf, MediaJSON} {
		for _, cut := range []int{0, 20} {
			body := io.MultiReader(bytes.NewReader(watchBody(media, podsOfSizes(30))[:cut]), iotest.ErrReader(reset))
			require.Equal(t, reset, new(collector).watch(media, body, 1<<20))
		}
	}
}

func TestAnOversizedObjectIsRefusedWithoutReadingIt(t *testing.T) {
	const limit = 1 << 20
	pods := podsOfSizes(limit/2, limit/2, limit/2, 16*limit)
	for _, media := range []string{MediaProtobuf, MediaJSON} {
		var listed, watched collector
		list, events := bytes.NewReader(listBody(media, pods)), bytes.NewReader(watchBody(media, pods))
		_, err := ReadList(media, list, limit, listed.add)
		require.ErrorIs(t, err, ErrTooLarge)
		require.ErrorIs(t, watched.watch(media, events, limit), ErrTooLarge)
		require.Len(t, listed.pods, 3)
		require.Len(t, watched.pods, 3)
		require.Greater(t, min(list.Len(), events.Len()), 14*limit)
	}
}

func TestWhatIsNotAListIsRefused(t *testing.T) {
	for _, c := range []struct {
		media, body string
		want        error
	}{
		{"text/html", "<html>", ErrCorrupt},
		{MediaJSON, "<html>", ErrCorrupt},
		{MediaProtobuf, "<html>", ErrCorrupt},
		{MediaJSON, `{"items":[]} {}`, ErrCorrupt},
		{MediaJSON, `{"items":{}}`, ErrCorrupt},
		{MediaJSON, `{}`, ErrNotList},
		{MediaJSON, `{"kind":"Status"}`, ErrNotList},
		{MediaProtobuf, string(envelope("Status", &metav1.Status{})), ErrNotList},
	} {
		_, err := ReadList(c.media, strings.NewReader(c.body), 1<<20, new(collector).add)
		require.ErrorIs(t, err, c.want, c.body)
	}
}

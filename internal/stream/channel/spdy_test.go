package channel

import (
	"bytes"
	"io"
	"net/http"
	"slices"
	"testing"

	"github.com/moby/spdystream/spdy"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func receiving(data []byte) *spdyProtocol {
	return &spdyProtocol{wire: newWire(nil), conn: struct {
		io.Reader
		io.Writer
	}{bytes.NewReader(data), io.Discard}}
}

// The library writes the frames, and the connection may end at any byte.
func TestSPDYDeliversAPrefixAndEndsCleanlyOnlyBetweenFrames(t *testing.T) {
	var wire bytes.Buffer
	framer, err := spdy.NewFramer(&wire, nil)
	require.NoError(t, err)
	rapid.Check(t, func(t *rapid.T) {
		wire.Reset()
		var want, got [3][]byte
		boundaries := []int{0}
		for range rapid.IntRange(0, 8).Draw(t, "frames") {
			id := ID(rapid.IntRange(0, 2).Draw(t, "channel"))
			stream := spdy.StreamId(streamID(id))
			var frame spdy.Frame
			switch rapid.IntRange(0, 4).Draw(t, "kind") {
			case 0:
				frame = &spdy.PingFrame{Id: rapid.Uint32Range(1, 4).Draw(t, "ping")}
			case 1:
				frame = &spdy.SynReplyFrame{StreamId: stream, Headers: http.Header{"a": {"b"}}}
			default:
				data := rapid.SliceOfN(rapid.Byte(), 0, 40).Draw(t, "data")
				frame, want[id] = &spdy.DataFrame{StreamId: stream, Data: data}, append(want[id], data...)
			}
			require.NoError(t, framer.WriteFrame(frame))
			boundaries = append(boundaries, wire.Len())
		}
		cut := wire.Len() - rapid.IntRange(0, wire.Len()).Draw(t, "missing")

		p, buf := receiving(wire.Bytes()[:cut]), make([]byte, rapid.IntRange(1, 50).Draw(t, "buffer"))
		var err error
		for err == nil {
			var event Event
			event, err = p.receive(buf)
			got[event.Channel] = append(got[event.Channel], event.Data...)
		}

		require.Equal(t, slices.Contains(boundaries, cut), err == io.EOF, "%v", err) //nolint:errorlint // only a bare EOF is clean
		for id := range want {
			require.True(t, bytes.HasPrefix(want[id], got[id]))
			require.True(t, cut < wire.Len() || len(got[id]) == len(want[id]))
		}
	})
}

func TestSPDYRefusesWhatIsNotSPDY(t *testing.T) {
	for _, junk := range []string{"HTTP/1.1 502 Bad Gateway", "\xff\xff\xff\xff\xff\xff\xff\xff", "\x80\x03\x00\x06\x00\x00\x00\x00"} {
		_, err := receiving([]byte(junk)).receive(make([]byte, 8))
		require.ErrorContains(t, err, "SPDY")
	}
}

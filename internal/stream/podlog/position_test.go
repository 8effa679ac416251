package podlog

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// Lines repeat their text and share timestamps, and replies stop at any byte.
func TestReplaysDeliverEachByteOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		type line struct {
			stamp time.Time
			text  string
		}
		var lines []line
		var want, got strings.Builder
		for run := range rapid.IntRange(1, 6).Draw(t, "runs") {
			// Stamps are distinct between runs, but not in order.
			stamp := time.Unix(int64(1+run+10*rapid.IntRange(0, 2).Draw(t, "skew")), 0)
			for _, text := range rapid.SliceOfN(rapid.SampledFrom([]string{"\n", "a\n", "aa\n", "ab\n"}), 1, 4).Draw(t, "texts") {
				lines = append(lines, line{stamp, text})
				want.WriteString(text)
			}
		}

		var p position
		for _, budget := range append(rapid.SliceOfN(rapid.IntRange(0, want.Len()), 0, 5).Draw(t, "cuts"), want.Len()) {
			p.rewind()
			for _, l := range lines {
				piece := l.text[:min(budget, len(l.text))]
				budget -= len(piece)
				if piece != "" {
					got.Write(p.advance(l.stamp, []byte(piece)))
				}
			}
		}
		require.Equal(t, want.String(), got.String())
	})
}

func TestAReplayFromAfterThePositionIsDelivered(t *testing.T) {
	var p position
	p.advance(time.Unix(1, 0), []byte("rotated away\n"))
	p.rewind()
	require.Equal(t, "new\n", string(p.advance(time.Unix(2, 0), []byte("new\n"))))
}

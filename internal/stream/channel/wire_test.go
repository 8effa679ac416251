package channel

import (
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestKeepAliveGivesUpOnlyOnAServerThatCouldAnswer(t *testing.T) {
	for name, c := range map[string]struct {
		input     int64
		answerFor time.Duration
		reading   bool
		want      error
	}{
		"silent":                        {reading: true, want: errSilent},
		"answering":                     {reading: true, answerFor: 2 * time.Minute},
		"not being read":                {},
		"silent behind input":           {reading: true, input: 1 << 20},
		"silent after taking its input": {reading: true, input: 1 << 20, answerFor: time.Minute, want: errSilent},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				near, far := net.Pipe()
				w := newWire(near)
				defer w.close(io.EOF)
				if c.reading {
					go io.Copy(io.Discard, w) //nolint:errcheck // it ends with the wire
				}
				w.sent.Add(c.input)
				began := time.Now()
				go w.keepAlive(func() {
					if time.Since(began) < c.answerFor {
						_, _ = far.Write([]byte("pong"))
						w.pongs.Add(1)
					}
				})
				time.Sleep(2 * time.Minute)
				require.Equal(t, c.want, w.closeCause())
			})
		})
	}
}

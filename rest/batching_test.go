package rest

import (
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// steadyConn always has the same number of bytes to read.
type steadyConn struct {
	net.Conn
	available int
}

func (c *steadyConn) Read(p []byte) (int, error) { return min(c.available, len(p)), nil }

func TestOnlyALongStreamingListIsReadInBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var requests atomic.Uint64
		var lists atomic.Int32
		lists.Store(1)
		source, buffer := &steadyConn{}, make([]byte, 64<<10)
		conn := &batchingConn{Conn: source, lists: &lists, requests: &requests}
		pauses := func(reads, available int) int {
			start := time.Now()
			for source.available = available; reads > 0; reads-- {
				_, err := conn.Read(buffer)
				require.NoError(t, err)
			}
			return int(time.Since(start) / batchPause)
		}

		require.Zero(t, pauses(32, 32<<10), "the first megabyte comes at once")
		require.Equal(t, 10, pauses(10, 32<<10))
		require.Equal(t, 1, pauses(10, len(buffer)), "there is no pause while more is waiting")
		require.Equal(t, 1, pauses(10, 100), "a lull ends the batching")

		require.Positive(t, pauses(40, 32<<10))
		requests.Add(1)
		require.Zero(t, pauses(32, 32<<10), "so does a request")
		lists.Store(0)
		require.Zero(t, pauses(100, 32<<10), "a busy watch is never delayed")
	})
}

package rest

import (
	"context"
	"net"
	"sync/atomic"
	"time"
)

const (
	// A connection is in a bulk transfer once it has read bulkBytes with no
	// request in between. A pause that gathers less than minBatch is a lull,
	// after which it takes resumeBytes to go on.
	bulkBytes   = 1 << 20
	resumeBytes = 64 << 10
	minBatch    = 8 << 10
	batchPause  = 3 * time.Millisecond
)

// batchingConn reads an informer's streaming list in batches. A server sends its objects
// one by one, and waking up for each costs about as much as storing it. There is no pause
// while no list is under way, and any request ends the batching, so calls are not slowed.
type batchingConn struct {
	net.Conn
	lists    *atomic.Int32  // that are under way
	requests *atomic.Uint64 // changes when the client sends a request or gets a reply

	lastRequests uint64
	run, batch   int  // bytes towards bulkBytes, and since the last pause
	drained      bool // the last read took all that there was
}

func batching(dial dialFunc, lists *atomic.Int32, requests *atomic.Uint64) dialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &batchingConn{Conn: conn, lists: lists, requests: requests}, nil
	}
}

func (c *batchingConn) Read(p []byte) (int, error) {
	if requests := c.requests.Load(); requests != c.lastRequests || c.lists.Load() == 0 {
		c.lastRequests, c.run = requests, 0
	}
	if c.drained && c.run >= bulkBytes {
		if c.batch < minBatch {
			c.run -= resumeBytes
		} else {
			c.batch = 0
			time.Sleep(batchPause)
		}
	}
	n, err := c.Conn.Read(p)
	c.run, c.batch, c.drained = min(c.run+n, bulkBytes), min(c.batch+n, minBatch), n < len(p)
	return n, err
}

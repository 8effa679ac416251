package channel

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// pingInterval is short enough for any load balancer's idle timeout.
	pingInterval = 5 * time.Second
	// patience is how many pings in a row decide that a server is gone, or has
	// caught up.
	patience = 6
	// smallBacklog fits in the pipe or socket of a process that is not reading.
	smallBacklog = 32 << 10
)

var errSilent = fmt.Errorf("the server has not answered a ping for %v", patience*pingInterval)

// A wire is the connection under a session. It knows whether the server is
// being waited for in vain, and why it was closed.
type wire struct {
	io.ReadWriteCloser

	// reads goes up as each Read starts and ends, so it is odd during a wait.
	reads atomic.Int64
	// sent and pongs count bytes of input and answers since the last ping.
	sent, pongs atomic.Int64

	once  sync.Once
	cause error // set before done closes
	done  chan struct{}
}

func newWire(conn io.ReadWriteCloser) *wire {
	return &wire{ReadWriteCloser: conn, done: make(chan struct{})}
}

func (w *wire) Read(p []byte) (int, error) {
	w.reads.Add(1)
	defer w.reads.Add(1)
	return w.ReadWriteCloser.Read(p)
}

func (w *wire) close(cause error) {
	w.once.Do(func() {
		w.cause = cause
		close(w.done)
		w.Close()
	})
}

func (w *wire) closeCause() error {
	select {
	case <-w.done:
		return w.cause
	default:
		return nil
	}
}

// watch sleeps for d, and reports whether one Read waited all that time, and
// whether the wire is still open.
func (w *wire) watch(d time.Duration) (quiet, open bool) {
	before := w.reads.Load()
	select {
	case <-time.After(d):
		return before%2 == 1 && w.reads.Load() == before, true
	case <-w.done:
		return false, false
	}
}

func (w *wire) closeWhenQuiet(d time.Duration, cause error) {
	// Watching in steps keeps the wait near d, wherever the last read fell.
	const steps = 4
	for quietSteps := 0; quietSteps < steps; quietSteps++ {
		quiet, open := w.watch(d / steps)
		if !open {
			return
		} else if !quiet {
			quietSteps = -1
		}
	}
	w.close(cause)
}

// keepAlive pings until the wire closes, and closes it if the server is gone.
//
// Pings queue behind input, so a process that is slow to read its input also
// silences the server. Silence therefore counts only while little input is
// outstanding; otherwise it is left to TCP to notice.
func (w *wire) keepAlive(ping func()) {
	var backlog int64
	var answered, unanswered int
	for {
		quiet, open := w.watch(pingInterval)
		if !open {
			return
		}
		sent, pongs := w.sent.Swap(0), w.pongs.Swap(0)
		backlog += sent
		answered = streak(answered, pongs > 0 && sent == 0)
		unanswered = streak(unanswered, pongs == 0 && quiet)
		if answered >= patience {
			backlog = 0
		}
		if unanswered >= patience && backlog <= smallBacklog {
			w.close(errSilent)
			return
		}
		ping()
	}
}

func streak(length int, continues bool) int {
	if continues {
		return length + 1
	}
	return 0
}

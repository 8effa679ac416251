package controllerruntime

import "sync/atomic"

// countdown is a DoneChecker that is done after a number of steps.
type countdown struct {
	name string
	left atomic.Int64
	done chan struct{}
}

func newCountdown(name string, steps int) *countdown {
	c := &countdown{name: name, done: make(chan struct{})}
	c.left.Store(int64(steps))
	return c
}

func (c *countdown) step() {
	if c.left.Add(-1) == 0 {
		close(c.done)
	}
}

func (c *countdown) Name() string { return c.name }

func (c *countdown) Done() <-chan struct{} { return c.done }

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}

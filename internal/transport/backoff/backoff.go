// Package backoff spaces out the attempts of a retry loop.
package backoff

import (
	"context"
	"math/rand/v2"
	"time"
)

// Backoff gives delays that double from First up to Max. Each is shortened at
// random by up to half, so that clients which failed together retry apart.
type Backoff struct {
	First, Max time.Duration

	last time.Duration
}

// Next returns the delay before the next attempt.
func (b *Backoff) Next() time.Duration {
	b.last = min(max(2*b.last, b.First), b.Max)
	return b.last - rand.N(b.last/2+1)
}

// Reset starts again from First.
func (b *Backoff) Reset() { b.last = 0 }

// Wait sleeps for the next delay.
func (b *Backoff) Wait(ctx context.Context) error { return Sleep(ctx, b.Next()) }

// Sleep waits for d, or returns the cause if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

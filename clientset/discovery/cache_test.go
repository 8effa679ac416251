package discovery

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const surveyTime = 10 * time.Millisecond

// source stands for a server with a number of groups.
type source struct {
	groups, surveys atomic.Int64
	down            atomic.Bool
}

var errDown, errMiss = errors.New("down"), errors.New("miss")

func (s *source) fetch(ctx context.Context) (survey, error) {
	s.surveys.Add(1)
	found := make(survey, s.groups.Load())
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-time.After(surveyTime):
	}
	if s.down.Load() {
		return nil, errDown
	}
	return found, nil
}

func atLeast(groups int) func(survey) error {
	return func(s survey) error {
		if len(s) < groups {
			return errMiss
		}
		return nil
	}
}

func withCache(t *testing.T, test func(*testing.T, *source, *cache)) {
	synctest.Test(t, func(t *testing.T) {
		var s source
		test(t, &s, newCache(s.fetch))
	})
}

func TestConcurrentLookupsShareARefresh(t *testing.T) {
	withCache(t, func(t *testing.T, s *source, c *cache) {
		lookUp := func(groups int, want error) {
			var all sync.WaitGroup
			for range 100 {
				all.Go(func() { assert.ErrorIs(t, c.search(t.Context(), atLeast(groups)), want) })
			}
			all.Wait()
		}
		lookUp(0, nil)
		require.EqualValues(t, 1, s.surveys.Load())
		s.groups.Store(1)
		lookUp(1, nil)
		require.EqualValues(t, 2, s.surveys.Load())
		lookUp(2, errMiss) // those that came during one refresh share the next
		require.LessOrEqual(t, s.surveys.Load(), int64(4))
		s.down.Store(true)
		lookUp(2, errDown)
		require.LessOrEqual(t, s.surveys.Load(), int64(6))
		lookUp(1, nil)
	})
}

func TestRepeatedMissesAreRateLimited(t *testing.T) {
	withCache(t, func(t *testing.T, s *source, c *cache) {
		for start := time.Now(); time.Since(start) < 20*refreshInterval; {
			require.ErrorIs(t, c.search(t.Context(), atLeast(1)), errMiss)
		}
		require.LessOrEqual(t, s.surveys.Load(), int64(20+refreshBurst))
		s.groups.Store(1)
		require.NoError(t, c.search(t.Context(), atLeast(1)), "the limit delays a lookup, but does not fail it")
	})
}

func TestARefreshThatBeganEarlierCannotCauseAMiss(t *testing.T) {
	withCache(t, func(t *testing.T, s *source, c *cache) {
		go func() { assert.NoError(t, c.search(t.Context(), atLeast(0))) }()
		time.Sleep(surveyTime / 2)
		s.groups.Store(1)
		require.NoError(t, c.search(t.Context(), atLeast(1)))
	})
}

func TestOneCallersDeadlineIsNotAnothers(t *testing.T) {
	withCache(t, func(t *testing.T, _ *source, c *cache) {
		hurried, cancel := context.WithTimeout(t.Context(), surveyTime/2)
		defer cancel()
		go func() { assert.ErrorIs(t, c.search(hurried, atLeast(0)), context.DeadlineExceeded) }()
		synctest.Wait()
		require.NoError(t, c.search(t.Context(), atLeast(0)))
	})
}

func TestARemovedResourceIsForgotten(t *testing.T) {
	withCache(t, func(t *testing.T, s *source, c *cache) {
		for _, forget := range []func(){c.invalidate, func() { time.Sleep(maxAge) }} {
			s.groups.Store(1)
			require.NoError(t, c.search(t.Context(), atLeast(1)))
			s.groups.Store(0)
			require.NoError(t, c.search(t.Context(), atLeast(1)))
			forget()
			require.ErrorIs(t, c.search(t.Context(), atLeast(1)), errMiss)
		}
	})
}

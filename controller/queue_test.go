package controller_test

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kubeskiff/skiff/controller"
)

// take gets a key and gives it back, and says how long that took.
func take[K comparable](t *testing.T, q *controller.Queue[K]) (K, time.Duration) {
	start := time.Now()
	key, err := q.Get(t.Context())
	require.NoError(t, err)
	q.Done(key)
	return key, time.Since(start)
}

func TestQueueAgreesWithAModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var q controller.Queue[int]
		var fresh, background []int // in order; an active key is passed over
		active := map[int]bool{}
		keys := rapid.IntRange(0, 5)
		without := func(line []int, key int) []int { return slices.DeleteFunc(line, func(k int) bool { return k == key }) }
		waiting := func() []int {
			return slices.DeleteFunc(slices.Concat(fresh, background), func(k int) bool { return active[k] })
		}
		overtakes := 0
		t.Repeat(map[string]func(*rapid.T){
			"add": func(t *rapid.T) {
				key := keys.Draw(t, "key")
				if q.Add(key); !slices.Contains(fresh, key) {
					fresh, background = append(fresh, key), without(background, key)
				}
			},
			"add in the background": func(t *rapid.T) {
				key := keys.Draw(t, "key")
				if q.AddBackground(key); !slices.Contains(slices.Concat(fresh, background), key) {
					background = append(background, key)
				}
			},
			"get": func(t *rapid.T) {
				overtakes++
				if len(waiting()) == 0 || overtakes > 100 {
					t.Skip()
				}
				key, err := q.Get(t.Context())
				require.NoError(t, err)
				require.Equal(t, waiting()[0], key)
				fresh, background, active[key] = without(fresh, key), without(background, key), true
			},
			"done": func(t *rapid.T) {
				key := keys.Draw(t, "key")
				q.Done(key)
				for _, line := range []*[]int{&fresh, &background} {
					if active[key] && slices.Contains(*line, key) {
						*line = append(without(*line, key), key)
					}
				}
				delete(active, key)
			},
			"": func(t *rapid.T) {
				require.Len(t, waiting(), q.Status().Waiting)
				require.Len(t, active, q.Status().Active)
			},
		})
	})
}

func TestQueueDoesNotStarveBackgroundKeys(t *testing.T) {
	var q controller.Queue[string]
	q.AddBackground("old")
	var order []string
	for range 101 {
		q.Add("busy")
		key, _ := take(t, &q)
		order = append(order, key)
	}
	assert.Equal(t, 100, slices.Index(order, "old"))
}

func TestQueueReachesTheLastBackgroundKeyInAtMostTwiceItsTime(t *testing.T) {
	const keys, work = 2000, 100 * time.Millisecond
	for name, c := range map[string]struct {
		again func(*controller.Queue[int], int)
		turns int
	}{
		"each asks to come back": {func(q *controller.Queue[int], key int) { q.AddAfter(key, 30*time.Second) }, keys},
		"each keeps changing":    {(*controller.Queue[int]).Add, 2*keys + 100},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var q controller.Queue[int]
				for key := range keys {
					q.AddBackground(key)
				}
				for turn, key := 1, 0; key != keys-1; turn++ {
					require.LessOrEqual(t, turn, c.turns)
					key, _ = q.Get(t.Context())
					time.Sleep(work)
					c.again(&q, key)
					q.Done(key)
				}
			})
		})
	}
}

func TestQueueLimitsTheRetriesOfAllKeysTogether(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q controller.Queue[int]
		for key := range 2000 {
			q.Retry(key)
		}
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
		defer cancel()
		retried := 0
		for key, err := q.Get(ctx); err == nil; key, err = q.Get(ctx) {
			retried++
			q.Retry(key)
			q.Done(key)
		}
		assert.InDelta(t, 100+10*50, retried, 5)
	})
}

func TestQueueKeepsTheEarliestDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q controller.Queue[string]
		q.AddAfter("b", time.Hour)
		q.AddAfter("a", time.Minute)
		q.AddAfter("a", 2*time.Minute)
		q.AddAfter("b", time.Second)
		q.Add("a")
		for _, want := range []struct {
			key   string
			after time.Duration
		}{{"a", 0}, {"b", time.Second}, {"a", 59 * time.Second}} {
			key, took := take(t, &q)
			assert.Equal(t, want.key, key)
			assert.Equal(t, want.after, took)
		}
		assert.Equal(t, controller.QueueStatus{Adds: 3}, q.Status())
	})
}

func TestQueueBacksOffForEachKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := controller.Queue[string]{Backoff: controller.Backoff{First: time.Second, Max: 8 * time.Second}}
		retry := func(key string, limit time.Duration) {
			q.Retry(key)
			_, took := take(t, &q)
			assert.True(t, limit/2 <= took && took <= limit, "%s waited %v, with a limit of %v", key, took, limit)
		}
		for _, seconds := range []time.Duration{1, 2, 4, 8, 8} {
			retry("a", seconds*time.Second)
		}
		retry("b", time.Second)
		q.Forget("a")
		retry("a", time.Second)
		assert.EqualValues(t, 7, q.Status().Retries)
	})
}

func TestQueueWakesEveryWorkerAndTimesThem(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q controller.Queue[int]
		for range 4 {
			go q.Get(t.Context()) //nolint:errcheck // the status shows whether it succeeded
		}
		synctest.Wait()
		for key := range 4 {
			q.AddAfter(key, time.Second)
		}
		time.Sleep(3 * time.Second)
		assert.Equal(t, controller.QueueStatus{Active: 4, Adds: 4, Unfinished: 8 * time.Second, Longest: 2 * time.Second}, q.Status())
	})
}

func TestQueueGivesAKeyToOneWorkerAndLosesNoAdd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q controller.Queue[int]
		var wanted, handled, holders [5]atomic.Int32
		ctx, cancel := context.WithCancel(t.Context())
		var workers sync.WaitGroup
		for range 8 {
			workers.Go(func() {
				for key, err := q.Get(ctx); err == nil; key, err = q.Get(ctx) {
					assert.EqualValues(t, 1, holders[key].Add(1))
					handled[key].Store(wanted[key].Load())
					time.Sleep(7 * time.Millisecond)
					holders[key].Add(-1)
					q.Done(key)
				}
			})
		}
		for i := range 1000 {
			wanted[i%5].Add(1)
			q.Add(i % 5)
			time.Sleep(time.Millisecond)
		}
		time.Sleep(time.Second)
		cancel()
		workers.Wait()
		for key := range handled {
			assert.EqualValues(t, 200, handled[key].Load())
		}
	})
}

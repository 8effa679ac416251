package store

import (
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/kubeskiff/skiff/internal/codec"
)

func countDecodes(s *Store) *atomic.Int64 {
	count, decode := new(atomic.Int64), s.config.Decode
	s.config.Decode = func(w codec.Wire) (codec.Object, error) {
		count.Add(1)
		return decode(w)
	}
	return count
}

func viewAll(sub *Subscription) {
	for change, ok := sub.Take(); ok; change, ok = sub.Take() {
		if change.Entry != nil {
			sub.store.ObjectOf(change.Entry, change.Decoded, Shared)
		}
		if change.Old != nil {
			sub.store.ObjectOf(change.Old, change.OldDecoded, Shared)
		}
	}
}

func TestSubscribersShareOneDecodeOfEachEvent(t *testing.T) {
	s := newStore[*corev1.Pod]("pods", 32<<20)
	decodes := countDecodes(s)
	subscribers := []*Subscription{s.Subscribe(), s.Subscribe(), s.Subscribe()}
	entries := fill(s, 100)
	s.MarkSynced(Handover{})
	subscribers = append(subscribers, s.Subscribe())
	catchUp := func() {
		var viewers sync.WaitGroup
		for _, sub := range subscribers {
			viewers.Go(func() { viewAll(sub) })
		}
		viewers.Wait()
		require.Zero(t, s.loans.held, "nothing stays decoded once all have caught up")
	}
	catchUp()
	require.EqualValues(t, 100, decodes.Load())

	for _, e := range entries {
		pod := s.Object(e, 0)
		pod.SetResourceVersion("next")
		put(s, pod)
	}
	decodes.Store(0)
	catchUp()
	require.EqualValues(t, 2*100, decodes.Load())
}

func TestAStuckSubscriberHoldsAtMostHalfTheBudgetForViews(t *testing.T) {
	const budget = 200 << 10
	s := newStore[*corev1.Pod]("pods", budget)
	stuck, quick := s.Subscribe(), s.Subscribe()
	for _, e := range fill(s, 100) {
		s.Object(e, Shared)
	}
	s.MarkSynced(Handover{})
	viewAll(quick)
	require.InDelta(t, budget*3/8, s.loans.held, budget/8)
	require.InDelta(t, budget*7/8, s.Stats().ViewBytes, budget/8)

	stuck.Cancel()
	require.LessOrEqual(t, s.Stats().ViewBytes, int64(budget*5/8))
}

func TestAKeptViewServesAsTheOldObjectOfAnUpdate(t *testing.T) {
	s := newStore[*corev1.Pod]("pods", 1<<20)
	e := fill(s, 1)[0]
	s.MarkSynced(Handover{})
	sub, kept := s.Subscribe(), s.Object(e, Shared)
	viewAll(sub)
	pod := s.Object(e, 0)
	pod.SetResourceVersion("next")
	put(s, pod)

	change, _ := sub.Take()
	require.Same(t, kept, s.ObjectOf(change.Old, change.OldDecoded, Shared))
	require.NotSame(t, kept, s.ObjectOf(change.Old, change.OldDecoded, 0))
}

package store

import (
	"math"
	"sync"
)

const (
	// maxLoans is above what a subscriber decodes in one time slice, which is how
	// far it gets ahead of others that are just as quick.
	maxLoans = 16 << 20
	// caughtUp is the position of a subscriber that has nothing to take.
	caughtUp = math.MaxInt64
)

// loans keeps the view of an event's object until every subscriber is past that
// event, so that it is decoded once however many of them look at it. Loans take
// up to half of the budget for views.
type loans struct {
	mu    sync.Mutex // guards the rest, and writes to Entry.lent
	queue []loan     // oldest first
	held  int64
}

type loan struct {
	view  *view
	until int64 // a serial
}

// lend offers v to the other subscribers. It returns the view to use, which is
// another if one of them got there first.
func (s *Store) lend(v *view) *view {
	l := &s.loans
	l.mu.Lock()
	defer l.mu.Unlock()
	if earlier := v.entry.lent.Load(); earlier != nil {
		return earlier
	}
	slowest, fastest := s.positions()
	if room := min(s.views.budget/2, maxLoans) - v.size; room >= 0 && slowest != caughtUp {
		s.recallLocked(slowest, room)
		s.views.reserve(v.size)
		l.queue, l.held = append(l.queue, loan{v, fastest}), l.held+v.size
		v.entry.lent.Store(v)
	}
	return v
}

// recall ends the loans that no subscriber needs any more.
func (s *Store) recall() {
	s.loans.mu.Lock()
	defer s.loans.mu.Unlock()
	if s.loans.held > 0 {
		slowest, _ := s.positions()
		s.recallLocked(slowest, maxLoans)
	}
}

func (s *Store) recallLocked(slowest, limit int64) {
	for l := &s.loans; len(l.queue) > 0 && (l.queue[0].until < slowest || l.held > limit); {
		v := l.queue[0].view
		v.entry.lent.Store(nil)
		s.views.held.Add(-v.size)
		l.queue[0], l.queue, l.held = loan{}, l.queue[1:], l.held-v.size
	}
}

// positions returns the range of the changes that subscribers are at.
func (s *Store) positions() (slowest, fastest int64) {
	slowest, fastest = caughtUp, math.MinInt64
	for _, sub := range s.audience() {
		if at := sub.position.Load(); at != caughtUp {
			slowest, fastest = min(slowest, at), max(fastest, at)
		}
	}
	return slowest, fastest
}

package store

import (
	"math"
	"runtime"
	"sync"
)

const (
	maxLoans = 16 << 20
	// A subscriber that is this far ahead lets the others run. Left alone for a
	// time slice it would outrun its loans, and each would decode for itself.
	maxLead = 512 << 10
	// caughtUp is the position of a subscriber that has nothing to take.
	caughtUp = math.MaxInt64
)

// loans keeps the view of an event's object until every subscriber is past that
// event, so that it is decoded once however many of them look at it.
type loans struct {
	mu    sync.Mutex // guards the rest, and writes to Entry.lent
	queue []loan     // oldest first
	held  int64
}

type loan struct {
	view  *view
	until int64 // a serial
}

// lend decodes v for all subscribers. It returns another view if one of them
// has got there first.
func (s *Store) lend(v *view) *view {
	slowest, fastest := s.positions()
	l := &s.loans
	l.mu.Lock()
	if earlier := v.entry.lent.Load(); earlier != nil {
		l.mu.Unlock()
		return earlier
	}
	v.entry.lent.Store(v)
	l.queue, l.held = append(l.queue, loan{v, fastest}), l.held+v.size
	l.recall(slowest, min(s.views.budget, maxLoans))
	ahead := l.held > maxLead
	l.mu.Unlock()

	if ahead {
		runtime.Gosched()
	}
	return v
}

// recallLoans ends the loans that no subscriber needs any more.
func (s *Store) recallLoans() {
	s.loans.mu.Lock()
	defer s.loans.mu.Unlock()
	if s.loans.held > 0 {
		slowest, _ := s.positions()
		s.loans.recall(slowest, maxLoans)
	}
}

func (l *loans) recall(slowest int64, limit int64) {
	for len(l.queue) > 0 && (l.queue[0].until < slowest || l.held > limit) {
		v := l.queue[0].view
		v.entry.lent.Store(nil)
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

package controller

import (
	"cmp"
	"container/heap"
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/kubeskiff/skiff/internal/transport/backoff"
)

// Backoff spaces out the retries of one key. The delay doubles from First up to
// Max, and is shortened at random by up to half.
type Backoff struct {
	// First defaults to 10 milliseconds, and Max to 5 minutes.
	First, Max time.Duration
	// PerSecond limits the retries of all keys together, after a burst of 100, so
	// that an outage is not met with a flood. It defaults to 50.
	PerSecond float64
}

// Queue hands keys to workers. The zero value is ready to use, it is safe for
// concurrent use, and it has no goroutine to shut down.
//
//   - A key waits at most once, however often it is added.
//   - A key is with one worker at a time. If it is added meanwhile, it waits again
//     after Done.
//   - Keys leave in the order they came, but those from AddBackground go last. Once
//     100 more keys have overtaken them than they have had turns, they get every
//     second turn, so none starves.
//   - A key has at most one delay, the one that ends first. Add does not cancel it.
//     A background key that its worker delays stays in the background.
type Queue[K comparable] struct {
	// Backoff is for Retry. Set it before the first use.
	Backoff Backoff

	mu            sync.Mutex // guards the rest, and the items
	items         map[K]*item[K]
	lines         [fresh + 1]line[K] // by priority; the idle line holds the active items
	lead          int                // of the fresh keys that overtook, over the background ones taken
	retryRate     *rate.Limiter
	delays        delays[K]
	timer         *time.Timer   // for delays[0]
	ready         chan struct{} // wakes one worker
	adds, retries uint64
}

const (
	maxLead    = 100
	retryBurst = 100
)

// Add queues a key.
func (q *Queue[K]) Add(key K) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.raise(q.item(key), fresh)
}

// AddBackground queues a key behind those from Add, which can still promote it.
func (q *Queue[K]) AddBackground(key K) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.raise(q.item(key), background)
}

// AddAfter calls Add once the delay has passed.
func (q *Queue[K]) AddAfter(key K, delay time.Duration) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.delay(q.item(key), delay, false)
}

// Retry calls Add after a delay that grows with each call, until Forget.
func (q *Queue[K]) Retry(key K) {
	q.mu.Lock()
	defer q.mu.Unlock()
	it := q.item(key)
	if it.backoff == nil {
		first := cmp.Or(q.Backoff.First, 10*time.Millisecond)
		it.backoff = &backoff.Backoff{First: first, Max: cmp.Or(q.Backoff.Max, max(first, 5*time.Minute))}
	}
	q.retries++
	q.delay(it, it.backoff.Next(), true)
}

// Forget resets a key's backoff. Call it when the key no longer fails.
func (q *Queue[K]) Forget(key K) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if it := q.items[key]; it != nil {
		it.backoff = nil
		q.dropIfUnused(it)
	}
}

// Get waits for a key, which is the caller's until Done. Once ctx has ended it
// returns the cause, even if keys are waiting.
func (q *Queue[K]) Get(ctx context.Context) (K, error) {
	key, _, err := q.get(ctx)
	return key, err
}

func (q *Queue[K]) get(ctx context.Context) (key K, waited time.Duration, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	defer q.wake() // a wake-up stands for any number of keys, so pass it on
	for ctx.Err() == nil {
		if it := q.next(); it != nil {
			now := time.Now()
			waited = now.Sub(it.since)
			q.lines[it.priority].remove(it)
			it.taken, it.priority, it.active, it.since = it.priority, idle, true, now
			q.lines[idle].push(it)
			return it.key, waited, nil
		}
		if q.ready == nil {
			q.ready = make(chan struct{}, 1)
		}
		q.mu.Unlock()
		select {
		case <-q.ready:
		case <-ctx.Done():
		}
		q.mu.Lock()
	}
	return key, 0, context.Cause(ctx)
}

// Done gives back a key that Get returned.
func (q *Queue[K]) Done(key K) {
	q.mu.Lock()
	defer q.mu.Unlock()
	it := q.items[key]
	if it == nil || !it.active {
		return
	}
	q.lines[idle].remove(it)
	it.active = false
	if it.priority != idle {
		it.since = time.Now()
		q.lines[it.priority].push(it)
		q.wake()
	}
	q.dropIfUnused(it)
}

// QueueStatus describes a queue at one moment.
type QueueStatus struct {
	// Waiting keys are ready for a worker, Active ones are with one, and Delayed
	// ones have a delay running.
	Waiting, Active, Delayed int
	// Held counts the keys that a controller is holding back for a stalled informer.
	Held int
	// Adds counts the adds that were not merged, and Retries the calls of Retry.
	Adds, Retries uint64
	// Unfinished sums the time for which the active keys have been so, and
	// Longest is the largest part of it.
	Unfinished, Longest time.Duration
}

// Status describes the queue now.
func (q *Queue[K]) Status() QueueStatus {
	q.mu.Lock()
	defer q.mu.Unlock()
	status := QueueStatus{Waiting: q.waiting(), Active: q.lines[idle].len, Delayed: len(q.delays), Adds: q.adds, Retries: q.retries}
	for it := q.lines[idle].first; it != nil; it = it.next {
		took := time.Since(it.since)
		status.Unfinished, status.Longest = status.Unfinished+took, max(status.Longest, took)
	}
	return status
}

func (q *Queue[K]) waiting() int { return q.lines[fresh].len + q.lines[background].len }

func (q *Queue[K]) item(key K) *item[K] {
	it := q.items[key]
	if it == nil {
		if q.items == nil {
			q.items = map[K]*item[K]{}
		}
		it = &item[K]{key: key, slot: -1}
		q.items[key] = it
	}
	return it
}

func (q *Queue[K]) dropIfUnused(it *item[K]) {
	if it.priority == idle && !it.active && it.slot < 0 && it.backoff == nil {
		delete(q.items, it.key)
		if len(q.items) == 0 {
			q.items = nil // a map never shrinks, and the initial list made it large
		}
	}
}

// raise makes an item wait with at least the given priority.
func (q *Queue[K]) raise(it *item[K], to priority) {
	from := it.priority
	if from >= to {
		return
	}
	it.priority = to
	if from == idle {
		q.adds++
	}
	switch {
	case it.active:
		return
	case from == idle:
		it.since = time.Now()
	default:
		q.lines[from].remove(it)
	}
	q.lines[to].push(it)
	q.wake()
}

func (q *Queue[K]) next() *item[K] {
	urgent, patient := q.lines[fresh].first, q.lines[background].first
	switch {
	case patient == nil:
		q.lead = 0
		return urgent
	case urgent != nil && q.lead < maxLead:
		q.lead++
		return urgent
	}
	q.lead = max(q.lead-1, 0)
	return patient
}

func (q *Queue[K]) wake() {
	if q.waiting() > 0 {
		select {
		case q.ready <- struct{}{}:
		default:
		}
	}
}

func (q *Queue[K]) delay(it *item[K], delay time.Duration, retry bool) {
	then := fresh
	if it.active {
		then = it.taken
	}
	switch due := time.Now().Add(delay); {
	case delay <= 0:
		q.raise(it, then)
		return
	case it.slot < 0:
		it.due = due
		heap.Push(&q.delays, it)
	case due.Before(it.due):
		it.due = due
		heap.Fix(&q.delays, it.slot)
	default:
		return
	}
	it.then, it.retry = then, retry
	if q.timer == nil {
		q.timer = time.AfterFunc(delay, q.endDelays)
	} else if it.slot == 0 {
		q.timer.Reset(delay)
	}
}

func (q *Queue[K]) endDelays() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for now := time.Now(); len(q.delays) > 0; {
		it := q.delays[0]
		if left := it.due.Sub(now); left > 0 {
			q.timer.Reset(left)
			return
		}
		if it.retry { // it now joins the line for the overall rate
			it.retry, it.due = false, now.Add(q.retryTurn(now))
			heap.Fix(&q.delays, 0)
			continue
		}
		heap.Pop(&q.delays)
		q.raise(it, it.then)
	}
}

// retryTurn books a retry, and returns how long it must wait.
func (q *Queue[K]) retryTurn(now time.Time) time.Duration {
	if q.retryRate == nil {
		q.retryRate = rate.NewLimiter(rate.Limit(cmp.Or(q.Backoff.PerSecond, 50)), retryBurst)
	}
	return q.retryRate.ReserveN(now, 1).DelayFrom(now)
}

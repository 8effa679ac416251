package cache

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/listwatch"
	"github.com/kubeskiff/skiff/internal/transport/backoff"
	"github.com/kubeskiff/skiff/internal/transport/failure"
	"github.com/kubeskiff/skiff/internal/verbs"
)

const (
	// A feed that owes a write is stalled once it has not advanced for maxIdle, or
	// for maxIdleInTrouble while it gets errors.
	maxIdle          = 5 * time.Second
	maxIdleInTrouble = time.Second
	// After relistAfter without advance it takes a new list, which meets every goal.
	relistAfter = 15 * time.Second
	// A survey of many objects is followed by a pause in proportion, up to a limit.
	pausePerObject, maxSurveyPause = 500 * time.Microsecond, 2 * time.Second
)

var (
	errUnordered = errors.New("the server's resourceVersions have no order")
	errStalled   = errors.New("the watch has not brought the client's writes")
)

// inquiry looks after a feed's goals while somebody waits for them: it asks the
// server, logs, and ends waits that lead nowhere. It owns them, so a reader that
// gives up takes nothing with it.
type inquiry struct {
	wanted   uint64 // the last write that a reader has waited for
	timer    *time.Timer
	reviewAt time.Time // zero unless the timer runs

	cancel   context.CancelFunc // of the question under way, or nil
	queued   bool               // it is waiting for its turn among the cache's requests
	advanced time.Time          // when that began, or last brought something
	err      error              // of the last question
	retry    backoff.Backoff
	nextTry  time.Time
	nextWide time.Time // the earliest survey of more than one key

	warnings, relists int // since a goal was last met; each doubles the time to the next
}

func (f *feed) want(serial uint64) {
	f.inquiry.wanted = max(f.inquiry.wanted, serial)
	f.scheduleReview()
}

func (f *feed) isWanted() bool {
	return len(f.goals) > 0 && f.goals[0].serial <= f.inquiry.wanted && f.cache.life.Err() == nil
}

func (f *feed) mayAsk() bool { return f.lists > 0 && !f.withheld && f.inquiry.cancel == nil }

// scheduleReview sets the timer for the next question, or for a second from now.
func (f *feed) scheduleReview() {
	if !f.isWanted() {
		return
	}
	q, at := &f.inquiry, time.Now().Add(time.Second)
	if due := later(f.nextAsk, q.nextTry); f.mayAsk() && due.Before(at) {
		at = due
	}
	switch {
	case q.timer == nil:
		q.timer = time.AfterFunc(time.Until(at), f.review)
	case q.reviewAt.IsZero() || at.Before(q.reviewAt):
		q.timer.Reset(time.Until(at))
	default:
		return
	}
	q.reviewAt = at
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (f *feed) review() {
	c, q := f.cache, &f.inquiry
	c.mu.Lock()
	q.reviewAt = time.Time{}
	if !f.isWanted() {
		c.mu.Unlock()
		return
	}
	if s, due := f.nextQuestion(); due {
		f.startQuestion(s)
	}
	if f.idle() > relistAfter<<q.relists && f.relist(errStalled) {
		q.relists++
	}
	if f.withheld && f.stalled() {
		f.restartList()
	}
	first, trouble := f.goals[0], f.trouble()
	waited := time.Since(first.since)
	warn := waited >= maxIdle<<q.warnings && f.lists > 0 && time.Since(c.lastWarning) >= time.Second
	if warn {
		c.lastWarning = time.Now()
	}
	for waited >= maxIdle<<q.warnings {
		q.warnings++
	}
	c.broadcast() // the feed may have stalled
	f.scheduleReview()
	c.mu.Unlock()

	if warn {
		c.log(slog.LevelWarn, "informer is waiting to show a write", "write", first.String(), "waited", waited.Round(time.Second), "error", trouble)
	}
}

// needsAnswer reports whether a goal is now waiting for the server, not the watch.
func (g *goal) needsAnswer() bool { return g.state == nil && time.Since(g.since) >= g.patience }

// idle returns how long the first goal has gone with nothing that brings it closer.
func (f *feed) idle() time.Duration {
	first, q := f.goals[0], &f.inquiry
	switch {
	case f.listing || !first.needsAnswer():
		return time.Since(later(first.since, f.advanced))
	case q.cancel == nil && q.err == nil:
		return 0 // the question is about to be asked
	case q.queued && q.err == nil:
		return time.Since(later(q.advanced, f.cache.lastAnswer))
	}
	return time.Since(q.advanced)
}

// stalled reports whether a feed that owes a write has stopped following the server.
func (f *feed) stalled() bool {
	if f.trouble() != nil {
		return f.idle() >= maxIdleInTrouble
	}
	return f.idle() >= maxIdle
}

// nextQuestion returns the scope to ask about now, if any, and notes when to look again.
func (f *feed) nextQuestion() (s scope, due bool) {
	now, q := time.Now(), &f.inquiry
	if !f.mayAsk() || now.Before(q.nextTry) {
		return s, false
	}
	overdue := 0
	f.nextAsk = now.Add(time.Hour)
	for _, g := range f.goals {
		if g.answered || f.meets(g) {
			continue
		}
		at := g.since.Add(g.patience)
		if g.state != nil { // a watch that advances will pass the version
			at = later(at, f.advanced.Add(g.patience))
		}
		if g.Key.Name == "" {
			at = later(at, q.nextWide)
		}
		if f.listing && g.serial <= f.begun { // the list will meet it, unless that fails
			at = later(at, now.Add(time.Second))
		}
		if at.Before(f.nextAsk) {
			f.nextAsk = at
		}
		if !at.After(now) {
			if overdue == 0 || covers(g.Key, s) {
				s = g.Key
			}
			overdue++
		}
	}
	// Past a few goals, one survey of everything is cheaper than a request each.
	if overdue > 8+f.cache.Store.Count(f.scope())/50 && !now.Before(q.nextWide) {
		s = f.scope()
	}
	return s, overdue > 0
}

func (f *feed) startQuestion(s scope) {
	c, q := f.cache, &f.inquiry
	ctx, cancel := context.WithCancel(c.life)
	q.cancel, q.queued = cancel, true
	if q.err == nil {
		q.advanced = time.Now()
	}
	serial := c.writes
	go func() {
		defer cancel()
		answer, err := f.ask(ctx, s)
		c.mu.Lock()
		defer c.mu.Unlock()
		q.cancel = nil
		if ctx.Err() != nil { // it was given up, which says nothing about the server
			f.scheduleReview()
			return
		}
		q.err = err
		if err == nil {
			f.accept(answer, serial)
		} else {
			q.nextTry = time.Now().Add(q.retry.Next())
		}
		if failure.Permanent(err) || errors.Is(err, errUnordered) {
			f.relist(err)
		}
		f.settle()
		c.broadcast()
		f.scheduleReview()
	}()
}

// giveUp ends the question under way, if there is one.
func (q *inquiry) giveUp() {
	if q.cancel != nil {
		q.cancel()
	}
}

// accept makes the server's answer the goal of the writes that came before the question.
func (f *feed) accept(answer state, serial uint64) {
	q, now := &f.inquiry, time.Now()
	q.retry.Reset()
	f.cache.lastAnswer = now
	if answer.scope.Name == "" {
		q.nextWide = now.Add(min(time.Duration(answer.objects)*pausePerObject, maxSurveyPause))
	}
	if !reached(f.version, answer.version) {
		f.past.learn(answer, serial)
		f.limitPast()
	}
	for _, g := range f.goals {
		if g.serial > serial || g.answered || !covers(answer.scope, g.Key) || f.meets(g) {
			continue
		}
		if g.patience == askAtOnce {
			g.since = now
		}
		g.state, g.departure, g.bound, g.answered = &answer, nil, "", true
	}
}

// ask returns the state of a scope. For a large one it first tries whether the
// server's version alone will do, because the feed has already reached it.
func (f *feed) ask(ctx context.Context, s scope) (state, error) {
	c := f.cache
	leave, err := c.openings.Enter(ctx)
	if err != nil {
		return state{}, err
	}
	defer leave(nil)
	c.mu.Lock()
	f.inquiry.queued = false
	if f.inquiry.err == nil {
		f.inquiry.advanced = later(f.inquiry.advanced, c.lastAnswer)
	}
	c.mu.Unlock()
	if c.Store.Count(s) > verbs.PageSize {
		version, err := listwatch.LatestVersion(ctx, f.endpoint, c.Config.FieldSelector)
		c.mu.Lock()
		current := reached(f.version, version)
		c.mu.Unlock()
		if err != nil || current {
			return state{scope: s, version: version}, err
		}
	}
	return f.survey(ctx, s, func(codec.Identity) {
		c.mu.Lock()
		defer c.mu.Unlock()
		f.inquiry.advanced = time.Now()
	})
}

// survey lists the metadata of the selected objects in a scope, a page at a time.
// It needs only the permission to list.
func (f *feed) survey(ctx context.Context, s scope, visit func(codec.Identity)) (state, error) {
	selection := &f.cache.Config.Selection
	e, opts := f.endpoint.In(s.Namespace).Metadata(), selection.listOptions()
	opts.Limit = verbs.PageSize
	if s.Name != "" {
		opts.FieldSelector = verbs.WithName(opts.FieldSelector, s.Name)
	}
	found := state{scope: s}
	list, err := e.Collect(ctx, opts, func() { found = state{scope: s} }, func(item codec.Wire) error {
		meta, _ := item.Meta() // an object that does not decode is still there
		if covers(s, meta.Key()) && selection.Shard.contains(meta.Identity, meta.Owner) {
			visit(meta.Identity)
			found.objects++
			if !reached(found.newest, meta.Version) {
				found.newest = meta.Version
			}
		}
		return nil
	})
	found.version = list.ResourceVersion
	if err == nil && !reached(found.version, found.version) {
		err = errUnordered
	}
	return found, e.Explain("list", s.Name, err)
}

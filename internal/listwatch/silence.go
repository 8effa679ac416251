package listwatch

import (
	"context"
	"sync"
	"time"

	"github.com/kubeskiff/skiff/internal/verbs"
)

const (
	// trialTime is ample for a server to say that a version is too old.
	trialTime = 5 * time.Second
	// maxMirrorSilence is when a mirror would rather list anew than stay in doubt.
	maxMirrorSilence = 30 * time.Minute
)

// silence is where a watch stands while it waits for an event.
type silence struct {
	mu      sync.Mutex
	version string
	trials  int
}

// attend readies the connection for the wait for the next event.
func (w *Watch) attend() {
	w.silence.mu.Lock()
	w.silence.version, w.silence.trials = w.version, 0
	w.silence.mu.Unlock()
	if w.conn.keep.Load() == nil {
		w.conn.flush = w.flush
		w.conn.keep.Store(new(w.keepsSilent))
	}
}

// keepsSilent reports whether a silent connection had better stay. It may be dead,
// but it may also be a quiet watch that gets no bookmarks, whose version is too old
// to resume from. So it is replaced only if a trial shows that another could go on.
func (w *Watch) keepsSilent() bool {
	w.silence.mu.Lock()
	w.silence.trials++
	version, lasted := w.silence.version, time.Duration(w.silence.trials)*maxSilence
	w.silence.mu.Unlock()
	if version == "" || w.report != nil && lasted >= maxMirrorSilence {
		return false
	}

	ctx, cancel := context.WithTimeout(w.ctx, trialTime)
	defer cancel()
	trial, err := connect(ctx, w.endpoint, w.from(version), w.gate, verbs.Once)
	if err == nil {
		defer trial.close()
		_, err = trial.next()
	}
	return lostHistory(err)
}

package node

import (
	"io"
	"math"
	"net/http"
	"strconv"
	"sync"
	"time"
)

const timestampLayout = "2006-01-02T15:04:05.000000000Z07:00"

// Log is the log of one run of a container.
type Log struct {
	mu       sync.Mutex
	lines    []line
	finished bool
	changed  chan struct{} // closed and replaced on each change
}

type line struct {
	at   time.Time
	text string
}

func newLog() *Log { return &Log{changed: make(chan struct{})} }

// Print adds lines, which share one timestamp.
func (l *Log) Print(lines ...string) {
	l.change(func() {
		now := time.Now()
		for _, text := range lines {
			l.lines = append(l.lines, line{now, text + "\n"})
		}
	})
}

func (l *Log) finish() { l.change(func() { l.finished = true }) }

func (l *Log) change(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	f()
	close(l.changed)
	l.changed = make(chan struct{})
}

func (l *Log) snapshot() (lines []line, finished bool, changed <-chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lines, l.finished, l.changed
}

// serveLog trusts its parameters, which the API server has validated.
func (p *Pod) serveLog(w http.ResponseWriter, r *http.Request) {
	flag := func(name string) bool { return r.FormValue(name) == "true" }
	number := func(name string) int {
		if n, err := strconv.Atoi(r.FormValue(name)); err == nil {
			return n
		}
		return math.MaxInt32
	}
	log := p.logOf(flag("previous"))
	if log == nil {
		http.Error(w, "the container has no previous run", http.StatusBadRequest)
		return
	}
	since, err := time.Parse(time.RFC3339, r.FormValue("sinceTime"))
	if err != nil {
		since = time.Now().Add(-time.Duration(number("sinceSeconds")) * time.Second)
	}
	lines, finished, changed := log.snapshot()
	next, allowed := max(0, len(lines)-number("tailLines")), number("limitBytes")
	for {
		for _, l := range lines[next:] {
			if l.at.Before(since) {
				continue
			}
			if flag("timestamps") {
				l.text = l.at.Format(timestampLayout) + " " + l.text
			}
			n, err := io.WriteString(w, l.text[:min(len(l.text), allowed)])
			allowed -= n
			if err != nil || allowed == 0 {
				return
			}
		}
		if finished || !flag("follow") || http.NewResponseController(w).Flush() != nil {
			return
		}
		select {
		case <-changed:
		case <-r.Context().Done():
			return
		}
		next = len(lines)
		lines, finished, changed = log.snapshot()
	}
}

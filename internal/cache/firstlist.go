package cache

import (
	"net/http/httptrace"
	"time"

	"github.com/kubeskiff/skiff/internal/verbs"
)

// traceConnecting notes while the feed's very first request waits for a connection.
func (f *feed) traceConnecting() *httptrace.ClientTrace {
	step := func(from, to firstRequest) {
		f.cache.mu.Lock()
		defer f.cache.mu.Unlock()
		if f.firstRequest <= from {
			f.firstRequest = to
		}
	}
	return &httptrace.ClientTrace{
		GetConn: func(string) { step(untraced, connecting) },
		GotConn: func(httptrace.GotConnInfo) { step(connecting, sent) },
	}
}

// firstRequest is how far a feed has got towards the server, if its transport tells.
type firstRequest int

const (
	untraced firstRequest = iota
	connecting
	sent
)

// coverFirstList makes a first list that has hardly begun cover the writes so far.
// Asking for it again is cheaper than checking it afterwards.
func (f *feed) coverFirstList() {
	const young = time.Second
	switch c := f.cache; {
	case f.lists > 0 || f.err != nil:
	case f.firstRequest == connecting:
		f.begun, f.covered = c.writes, c.writes
		f.settle()
	case f.received < verbs.PageSize && time.Since(c.started) < young:
		f.restartList()
	}
}

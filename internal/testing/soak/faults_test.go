package soak

import (
	"math/rand/v2"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/internal/testing/clustertest"
)

type fault struct {
	name   string
	weight int // the slow ones are rare
	cause  func(*soak)
}

var faults = []fault{
	{"turns to rotate the token", 3, func(s *soak) { s.tokens.rotate() }},
	{"bursts of cuts", 10, (*soak).cut},
	{"stalls", 6, (*soak).stall},
	{"black holes", 2, (*soak).blackHole},
	{"outages with compaction", 4, (*soak).compact},
	{"restarts", 1, func(s *soak) { require.NoError(s.t, s.cluster.Restart(s.t.Context())) }},
}

func randomFault() fault {
	var urn []fault
	for _, f := range faults {
		for range f.weight {
			urn = append(urn, f)
		}
	}
	return pick(urn)
}

func pick[T any](from []T) T { return from[rand.N(len(from))] }

// cut slows the link first, so that it breaks when writes have reached the server
// and their replies are on the way.
func (s *soak) cut() {
	const delay = 200 * time.Millisecond
	for range 3 {
		s.proxy.Delay(delay)
		time.Sleep(2 * delay)
		s.proxy.Cut()
		s.proxy.Delay(0)
		time.Sleep(2 * delay)
	}
}

func (s *soak) stall() {
	s.proxy.Stall()
	defer s.proxy.Resume()
	time.Sleep(time.Second + rand.N(2*time.Second))
}

// blackHole leaves the client to find out by its pings, except in the short
// run, which cannot spare the 20 seconds.
func (s *soak) blackHole() {
	s.proxy.BlackHole()
	if s.length == 0 {
		time.Sleep(time.Second)
		s.proxy.Cut()
	}
}

// compact discards changes that the informers have not seen.
func (s *soak) compact() {
	s.proxy.Refuse(true)
	s.proxy.Cut()
	time.Sleep(time.Second + rand.N(time.Second))
	clustertest.Compact(s.t, s.cluster)
	s.proxy.Refuse(false)
	for range 3 { // hits the recovery too
		time.Sleep(rand.N(time.Second / 2))
		s.proxy.Cut()
	}
}

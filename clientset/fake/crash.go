package fake

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/clientset/typed"
)

// Scenario is a story in which an operator must come to the same end, wherever it is
// cut short. [CrashAtEachWrite] runs it.
type Scenario struct {
	// Custom is given to [NewServer]. The server also collects garbage.
	Custom []typed.Resource
	// Operator runs the program under test until ctx ends. It is called again for each
	// restart, with a new client, and should keep no state from one call to the next.
	Operator func(ctx context.Context, cs *clientset.Clientset) error
	// Steps change the cluster, as its users would. The first comes before the operator
	// starts. After each, the operator has time to settle.
	Steps []func(t *testing.T, s *Server)
	// Check looks at the end state, or at [Server.Requests].
	Check func(t *testing.T, s *Server)
	// Settle is that time, which passes at once. It defaults to a minute.
	Settle time.Duration
}

// CrashAtEachWrite runs a scenario undisturbed, and then several times for each write
// that the operator made, each time as a subtest with a new server:
//
//   - The write takes effect, but its reply is lost.
//   - The write takes effect, and the operator is killed and restarted.
//   - The same, but it stays down during the next step, if there is one.
//   - It is killed just before the write, and stays down during the next step.
//
// Writes to Leases and Events do not count. Each run is a [testing/synctest] bubble,
// so do not call CrashAtEachWrite inside one.
func CrashAtEachWrite(t *testing.T, s Scenario) {
	t.Helper()
	if s.Operator == nil || s.Check == nil || len(s.Steps) == 0 || s.Settle < 0 {
		t.Fatal("a Scenario needs an Operator, a Check and at least one step, and Settle cannot be negative")
	}
	// This run is no subtest, so that -run can pick one of the others.
	writes := s.run(t, fault{})
	if len(writes) == 0 {
		t.Fatal("the operator made no write, so there is nowhere to crash")
	}
	for i, w := range writes {
		for _, f := range faults {
			if f.staysDown && f.applied && w.step == len(s.Steps)-1 {
				continue // it would repeat the plain restart
			}
			f.write = i + 1
			t.Run(fmt.Sprintf("write %d %s", f.write, f.name), func(t *testing.T) { s.run(t, f) })
		}
	}
}

// fault is what goes wrong in one run.
type fault struct {
	name                      string
	write                     int // counted from 1
	applied, kills, staysDown bool
}

var faults = []fault{
	{name: "loses its reply", applied: true},
	{name: "is followed by a restart", applied: true, kills: true},
	{name: "is followed by an outage", applied: true, kills: true, staysDown: true},
	{name: "is prevented by an outage", kills: true, staysDown: true},
}

// write is one of the operator's requests.
type write struct {
	request string
	step    int
}

// crashRun is one run of a scenario.
type crashRun struct {
	Scenario
	t      *testing.T
	server *Server
	fault  fault

	mu     sync.Mutex // guards the rest
	step   int
	writes []write
}

func (s Scenario) run(t *testing.T, f fault) (writes []write) {
	synctest.Test(t, func(t *testing.T) {
		r := &crashRun{Scenario: s, t: t, server: NewServer(t, s.Custom...), fault: f}
		r.server.CollectGarbage()
		r.play()
		writes = r.writes
	})
	return writes
}

func (r *crashRun) play() {
	var operator *process
	defer func() {
		operator.stop()
		if n := r.fault.write; r.t.Failed() && 0 < n && n <= len(r.writes) {
			r.t.Logf("write %d was %s, after step %d", n, r.writes[n-1].request, r.writes[n-1].step+1)
		}
	}()
	for i, step := range r.Steps {
		r.mu.Lock()
		r.step = i
		r.mu.Unlock()
		step(r.t, r.server)
		operator = r.settle(operator)
		if operator.killed() && (!r.fault.staysDown || i == len(r.Steps)-1) {
			operator = r.settle(operator)
		}
	}
	r.Check(r.t, r.server)
}

// settle starts the operator unless it is running, and gives it time.
func (r *crashRun) settle(p *process) *process {
	if p == nil || p.killed() {
		p.stop()
		p = r.start()
	}
	if r.Settle == 0 {
		r.Settle = time.Minute
	}
	time.Sleep(r.Settle)
	synctest.Wait()
	return p
}

// process is one life of the operator, and the transport of its client.
type process struct {
	run   *crashRun
	ctx   context.Context
	kill  context.CancelFunc
	ended chan struct{}
}

func (r *crashRun) start() *process {
	p := &process{run: r, ended: make(chan struct{})}
	p.ctx, p.kill = context.WithCancel(context.Background())
	cfg := r.server.Config()
	cfg.Transport = p
	cs, err := clientset.NewForConfig(cfg)
	if err != nil {
		r.t.Fatal(err)
	}
	context.AfterFunc(p.ctx, cs.Close)
	go func() {
		defer close(p.ended)
		if err := r.Operator(p.ctx, cs); !p.killed() {
			r.t.Errorf("the operator ended by itself, with the error %v", err)
		}
	}()
	return p
}

func (p *process) killed() bool { return p.ctx.Err() != nil }

func (p *process) stop() {
	if p != nil {
		p.kill()
		<-p.ended
	}
}

var (
	errKilled    = errors.New("the operator has been killed")
	errReplyLost = fmt.Errorf("the reply was lost: %w", io.ErrUnexpectedEOF)
)

// RoundTrip lets nothing through after a kill, so no shutdown can tidy up.
func (p *process) RoundTrip(req *http.Request) (*http.Response, error) {
	r := p.run
	if p.killed() {
		return nil, errKilled
	}
	if !r.strikes(req) {
		return r.server.transport.RoundTrip(req)
	}
	if r.fault.kills {
		defer p.kill()
	}
	if !r.fault.applied {
		return nil, errKilled
	}
	if resp, err := r.server.transport.RoundTrip(req); err == nil {
		resp.Body.Close()
	}
	return nil, errReplyLost
}

// strikes counts a request if it is a write, and reports whether it is the fault's.
func (r *crashRun) strikes(req *http.Request) bool {
	if req.Method == http.MethodGet || req.URL.Query().Has("dryRun") || isBookkeeping(req.URL.Path) {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.writes = append(r.writes, write{req.Method + " " + req.URL.Path, r.step})
	return len(r.writes) == r.fault.write
}

// isBookkeeping reports whether a path is that of a Lease or an Event.
func isBookkeeping(path string) bool {
	steps := strings.Split(path, "/")
	return strings.HasPrefix(path, "/apis/coordination.k8s.io/") || strings.HasPrefix(path, "/apis/events.k8s.io/") ||
		strings.HasPrefix(path, "/api/v1/namespaces/") && len(steps) > 5 && steps[5] == "events"
}

package faultproxy

import (
	"net"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/rest"
)

// Proxy forwards loopback connections to one address, with faults on demand.
// It is safe for concurrent use.
type Proxy struct {
	listener net.Listener
	target   string
	running  sync.WaitGroup

	mu       sync.Mutex // guards the fields below, and the flags of each link
	changed  sync.Cond  // signals that a stall ended or a link was cut
	links    map[*link]struct{}
	accepted int
	refusing bool
	stalled  bool
	delay    time.Duration
}

// A link is one client's connection and its twin to the server.
type link struct {
	client, server *net.TCPConn
	blackHole, cut bool
}

// Start runs a proxy to target, a host and port, until the test ends.
func Start(t testing.TB, target string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	p := &Proxy{listener: listener, target: target, links: map[*link]struct{}{}}
	p.changed.L = &p.mu
	p.running.Go(p.accept)
	t.Cleanup(func() {
		listener.Close()
		p.Refuse(true)
		p.Cut()
		p.running.Wait()
	})
	return p
}

// Route starts a proxy to cfg's server, and returns it with a copy of cfg that
// connects through it.
func Route(t testing.TB, cfg *rest.Config) (*Proxy, *rest.Config) {
	t.Helper()
	u, err := url.Parse(cfg.Host)
	require.NoError(t, err)
	p := Start(t, u.Host)
	u.Host = p.Addr()
	routed := *cfg
	routed.Host = u.String()
	return p, &routed
}

// Addr returns the host and port that the proxy listens on.
func (p *Proxy) Addr() string { return p.listener.Addr().String() }

// Accepted returns how many connections have come in, refused ones included.
func (p *Proxy) Accepted() (n int) {
	p.locked(func() { n = p.accepted })
	return n
}

// Open returns how many connections are being forwarded.
func (p *Proxy) Open() (n int) {
	p.locked(func() { n = len(p.links) })
	return n
}

// Cut resets every open connection. New ones work.
func (p *Proxy) Cut() {
	p.locked(func() {
		for l := range p.links {
			p.cut(l)
		}
	})
}

// BlackHole makes every open connection drop all that is sent either way, closes
// included. New ones work.
func (p *Proxy) BlackHole() {
	p.locked(func() {
		for l := range p.links {
			l.blackHole = true
		}
	})
}

// Refuse sets whether new connections are reset before a byte is forwarded. The
// port stays bound, so that nothing else can take it. Open connections go on;
// follow with Cut for an outage.
func (p *Proxy) Refuse(refuse bool) { p.locked(func() { p.refusing = refuse }) }

// Stall holds back all bytes, on open and new connections, until Resume.
func (p *Proxy) Stall() { p.locked(func() { p.stalled = true }) }

// Resume ends a stall. Nothing is lost.
func (p *Proxy) Resume() {
	p.locked(func() { p.stalled = false })
	p.changed.Broadcast()
}

// Delay makes bytes sent from now on, either way, arrive d later.
func (p *Proxy) Delay(d time.Duration) { p.locked(func() { p.delay = d }) }

func (p *Proxy) locked(f func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f()
}

// cut needs p.mu held.
func (p *Proxy) cut(l *link) {
	l.cut = true
	reset(l.client)
	reset(l.server)
	delete(p.links, l)
	p.changed.Broadcast()
}

func reset(conn *net.TCPConn) {
	_ = conn.SetLinger(0) // fails only if it is closed already
	conn.Close()
}

func (p *Proxy) accept() {
	for {
		conn, err := p.listener.Accept()
		if err != nil {
			return
		}
		p.running.Go(func() { p.serve(conn.(*net.TCPConn)) })
	}
}

func (p *Proxy) serve(client *net.TCPConn) {
	l := p.connect(client)
	if l == nil {
		reset(client)
		return
	}
	var both sync.WaitGroup
	both.Go(func() { p.forward(l, l.server, l.client) })
	p.forward(l, l.client, l.server)
	both.Wait()
	p.locked(func() {
		if !l.blackHole { // which stays open and silent until it is cut
			l.client.Close()
			l.server.Close()
			delete(p.links, l)
		}
	})
}

// connect dials under the lock, which is quick on loopback, so that no
// connection slips past a Refuse and a Cut.
func (p *Proxy) connect(client *net.TCPConn) *link {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.accepted++
	if p.refusing {
		return nil
	}
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		return nil
	}
	l := &link{client: client, server: server.(*net.TCPConn)}
	p.links[l] = struct{}{}
	return l
}

// forward carries one direction of l until it ends.
func (p *Proxy) forward(l *link, dst, src *net.TCPConn) {
	for c := range readAhead(src, p.currentDelay) {
		time.Sleep(time.Until(c.due))
		if !p.passes(l) {
			continue
		}
		if err := c.writeTo(dst); err != nil {
			p.locked(func() { p.cut(l) })
		}
	}
}

func (p *Proxy) currentDelay() (d time.Duration) {
	p.locked(func() { d = p.delay })
	return d
}

// passes waits out a stall, and reports whether l still carries bytes.
func (p *Proxy) passes(l *link) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	for p.stalled && !l.cut {
		p.changed.Wait()
	}
	return !l.cut && !l.blackHole
}

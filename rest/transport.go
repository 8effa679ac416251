package rest

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/kubeskiff/skiff/internal/transport/lane"
	"github.com/kubeskiff/skiff/rest/internal/credential"
)

const (
	dialTimeout      = 30 * time.Second
	handshakeTimeout = 10 * time.Second
	idleTimeout      = 90 * time.Second
	maxIdleConns     = 64
	// An HTTP/2 connection is pinged after this long without a frame, and
	// closed when the answer takes as long again.
	pingInterval = 10 * time.Second
)

// newTransport returns the layers between a Client and the network.
func newTransport(life context.Context, config *Config, credentials *credential.Source, lists *atomic.Int32) http.RoundTripper {
	transport := config.Transport
	switch {
	case config.HTTPClient != nil:
		client := *config.HTTPClient
		client.Timeout = 0 // it would cut streams
		client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
		transport = clientTransport{&client}
	case transport == nil:
		transport = &pools{template: newTemplate(life, config), credentials: credentials, lists: lists}
	}
	if config.allowsHTTP2() {
		transport = sendOnce{transport}
	}
	if config.WrapTransport != nil {
		transport = config.WrapTransport(transport)
	}
	return transport
}

type clientTransport struct{ client *http.Client }

func (t clientTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := t.client.Do(req)
	if withURL, ok := err.(*url.Error); ok { //nolint:errorlint // Do returns exactly this type
		return nil, withURL.Err
	}
	return resp, err
}

// newTemplate returns the settings that all of a client's connections share.
func newTemplate(life context.Context, config *Config) func() *http.Transport {
	proxy, dial := config.Proxy, config.Dial
	if proxy == nil {
		// Unlike http.ProxyFromEnvironment, this reads the variables for each client.
		choose := httpproxy.FromEnvironment().ProxyFunc()
		proxy = func(req *http.Request) (*url.URL, error) { return choose(req.URL) }
	}
	if dial == nil {
		dial = (&net.Dialer{Timeout: dialTimeout}).DialContext
	}
	insecure, serverName := config.Insecure, config.ServerName
	http2 := config.allowsHTTP2()
	return func() *http.Transport {
		return &http.Transport{
			Proxy:               proxy,
			DialContext:         whileAlive(life, dial),
			TLSClientConfig:     &tls.Config{InsecureSkipVerify: insecure, ServerName: serverName, MinVersion: tls.VersionTLS12},
			TLSHandshakeTimeout: handshakeTimeout,
			IdleConnTimeout:     idleTimeout,
			MaxIdleConnsPerHost: maxIdleConns,
			DisableCompression:  true, // Do asks for gzip itself
			ForceAttemptHTTP2:   http2,
			HTTP2:               &http.HTTP2Config{SendPingTimeout: pingInterval, PingTimeout: pingInterval},
		}
	}
}

// pools is the client's own transport. A connection is tied to the certificate
// and authorities of its handshake, so when those change, new requests move to
// new pools, while streams on the old ones run to their end.
type pools struct {
	template    func() *http.Transport
	credentials *credential.Source
	lists       *atomic.Int32 // see batchingConn
	requests    atomic.Uint64 // likewise

	mu       sync.Mutex // guards what follows
	tls      *credential.TLS
	ordinary *dialQueue
	upgrades *http.Transport // HTTP/2 cannot switch protocols
}

func (p *pools) RoundTrip(req *http.Request) (*http.Response, error) {
	if own := lane.Of(req.Context()); own != nil {
		return p.ofLane(own).RoundTrip(req)
	}
	ordinary, upgrades := p.current()
	if len(req.Header["Upgrade"]) > 0 {
		return sendUpgrade(upgrades, req)
	}
	p.requests.Add(1)
	defer p.requests.Add(1)
	return ordinary.RoundTrip(req)
}

func (p *pools) current() (ordinary *dialQueue, upgrades *http.Transport) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if latest := p.credentials.Latest().TLS; latest != p.tls {
		if p.tls != nil {
			// Closing writes to the peer, which may be gone.
			go p.ordinary.CloseIdleConnections()
			go p.upgrades.CloseIdleConnections()
		}
		batched := p.open(latest)
		batched.DialContext = batching(batched.DialContext, p.lists, &p.requests)
		p.tls, p.ordinary, p.upgrades = latest, queueDials(batched), p.open(latest)
		p.upgrades.ForceAttemptHTTP2 = false
	}
	return p.ordinary, p.upgrades
}

func (p *pools) ofLane(own *lane.Lane) *http.Transport {
	material := p.credentials.Latest().TLS
	return own.Transport(material, func(life context.Context) *http.Transport {
		t := p.open(material)
		t.DialContext = whileAlive(life, t.DialContext)
		return t
	})
}

func (p *pools) open(material *credential.TLS) *http.Transport {
	t := p.template()
	t.TLSClientConfig.RootCAs = material.Roots
	// The certificate is shown whichever issuers the server says that it accepts.
	t.TLSClientConfig.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		return &material.Certificate, nil
	}
	secureProxiesOf(t)
	return t
}

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// whileAlive ends dials and closes their connections when life ends. An
// http.Transport can only close those that are idle.
func whileAlive(life context.Context, dial dialFunc) dialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(life, cancel)()
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		return &ownedConn{conn, context.AfterFunc(life, func() { conn.Close() })}, nil
	}
}

type ownedConn struct {
	net.Conn
	disown func() bool
}

func (c *ownedConn) Close() error {
	c.disown()
	return c.Conn.Close()
}

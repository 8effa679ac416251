package rest

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"
)

// secureProxies takes over the TLS to https:// proxies. net/http would treat one
// as the cluster: expect its name and authority, and offer HTTP/2, in which it
// then cannot ask for a tunnel. So it is told that the proxy is a plain one, and
// the dialer adds TLS for that address.
type secureProxies struct {
	cluster   *tls.Config
	addresses sync.Map // of struct{}, by host and port
}

// secureProxiesOf makes t connect to https:// proxies in that way.
func secureProxiesOf(t *http.Transport) {
	p := &secureProxies{cluster: t.TLSClientConfig}
	choose, dial := t.Proxy, t.DialContext
	t.Proxy = func(req *http.Request) (*url.URL, error) {
		proxy, err := choose(req)
		if err != nil || proxy == nil || proxy.Scheme != "https" {
			return proxy, err
		}
		address := net.JoinHostPort(proxy.Hostname(), cmp.Or(proxy.Port(), "443"))
		p.addresses.Store(address, struct{}{})
		return &url.URL{Scheme: "http", Host: address, User: proxy.User}, nil
	}
	t.DialContext = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if _, secure := p.addresses.Load(address); err != nil || !secure {
			return conn, err
		}
		return p.handshake(ctx, conn, address)
	}
}

// handshake accepts a proxy that the system trusts, or that the cluster's settings
// do, as client-go does. Only the latter may see the client's certificate.
func (p *secureProxies) handshake(ctx context.Context, conn net.Conn, address string) (net.Conn, error) {
	host, _, _ := net.SplitHostPort(address)
	var ofCluster bool
	secured := tls.Client(conn, &tls.Config{
		ServerName: host, MinVersion: tls.VersionTLS12,
		InsecureSkipVerify: true, // VerifyConnection has more than one way to verify
		VerifyConnection: func(state tls.ConnectionState) error {
			chain := state.PeerCertificates
			ofCluster = p.cluster.InsecureSkipVerify || verify(chain, p.cluster.RootCAs, host) == nil ||
				verify(chain, p.cluster.RootCAs, cmp.Or(p.cluster.ServerName, host)) == nil
			if ofCluster {
				return nil
			}
			return verify(chain, nil, host)
		},
		GetClientCertificate: func(request *tls.CertificateRequestInfo) (*tls.Certificate, error) {
			if !ofCluster {
				return &tls.Certificate{}, nil
			}
			return p.cluster.GetClientCertificate(request)
		},
	})
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	if err := secured.HandshakeContext(ctx); err != nil {
		conn.Close()
		return nil, fmt.Errorf("proxy %s: %w", address, err)
	}
	return secured, nil
}

// verify checks a peer's certificates against roots, or with nil the system's.
func verify(chain []*x509.Certificate, roots *x509.CertPool, name string) error {
	options := x509.VerifyOptions{Roots: roots, DNSName: name, Intermediates: x509.NewCertPool()}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}

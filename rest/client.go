package rest

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/kubeskiff/skiff/internal/ledger"
)

// Client sends requests to one server. It is safe for concurrent use.
type Client struct {
	config           Config
	base             url.URL
	direct, upgrader http.RoundTripper
	ledger           ledger.Ledger
	life             context.Context
	end              context.CancelCauseFunc
}

// NewClient returns a client for config. It does not contact the server.
func NewClient(config *Config) (*Client, error) {
	base, err := url.Parse(strings.TrimSuffix(config.Host, "/"))
	if err != nil {
		return nil, err
	}
	c := &Client{config: *config, base: *base, direct: config.Transport, upgrader: config.Transport}
	if config.Transport == nil {
		var ca, cert, key []byte
		var errs [3]error
		ca, errs[0] = dataOrFile(config.CAData, config.CAFile)
		cert, errs[1] = dataOrFile(config.CertData, config.CertFile)
		key, errs[2] = dataOrFile(config.KeyData, config.KeyFile)
		if err := errors.Join(errs[:]...); err != nil {
			return nil, err
		}
		secure := &tls.Config{InsecureSkipVerify: config.Insecure, ServerName: config.ServerName}
		if ca != nil {
			secure.RootCAs = x509.NewCertPool()
			secure.RootCAs.AppendCertsFromPEM(ca)
		}
		if cert != nil {
			pair, err := tls.X509KeyPair(cert, key)
			if err != nil {
				return nil, fmt.Errorf("load the client certificate: %w", err)
			}
			secure.Certificates = []tls.Certificate{pair}
		}
		c.upgrader = &http.Transport{TLSClientConfig: secure.Clone(), Proxy: config.Proxy, DialContext: config.Dial}
		c.direct = &http.Transport{
			TLSClientConfig: secure, Proxy: config.Proxy, DialContext: config.Dial, DisableCompression: true,
			ForceAttemptHTTP2: config.NextProtos == nil || slices.Contains(config.NextProtos, "h2"),
		}
	}
	if config.WrapTransport != nil {
		c.direct, c.upgrader = config.WrapTransport(c.direct), config.WrapTransport(c.upgrader)
	}
	c.life, c.end = context.WithCancelCause(context.Background())
	return c, nil
}

func dataOrFile(data []byte, file string) ([]byte, error) {
	if len(data) > 0 || file == "" {
		return data, nil
	}
	return os.ReadFile(file)
}

// URL returns the address of an escaped path, with the server's path prefix.
func (c *Client) URL(escapedPath string, query url.Values) *url.URL {
	u := c.base
	u.RawPath = c.base.EscapedPath() + escapedPath
	u.Path, _ = url.PathUnescape(u.RawPath)
	u.RawQuery = query.Encode()
	return &u
}

// ContentType returns the ContentType of the client's Config.
func (c *Client) ContentType() string { return c.config.ContentType }

// MaxObjectBytes returns the limit for one reply, list item or watch event.
func (c *Client) MaxObjectBytes() int { return cmp.Or(c.config.MaxObjectBytes, 32<<20) }

// Logger returns the client's logger.
func (c *Client) Logger() *slog.Logger { return cmp.Or(c.config.Logger, slog.Default()) }

// Ledger is for Skiff's own packages.
func (c *Client) Ledger() *ledger.Ledger { return &c.ledger }

// Close ends open requests and streams. Later calls fail with [ErrClosed].
func (c *Client) Close() {
	c.end(ErrClosed)
	if t, ok := c.direct.(*http.Transport); ok {
		t.CloseIdleConnections()
	}
}

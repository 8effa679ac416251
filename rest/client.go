package rest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/kubeskiff/skiff/internal/transport/sealed"
	"github.com/kubeskiff/skiff/rest/internal/credential"
)

const (
	defaultMaxObjectBytes = 32 << 20
	defaultMaxRetries     = 10
	defaultBurst          = 10
)

// Client sends requests to one server. It is safe for concurrent use, and
// shares no connections with other clients. Make one for each cluster and identity.
type Client struct {
	sealedClient //nolint:unused // sealed.Of reaches it

	base        url.URL // its path has no final slash
	prefix      string  // base's escaped path
	header      http.Header
	credentials *credential.Source
	transport   http.RoundTripper
	foreign     bool // the connections are those of a caller's transport

	compress   bool
	timeout    time.Duration
	maxRetries int
	limiter    *rate.Limiter // nil without QPS

	logger    *slog.Logger
	onWarning func(context.Context, string)
	onAttempt func(context.Context, Attempt)

	inflaters sync.Pool // of *inflater

	// life ends with Close, and with it every call, connection and plugin.
	life context.Context
	end  context.CancelCauseFunc
}

type sealedClient = sealed.Client //nolint:unused // it gives the embedded field an unexported name

// NewClient checks config, reads the files that it names, and returns a
// client. It does not contact the server or run a credential plugin.
func NewClient(config *Config) (*Client, error) {
	if config == nil {
		return nil, errors.New("configure the client: the Config is nil")
	}
	c := &Client{
		timeout:    config.Timeout,
		maxRetries: cmp.Or(config.MaxRetries, defaultMaxRetries),
		logger:     config.Logger,
		onWarning:  config.WarningHandler,
		onAttempt:  config.Observe,
	}
	state := sealed.Of(c)
	state.ContentType, state.StreamProtocol = config.ContentType, string(config.StreamProtocol)
	state.MaxObjectBytes = cmp.Or(config.MaxObjectBytes, defaultMaxObjectBytes)
	c.life, c.end = context.WithCancelCause(context.Background())
	if config.HTTPClient != nil {
		c.timeout = cmp.Or(c.timeout, config.HTTPClient.Timeout)
	}
	if config.QPS > 0 {
		c.limiter = rate.NewLimiter(rate.Limit(config.QPS), cmp.Or(config.Burst, defaultBurst))
	}
	if c.onWarning == nil {
		c.onWarning = logOnce(c.Logger)
	}
	if err := c.connect(*config); err != nil {
		return nil, fmt.Errorf("configure the client: %w", err)
	}
	return c, nil
}

// connect sets up everything that can fail.
func (c *Client) connect(config Config) (err error) {
	if err := config.check(); err != nil {
		return err
	}
	server, err := config.server()
	if err != nil {
		return err
	}
	c.base = url.URL{Scheme: server.Scheme, Host: server.Host, Path: strings.TrimRight(server.Path, "/")}
	c.prefix = strings.TrimRight(server.EscapedPath(), "/")
	// On loopback, compression only costs time.
	c.compress = !config.DisableCompression && !isLoopback(server.Hostname())
	if server.User != nil && !config.hasHeaderCredential() {
		config.Username = server.User.Username()
		config.Password, _ = server.User.Password()
	}
	c.header, err = config.header()
	if err != nil {
		return err
	}
	c.credentials, err = credential.NewSource(c.life, config.credentials(&c.base, c.Logger()))
	if err != nil {
		return err
	}
	c.transport, c.foreign = newTransport(c.life, &config, c.credentials, &sealed.Of(c).StreamingLists), config.hasTransport()
	return nil
}

func (c *Config) hasTransport() bool { return c.Transport != nil || c.HTTPClient != nil }

func (c *Config) check() error {
	switch {
	case c.Transport != nil && c.HTTPClient != nil:
		return errors.New("both Transport and HTTPClient are set; keep one")
	case c.hasTransport() && (c.inUse() || c.Proxy != nil || c.Dial != nil):
		return errors.New("a Transport or HTTPClient makes its own connections, so Proxy, Dial and TLSClientConfig would be ignored; clear them, or use WrapTransport")
	case c.Insecure && c.hasCA():
		return errors.New("a certificate authority is set, but Insecure (insecure-skip-tls-verify) would ignore it; keep one")
	case c.MaxObjectBytes < 0 || c.Burst < 0:
		return errors.New("MaxObjectBytes and Burst cannot be negative")
	case c.StreamProtocol != "" && c.StreamProtocol != StreamSPDY && c.StreamProtocol != StreamWebSocket:
		return fmt.Errorf("StreamProtocol %q is not supported; use %s or %s", c.StreamProtocol, StreamSPDY, StreamWebSocket)
	}
	switch c.ContentType {
	case "", ContentTypeJSON, ContentTypeYAML, ContentTypeProtobuf:
		return c.AuthProvider.check()
	}
	return fmt.Errorf("ContentType %q is not supported; use %s, %s or %s", c.ContentType, ContentTypeJSON, ContentTypeYAML, ContentTypeProtobuf)
}

// server parses Host. Its errors do not wrap the parser's, which quote passwords.
func (c *Config) server() (*url.URL, error) {
	host := strings.TrimSpace(c.Host)
	if host == "" {
		return nil, errors.New("no server is set; fill in Host or use LoadConfig")
	}
	if ip, err := netip.ParseAddr(host); err == nil && ip.Is6() {
		host = "[" + host + "]"
	}
	if !strings.Contains(host, "://") {
		scheme := "http://"
		mayAddCredentials := c.hasTransport() || c.WrapTransport != nil
		if c.inUse() || c.hasHeaderCredential() || mayAddCredentials || strings.Contains(host, "@") {
			scheme = "https://"
		}
		host = scheme + host
	}
	u, err := url.Parse(host)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil, fmt.Errorf("server %q is not a URL like https://host:port", redactURL(c.Host))
	}
	return u, nil
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && ip.IsLoopback()
}

// URL returns the address of a path, which starts at the server's root and is
// already escaped. It adds the path prefix of [Config.Host].
func (c *Client) URL(escapedPath string, query url.Values) *url.URL {
	if !strings.HasPrefix(escapedPath, "/") {
		escapedPath = "/" + escapedPath
	}
	u := c.base
	u.Path = c.prefix + escapedPath
	if strings.Contains(u.Path, "%") {
		if plain, err := url.PathUnescape(u.Path); err == nil {
			u.Path, u.RawPath = plain, u.Path
		}
	}
	u.RawQuery = query.Encode()
	return &u
}

// serves reports whether u is on the client's server, and so may get its credentials.
func (c *Client) serves(u *url.URL) bool {
	defaultPort := "443"
	if u.Scheme == "http" {
		defaultPort = "80"
	}
	return u.Scheme == c.base.Scheme && strings.EqualFold(u.Hostname(), c.base.Hostname()) &&
		cmp.Or(u.Port(), defaultPort) == cmp.Or(c.base.Port(), defaultPort)
}

// Logger returns the Config's logger, or else the default one.
func (c *Client) Logger() *slog.Logger { return cmp.Or(c.logger, slog.Default()) }

// Close ends the client's calls, streams and connections, and stops a running
// credential plugin. Those calls and all later ones fail with [ErrClosed].
// The idle connections of a caller's Transport stay open.
func (c *Client) Close() {
	c.end(ErrClosed)
	c.credentials.Wait()
}

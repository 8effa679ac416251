package informer

import (
	"cmp"
	"log/slog"
	"net/http"

	"github.com/go-logr/logr"
	clientgo "k8s.io/client-go/rest"

	"github.com/kubeskiff/skiff/contrib/clientgo/internal/adapt"
	"github.com/kubeskiff/skiff/rest"
)

// Client is how informers reach a server. It sends through client-go's HTTP
// client, and so has the program's connections, credentials and wrappers.
type Client struct{ settings rest.Config }

// NewClient returns a client for config. If httpClient is nil, it makes one.
func NewClient(config *clientgo.Config, httpClient *http.Client) (*Client, error) {
	server, _, err := clientgo.DefaultServerUrlFor(config)
	if err != nil {
		return nil, err
	}
	if httpClient == nil {
		httpClient, err = clientgo.HTTPClientFor(config)
		if err != nil {
			return nil, err
		}
	}
	c := &Client{rest.Config{
		Host:               server.String(),
		HTTPClient:         httpClient,
		WrapTransport:      withoutImplicitGzip,
		UserAgent:          cmp.Or(config.UserAgent, clientgo.DefaultKubernetesUserAgent()),
		DisableCompression: config.DisableCompression,
		WarningHandler:     adapt.WarningHandler(config),
	}}
	if config.ContentType == rest.ContentTypeJSON {
		c.settings.ContentType = rest.ContentTypeJSON
	}
	adapt.RateLimit(config, &c.settings)

	trial, err := c.open(logr.Discard())
	if err != nil {
		return nil, err
	}
	trial.Close()
	return c, nil
}

// open returns Skiff's client for one run of an informer.
func (c *Client) open(logger logr.Logger) (*rest.Client, error) {
	settings := c.settings
	settings.Logger = slog.New(logr.ToSlogHandler(logger.V(2))) // warnings and errors still show
	return rest.NewClient(&settings)
}

// withoutImplicitGzip keeps net/http from asking for gzip where Skiff chose not to.
func withoutImplicitGzip(next http.RoundTripper) http.RoundTripper {
	return adapt.RoundTripper(func(req *http.Request) (*http.Response, error) {
		if req.Header.Get("Accept-Encoding") == "" {
			req = req.Clone(req.Context())
			req.Header.Set("Accept-Encoding", "identity")
		}
		return next.RoundTrip(req)
	})
}

package clientgo

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/kubeskiff/skiff/contrib/clientgo/internal/adapt"
	skiff "github.com/kubeskiff/skiff/rest"
)

// FromConfig returns Skiff's config for the same server, identity and route. Slices
// and maps are shared between the two. A QPS or Timeout that config leaves unset
// takes Skiff's default.
func FromConfig(config *rest.Config) (*skiff.Config, error) {
	cfg, err := fromConfig(config)
	if err != nil {
		return nil, fmt.Errorf("convert the config from client-go: %w", err)
	}
	return cfg, nil
}

func fromConfig(config *rest.Config) (_ *skiff.Config, err error) {
	if config == nil {
		return nil, errNoConfig
	}
	cfg := &skiff.Config{
		Host:        config.Host,
		BearerToken: config.BearerToken, BearerTokenFile: config.BearerTokenFile,
		Username: config.Username, Password: config.Password,
		Impersonate: skiff.ImpersonationConfig(config.Impersonate),
		TLSClientConfig: skiff.TLSClientConfig{
			Insecure: config.Insecure, ServerName: config.ServerName, NextProtos: config.NextProtos,
			CAFile: config.CAFile, CertFile: config.CertFile, KeyFile: config.KeyFile,
			CAData: config.CAData, CertData: config.CertData, KeyData: config.KeyData,
		},
		ContentConfig: skiff.ContentConfig{ContentType: config.ContentType},
		UserAgent:     config.UserAgent, DisableCompression: config.DisableCompression, Timeout: config.Timeout,
		Proxy: config.Proxy, Dial: config.Dial, Transport: config.Transport, WrapTransport: config.WrapTransport,
		WarningHandler: adapt.WarningHandler(config),
	}
	if config.Transport != nil { // client-go ignores these beside it, and Skiff refuses them
		cfg.Proxy, cfg.Dial, cfg.ServerName = nil, nil, ""
	}
	if lacksScheme(config.Host) {
		server, _, err := rest.DefaultServerUrlFor(config)
		if err != nil {
			return nil, err
		}
		cfg.Host = server.String()
	}
	if host, user := cutUser(cfg.Host); user != nil { // client-go prefers it to any other credential
		cfg.Host, cfg.Username, cfg.BearerToken, cfg.BearerTokenFile = host, user.Username(), "", ""
		cfg.Password, _ = user.Password()
	}
	if err := pluginsFrom(config, cfg); err != nil {
		return nil, err
	}
	adapt.RateLimit(config, cfg)
	return cfg, nil
}

// lacksScheme reports whether each library would choose a scheme by its own rule.
func lacksScheme(host string) bool { return host != "" && !strings.Contains(host, "://") }

// cutUser takes the user and password, if there are any, out of a config's Host.
func cutUser(host string) (string, *url.Userinfo) {
	var prefix string
	if lacksScheme(host) {
		prefix = "//"
	}
	server, err := url.Parse(prefix + host)
	if err != nil || server.User == nil {
		return host, nil
	}
	user := server.User
	server.User = nil
	return strings.TrimPrefix(server.String(), prefix), user
}

// ToConfig returns client-go's config for the same server, identity and route.
// Slices and maps are shared between the two. It has no rate limit unless cfg does.
// client-go has no place for Namespace, so pass that on yourself.
func ToConfig(cfg *skiff.Config) (*rest.Config, error) {
	config, err := toConfig(cfg)
	if err != nil {
		return nil, fmt.Errorf("convert the config to client-go: %w", err)
	}
	return config, nil
}

func toConfig(cfg *skiff.Config) (*rest.Config, error) {
	if cfg == nil {
		return nil, errNoConfig
	}
	host, user := cutUser(strings.TrimSpace(cfg.Host))
	config := &rest.Config{
		Host:        host,
		BearerToken: cfg.BearerToken, BearerTokenFile: cfg.BearerTokenFile,
		Username: cfg.Username, Password: cfg.Password,
		Impersonate: rest.ImpersonationConfig(cfg.Impersonate),
		TLSClientConfig: rest.TLSClientConfig{
			Insecure: cfg.Insecure, ServerName: cfg.ServerName, NextProtos: cfg.NextProtos,
			CAFile: cfg.CAFile, CertFile: cfg.CertFile, KeyFile: cfg.KeyFile,
			CAData: cfg.CAData, CertData: cfg.CertData, KeyData: cfg.KeyData,
		},
		ContentConfig: rest.ContentConfig{ContentType: cfg.ContentType},
		UserAgent:     cfg.UserAgent, DisableCompression: cfg.DisableCompression, Timeout: cfg.Timeout,
		Proxy: cfg.Proxy, Dial: cfg.Dial, Transport: cfg.Transport, WrapTransport: cfg.WrapTransport,
		QPS: -1,
	}
	if user != nil && !hasHeaderCredential(cfg) && cfg.ExecProvider == nil && cfg.AuthProvider == nil { // Skiff prefers any of those
		config.Username = user.Username()
		config.Password, _ = user.Password()
	}
	if cfg.QPS > 0 {
		config.QPS, config.Burst = cfg.QPS, cmp.Or(cfg.Burst, rest.DefaultBurst)
	}
	if client := cfg.HTTPClient; client != nil {
		config.Transport, config.Timeout = transportOf(*client), cmp.Or(cfg.Timeout, client.Timeout)
	}
	config.Timeout = max(config.Timeout, 0)
	if cfg.WarningHandler != nil {
		config.WarningHandlerWithContext = warningHandler(cfg.WarningHandler)
	}
	if config.Host == "" || lacksScheme(config.Host) { // client-go would take none to mean localhost
		server, err := serverOf(cfg)
		if err != nil {
			return nil, err
		}
		config.Host = server
	}
	return config, pluginsTo(cfg, config)
}

// transportOf sends through a whole client, with its cookies, and leaves time
// limits and redirects to the caller.
func transportOf(client http.Client) http.RoundTripper {
	client.Timeout = 0
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return adapt.RoundTripper(func(req *http.Request) (*http.Response, error) { return client.Do(req.Clone(req.Context())) })
}

// serverOf returns the URL that Skiff makes of a Host without a scheme.
func serverOf(cfg *skiff.Config) (string, error) {
	client, err := skiff.NewClient(cfg)
	if err != nil {
		return "", err
	}
	defer client.Close()
	return strings.TrimSuffix(client.URL("", nil).String(), "/"), nil
}

type warningHandler func(context.Context, string)

func (h warningHandler) HandleWarningHeaderWithContext(ctx context.Context, code int, _, text string) {
	if code == adapt.WarningCode && text != "" {
		h(ctx, text)
	}
}

package rest

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/kubeskiff/skiff/rest/internal/credential"
	"github.com/kubeskiff/skiff/rest/internal/kubeconfig"
)

func (c *Config) hasHeaderCredential() bool {
	return c.BearerToken != "" || c.BearerTokenFile != "" || c.Username != "" || c.Password != "" || c.ExecProvider != nil || c.AuthProvider != nil
}

// credentials copies what it needs, so that the caller may change c afterwards.
func (c *Config) credentials(server *url.URL, logger *slog.Logger) credential.Settings {
	settings := credential.Settings{
		Token: c.BearerToken, TokenFile: c.BearerTokenFile,
		Username: c.Username, Password: c.Password,
		CA:     credential.Material{Data: slices.Clone(c.CAData), File: c.CAFile},
		Cert:   credential.Material{Data: slices.Clone(c.CertData), File: c.CertFile},
		Key:    credential.Material{Data: slices.Clone(c.KeyData), File: c.KeyFile},
		OIDC:   c.oidc(logger),
		Logger: logger,
	}
	e := c.ExecProvider
	if e == nil {
		return settings
	}
	plugin := &credential.Plugin{
		Command: e.Command, Args: slices.Clone(e.Args), APIVersion: e.APIVersion,
		InstallHint: e.InstallHint, InteractiveMode: e.InteractiveMode, CA: settings.CA,
		StdinUnavailable: e.StdinUnavailable, StdinUnavailableMessage: e.StdinUnavailableMessage,
	}
	for _, variable := range e.Env {
		plugin.Env = append(plugin.Env, variable.Name+"="+variable.Value)
	}
	if e.ProvideClusterInfo {
		plugin.Cluster = &credential.Cluster{
			Server: c.Host, TLSServerName: c.ServerName, Insecure: c.Insecure,
			DisableCompression: c.DisableCompression, Config: slices.Clone(e.Config),
		}
		if c.Proxy != nil {
			// A failure here comes up again at the first request.
			if proxy, _ := c.Proxy(&http.Request{URL: server}); proxy != nil {
				plugin.Cluster.ProxyURL = proxy.String()
			}
		}
	}
	settings.Plugin = plugin
	return settings
}

func (c *Config) oidc(logger *slog.Logger) *credential.OIDC {
	if c.AuthProvider == nil {
		return nil
	}
	oidc := &credential.OIDC{Settings: maps.Clone(c.AuthProvider.Config), Logger: logger}
	if c.AuthConfigPersister != nil {
		oidc.Persist = c.AuthConfigPersister.Persist
	}
	if entry, ok := c.AuthConfigPersister.(kubeconfig.ProviderEntry); ok {
		oidc.Load = entry.Load
	}
	return oidc
}

func (c *AuthProviderConfig) check() error {
	if c != nil && c.Name != "oidc" {
		return fmt.Errorf("auth-provider %q is not supported; use an exec plugin such as gke-gcloud-auth-plugin or kubelogin", c.Name)
	}
	return nil
}

// header returns the headers that are the same on every request.
func (c *Config) header() (http.Header, error) {
	header := http.Header{"User-Agent": {cmp.Or(c.UserAgent, defaultUserAgent())}}
	as := c.Impersonate
	if as.UserName != "" {
		header.Set("Impersonate-User", as.UserName)
	} else if as.UID != "" || len(as.Groups) > 0 || len(as.Extra) > 0 {
		return nil, errors.New("impersonating a UID, groups or extra fields needs a user name too")
	}
	if as.UID != "" {
		header.Set("Impersonate-Uid", as.UID)
	}
	for _, group := range as.Groups {
		header.Add("Impersonate-Group", group)
	}
	for key, values := range as.Extra {
		// The server percent-decodes the name, in which a plus stays a plus.
		name := "Impersonate-Extra-" + strings.ReplaceAll(url.QueryEscape(key), "+", "%20")
		for _, value := range values {
			header.Add(name, value)
		}
	}
	for name, values := range header {
		if !httpguts.ValidHeaderFieldValue(strings.Join(values, "")) {
			return nil, fmt.Errorf("the value for %s has a line break or control character in it", name)
		}
	}
	return header, nil
}

// defaultUserAgent starts with the program's name, as client-go's does, so a
// program keeps its field manager when it changes libraries.
func defaultUserAgent() string {
	program := "unknown"
	if len(os.Args) > 0 {
		program = filepath.Base(os.Args[0])
	}
	return fmt.Sprintf("%s/skiff (%s/%s)", program, runtime.GOOS, runtime.GOARCH)
}

package kubeconfig

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime"
	clientgo "k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeskiff/skiff/rest"
)

// outcome is what a loader resolves to, once a client has been made from it.
type outcome struct {
	Server, Proxy, Namespace             string
	DisableCompression                   bool
	Token, TokenFile, Username, Password string
	TLS                                  tlsSettings
	Impersonate                          rest.ImpersonationConfig
	Plugin                               *plugin
}

// These have the fields of Skiff's types, but print them in a diff.
type (
	tlsSettings rest.TLSClientConfig
	plugin      rest.ExecConfig
)

func proxyOf(choose func(*http.Request) (*url.URL, error)) string {
	if choose == nil {
		return ""
	}
	proxy, _ := choose(nil)
	return proxy.String()
}

func withSkiff(options rest.LoadOptions) (*outcome, error) {
	c, err := rest.LoadConfig(options)
	if err != nil {
		return nil, err
	}
	client, err := rest.NewClient(c)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	o := &outcome{
		Server: client.URL("/api", nil).String(), Proxy: proxyOf(c.Proxy), Namespace: c.Namespace, DisableCompression: c.DisableCompression,
		Token: c.BearerToken, TokenFile: c.BearerTokenFile, Username: c.Username, Password: c.Password,
		TLS: tlsSettings(c.TLSClientConfig), Impersonate: c.Impersonate, Plugin: (*plugin)(c.ExecProvider),
	}
	// client-go's loader fills in these two, which Skiff leaves to the client.
	if o.Token == "" && o.TokenFile != "" {
		token, err := os.ReadFile(o.TokenFile)
		if err != nil {
			return nil, err
		}
		o.Token = string(token)
	}
	if o.Plugin != nil && o.Plugin.InteractiveMode == "" {
		o.Plugin.InteractiveMode = "IfAvailable"
	}
	return o, nil
}

func withClientGo(options rest.LoadOptions) (*outcome, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath, rules.MigrationRules = options.Path, nil
	overrides := &clientcmd.ConfigOverrides{CurrentContext: options.Context}
	overrides.Context.Namespace = options.Namespace
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	c, err := loader.ClientConfig()
	if err != nil {
		return nil, err
	}
	namespace, _, err := loader.Namespace()
	if err != nil {
		return nil, err
	}
	server, _, err := clientgo.DefaultServerUrlFor(c)
	if err != nil {
		return nil, err
	}
	// Making a client loads the files into the config that it is given.
	if _, err := clientgo.HTTPClientFor(clientgo.CopyConfig(c)); err != nil {
		return nil, err
	}
	o := &outcome{
		Server: server.JoinPath("api").String(), Proxy: proxyOf(c.Proxy), Namespace: namespace, DisableCompression: c.DisableCompression,
		Token: c.BearerToken, TokenFile: c.BearerTokenFile, Username: c.Username, Password: c.Password,
		TLS: tlsSettings{
			Insecure: c.Insecure, ServerName: c.ServerName, CAFile: c.CAFile, CAData: c.CAData,
			CertFile: c.CertFile, KeyFile: c.KeyFile, CertData: c.CertData, KeyData: c.KeyData,
		},
		Impersonate: rest.ImpersonationConfig(c.Impersonate),
	}
	if e := c.ExecProvider; e != nil {
		o.Plugin = &plugin{
			Command: e.Command, Args: e.Args, APIVersion: e.APIVersion, InstallHint: e.InstallHint,
			InteractiveMode: string(e.InteractiveMode), ProvideClusterInfo: e.ProvideClusterInfo,
		}
		for _, variable := range e.Env {
			o.Plugin.Env = append(o.Plugin.Env, rest.ExecEnvVar(variable))
		}
		if extension, ok := e.Config.(*runtime.Unknown); ok {
			o.Plugin.Config = json.RawMessage(bytes.TrimSpace(extension.Raw))
		}
	}
	return o, nil
}

// setup is a list of kubeconfigs for KUBECONFIG, each in a folder of its own
// beside ca.crt, user.crt, user.key and token. The folders are named 0, 1 and
// so on, in the working directory. The text absent stands for a missing file.
type setup struct {
	files   []string
	options rest.LoadOptions
}

const absent = "absent"

func (s setup) install(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	var list []string
	for i, text := range s.files {
		dir := string(rune('0' + i))
		require.NoError(t, os.Mkdir(dir, 0o700))
		list = append(list, filepath.Join(dir, "config"))
		if text == absent {
			continue
		}
		for name, content := range map[string]string{
			"config": strings.ReplaceAll(text, "$ROOT", filepath.ToSlash(root)),
			"ca.crt": cert, "user.crt": cert, "user.key": key, "token": "token-" + dir,
		} {
			require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		}
	}
	t.Setenv("KUBECONFIG", strings.Join(list, string(os.PathListSeparator)))
}

func TestBothResolveAlike(t *testing.T) {
	for name, s := range accepted {
		t.Run(name, func(t *testing.T) {
			s.install(t)
			want, err := withClientGo(s.options)
			require.NoError(t, err, "client-go")
			got, err := withSkiff(s.options)
			require.NoError(t, err, "Skiff")
			require.Empty(t, cmp.Diff(want, got, cmpopts.EquateEmpty()))
		})
	}
}

func TestBothRefuse(t *testing.T) {
	for name, s := range refused {
		t.Run(name, func(t *testing.T) {
			s.install(t)
			_, err := withClientGo(s.options)
			require.Error(t, err, "client-go")
			_, err = withSkiff(s.options)
			require.Error(t, err, "Skiff")
		})
	}
}

func TestDeliberateDifferences(t *testing.T) {
	for name, s := range acceptedBySkiffAlone {
		t.Run(name, func(t *testing.T) {
			s.install(t)
			_, err := withClientGo(s.options)
			require.Error(t, err, "client-go")
			_, err = withSkiff(s.options)
			require.NoError(t, err, "Skiff")
		})
	}
}

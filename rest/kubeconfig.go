package rest

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/kubeskiff/skiff/rest/internal/kubeconfig"
)

// Kubeconfig is the content of one or more kubeconfig files, for programs that
// list contexts or use several. Most need only [LoadConfig].
type Kubeconfig struct{ merged *kubeconfig.Config }

// LoadKubeconfig reads the file at path. With an empty path it merges the
// files that KUBECONFIG lists, or else reads ~/.kube/config; those may be missing.
func LoadKubeconfig(path string) (*Kubeconfig, error) {
	if path != "" {
		return newKubeconfig(kubeconfig.Load(path))
	}
	return newKubeconfig(kubeconfig.Merge(kubeconfig.DefaultFiles()))
}

// ParseKubeconfig reads a kubeconfig from memory. Relative paths in it start
// at the working directory. A kubeconfig can name any file to read and any
// program to run, so trust its author as you would a script's.
func ParseKubeconfig(data []byte) (*Kubeconfig, error) {
	parsed, err := kubeconfig.Parse(data)
	if err != nil {
		err = fmt.Errorf("parse kubeconfig: %w", err)
	}
	return newKubeconfig(parsed, err)
}

func newKubeconfig(merged *kubeconfig.Config, err error) (*Kubeconfig, error) {
	if err != nil {
		return nil, err
	}
	for _, warning := range merged.Warnings {
		slog.Warn("kubeconfig repeats a key", "where", warning)
	}
	return &Kubeconfig{merged}, nil
}

// Context describes one context of a kubeconfig. It holds no credential.
type Context struct {
	Name    string
	Current bool
	// Cluster and User name the entries that the context refers to.
	Cluster, User string
	// Namespace is empty if the context sets none.
	Namespace string
	// Server is the cluster's address.
	Server string
	// File, ClusterFile and UserFile are where the three entries come from.
	File, ClusterFile, UserFile string
}

// Contexts returns the contexts, sorted by name.
func (k *Kubeconfig) Contexts() []Context {
	var contexts []Context
	for _, name := range k.contextNames() {
		c := k.merged.Contexts[name]
		cluster := k.merged.Clusters[c.Cluster]
		contexts = append(contexts, Context{
			Name: name, Current: name == k.merged.CurrentContext,
			Cluster: c.Cluster, User: c.User, Namespace: c.Namespace, Server: redactURL(cluster.Server),
			File: c.Origin, ClusterFile: cluster.Origin, UserFile: k.merged.Users[c.User].Origin,
		})
	}
	return contexts
}

func (k *Kubeconfig) contextNames() []string { return slices.Sorted(maps.Keys(k.merged.Contexts)) }

// Config returns the settings of the named context, or of the current one if
// the name is empty. The result is the caller's own to change.
func (k *Kubeconfig) Config(context string) (*Config, error) {
	config, err := k.resolve(context)
	if err != nil {
		return nil, err
	}
	config.Namespace = cmp.Or(config.Namespace, "default")
	return config, nil
}

func (k *Kubeconfig) resolve(name string) (*Config, error) {
	name = cmp.Or(name, k.merged.CurrentContext)
	context, ok := k.merged.Contexts[name]
	switch {
	case !ok && name == "":
		return nil, fmt.Errorf("%w: %s has no current-context; its contexts are %q", ErrNoConfig, inFiles(k.merged.Files...), k.contextNames())
	case !ok:
		return nil, fmt.Errorf("%s has no context %q; its contexts are %q", inFiles(k.merged.Files...), name, k.contextNames())
	}
	cluster, ok := k.merged.Clusters[context.Cluster]
	if !ok {
		return nil, fmt.Errorf("%s: context %q names cluster %q, which is not defined", inFiles(context.Origin), name, context.Cluster)
	}
	user, ok := k.merged.Users[context.User]
	if !ok && context.User != "" {
		slog.Warn("kubeconfig context names a user that is not defined; connecting without credentials", "context", name, "user", context.User)
	}

	config := &Config{Namespace: context.Namespace}
	if err := config.setCluster(cluster); err != nil {
		return nil, fmt.Errorf("%s: cluster %q: %w", inFiles(cluster.Origin), context.Cluster, err)
	}
	if err := config.setUser(context.User, user, cluster); err != nil {
		return nil, fmt.Errorf("%s: user %q: %w", inFiles(user.Origin), context.User, err)
	}
	return config, nil
}

func inFiles(files ...string) string {
	return strings.TrimSpace("kubeconfig " + strings.Join(files, ", "))
}

// usesTLS decides whether a cluster gets TLS settings and credentials.
// Like kubectl, a kubeconfig never sends the latter in the clear.
func usesTLS(cluster kubeconfig.Cluster) bool {
	return strings.HasPrefix(strings.ToLower(cluster.Server), "https://")
}

func (c *Config) setCluster(cluster kubeconfig.Cluster) error {
	switch {
	case cluster.Server == "":
		return errors.New("server is not set")
	case cluster.CAFile != "" && len(cluster.CAData) > 0:
		return bothSet("certificate-authority")
	}
	c.Host, c.DisableCompression = cluster.Server, cluster.DisableCompression
	if cluster.ProxyURL != "" {
		proxy, err := url.Parse(cluster.ProxyURL)
		if err != nil || proxy.Host == "" || !slices.Contains([]string{"http", "https", "socks5", "socks5h"}, proxy.Scheme) {
			return fmt.Errorf("proxy-url %q is not a valid http, https or socks5 URL", redactURL(cluster.ProxyURL))
		}
		c.Proxy = http.ProxyURL(proxy)
	}
	if usesTLS(cluster) {
		c.Insecure, c.ServerName = cluster.Insecure, cluster.TLSServerName
		c.CAFile, c.CAData = cluster.CAFile, slices.Clone(cluster.CAData)
	}
	return nil
}

func (c *Config) setUser(name string, user kubeconfig.User, cluster kubeconfig.Cluster) error {
	switch {
	case user.CertFile != "" && len(user.CertData) > 0:
		return bothSet("client-certificate")
	case user.KeyFile != "" && len(user.KeyData) > 0:
		return bothSet("client-key")
	case user.Exec != nil && user.AuthProvider != nil:
		return errors.New("both exec and auth-provider are set; keep one")
	}
	c.Impersonate = ImpersonationConfig{UserName: user.As, UID: user.AsUID, Groups: slices.Clone(user.AsGroups), Extra: http.Header(user.AsExtra).Clone()}
	if !usesTLS(cluster) {
		return nil
	}
	c.BearerToken, c.BearerTokenFile = user.Token, user.TokenFile
	c.Username, c.Password = user.Username, user.Password
	if user.CertFile != "" || len(user.CertData) > 0 {
		c.CertFile, c.CertData = user.CertFile, slices.Clone(user.CertData)
		c.KeyFile, c.KeyData = user.KeyFile, slices.Clone(user.KeyData)
	}
	if e := user.Exec; e != nil {
		c.ExecProvider = &ExecConfig{
			Command: e.Command, Args: slices.Clone(e.Args), APIVersion: e.APIVersion, InstallHint: e.InstallHint,
			InteractiveMode: e.InteractiveMode, ProvideClusterInfo: e.ProvideClusterInfo, Config: slices.Clone(cluster.PluginConfig()),
		}
		for _, variable := range e.Env {
			c.ExecProvider.Env = append(c.ExecProvider.Env, ExecEnvVar(variable))
		}
	}
	if provider := user.AuthProvider; provider != nil {
		c.AuthProvider = &AuthProviderConfig{Name: provider.Name, Config: maps.Clone(provider.Config)}
		if user.Origin != "" {
			c.AuthConfigPersister = kubeconfig.ProviderEntry{File: user.Origin, User: name}
		}
	}
	return c.AuthProvider.check()
}

func bothSet(field string) error {
	return fmt.Errorf("both %s and %[1]s-data are set; keep one", field)
}

package clientgo

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"

	"k8s.io/apimachinery/pkg/runtime"
	execplugin "k8s.io/client-go/plugin/pkg/client/auth/exec"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc" // so that the provider of a converted config is registered
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/transport"

	skiff "github.com/kubeskiff/skiff/rest"
)

// pluginsFrom gives cfg the credential plugin or auth provider of config.
func pluginsFrom(config *rest.Config, cfg *skiff.Config) (err error) {
	switch provider := config.AuthProvider; {
	case provider != nil && config.ExecProvider != nil:
		return errors.New("both ExecProvider and AuthProvider are set; keep one")
	case config.ExecProvider != nil:
		cfg.ExecProvider, err = execFrom(config.ExecProvider)
		if err != nil && (hasHeaderCredential(cfg) || hasCertificate(cfg)) {
			return nil // neither library would run it
		}
		return err
	case provider == nil:
	case provider.Name == "oidc":
		cfg.AuthProvider, cfg.AuthConfigPersister = (*skiff.AuthProviderConfig)(provider), config.AuthConfigPersister
	default: // only the program that registered it knows how it works
		registered, err := rest.GetAuthProvider(config.Host, provider, config.AuthConfigPersister)
		if err != nil {
			return err
		}
		cfg.WrapTransport = transport.Wrappers(cfg.WrapTransport, registered.WrapTransport)
	}
	return nil
}

func hasHeaderCredential(cfg *skiff.Config) bool {
	return cfg.BearerToken != "" || cfg.BearerTokenFile != "" || cfg.Username != ""
}

func hasCertificate(cfg *skiff.Config) bool { return cfg.CertFile != "" || len(cfg.CertData) > 0 }

func execFrom(plugin *api.ExecConfig) (_ *skiff.ExecConfig, err error) {
	converted := &skiff.ExecConfig{
		Args: plugin.Args, APIVersion: plugin.APIVersion, InstallHint: plugin.InstallHint,
		InteractiveMode: string(plugin.InteractiveMode), ProvideClusterInfo: plugin.ProvideClusterInfo,
		StdinUnavailable: plugin.StdinUnavailable, StdinUnavailableMessage: plugin.StdinUnavailableMessage,
	}
	for _, variable := range plugin.Env {
		converted.Env = append(converted.Env, skiff.ExecEnvVar(variable))
	}
	converted.Command, err = allowedCommand(plugin)
	if err == nil && plugin.Config != nil {
		converted.Config, err = json.Marshal(plugin.Config)
	}
	if err != nil {
		return nil, fmt.Errorf("credential plugin %q: %w", plugin.Command, err)
	}
	return converted, nil
}

// allowedCommand applies a plugin's policy now, since Skiff's config has none. A
// command that is allowed by its path is pinned to that path.
func allowedCommand(plugin *api.ExecConfig) (string, error) {
	policy := plugin.PluginPolicy
	if err := execplugin.ValidatePluginPolicy(policy); err != nil {
		return "", err
	}
	if policy.PolicyType == "" || policy.PolicyType == api.PluginPolicyAllowAll {
		return plugin.Command, nil
	}
	command := filepath.Clean(plugin.Command)
	path, missing := exec.LookPath(command)
	for _, entry := range policy.Allowlist {
		if entry.Command == command {
			return command, nil
		}
		if allowed, err := exec.LookPath(entry.Command); missing == nil && err == nil && allowed == path {
			return path, nil
		}
	}
	return "", fmt.Errorf("the plugin policy %s does not allow it", policy.PolicyType)
}

// pluginsTo gives config the credential plugin or auth provider that cfg would use.
func pluginsTo(cfg *skiff.Config, config *rest.Config) (err error) {
	config.AuthProvider, config.AuthConfigPersister = (*api.AuthProviderConfig)(cfg.AuthProvider), cfg.AuthConfigPersister
	if config.AuthProvider != nil && config.AuthConfigPersister == nil { // client-go's provider needs one
		config.AuthConfigPersister = discard{}
	}
	plugin := cfg.ExecProvider
	if plugin == nil {
		return nil
	}
	config.ExecProvider = &api.ExecConfig{
		Command: plugin.Command, Args: plugin.Args, APIVersion: plugin.APIVersion, InstallHint: plugin.InstallHint,
		InteractiveMode:    cmp.Or(api.ExecInteractiveMode(plugin.InteractiveMode), api.IfAvailableExecInteractiveMode),
		ProvideClusterInfo: plugin.ProvideClusterInfo,
		StdinUnavailable:   plugin.StdinUnavailable, StdinUnavailableMessage: plugin.StdinUnavailableMessage,
	}
	for _, variable := range plugin.Env {
		config.ExecProvider.Env = append(config.ExecProvider.Env, api.ExecEnvVar(variable))
	}
	if len(plugin.Config) > 0 {
		config.ExecProvider.Config = &runtime.Unknown{Raw: plugin.Config, ContentType: runtime.ContentTypeJSON}
	}
	// client-go cleans the command, which would turn ./login into a name to look up on PATH.
	if folder, _ := filepath.Split(plugin.Command); folder != "" && filepath.Dir(plugin.Command) == "." {
		config.ExecProvider.Command, err = filepath.Abs(plugin.Command)
	}
	return err
}

// discard is a persister for refreshed tokens that have no file.
type discard struct{}

func (discard) Persist(map[string]string) error { return nil }

package rest

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestLoadingOrder(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		return path
	}
	naming := func(server string) string {
		return `{current-context: a, clusters: [{name: c, cluster: {server: "` + server + `"}}],
  contexts: [{name: a, context: {cluster: c}}, {name: b, context: {cluster: c, namespace: of-context}}]}`
	}
	pod := serviceAccount(dir)
	expect := func(options LoadOptions, host, namespace string) *Config {
		t.Helper()
		config, err := pod.load(options)
		require.NoError(t, err)
		require.Equal(t, []string{host, namespace}, []string{config.Host, config.Namespace})
		return config
	}
	refuse := func(options LoadOptions, message string) error {
		t.Helper()
		_, err := pod.load(options)
		require.ErrorContains(t, err, message)
		return err
	}
	for name, value := range map[string]string{"HOME": dir, "USERPROFILE": dir, "KUBECONFIG": "", "KUBERNETES_SERVICE_HOST": "", "POD_NAMESPACE": ""} {
		t.Setenv(name, value)
	}
	require.ErrorIs(t, refuse(LoadOptions{}, "found no kubeconfig"), ErrNoConfig)

	t.Setenv("KUBERNETES_SERVICE_HOST", "fd00::1")
	t.Setenv("KUBERNETES_SERVICE_PORT", "443")
	require.ErrorIs(t, refuse(LoadOptions{}, "no service account token"), os.ErrNotExist)
	token, ca := write("token", "token"), write("ca.crt", "")
	write("namespace", "of-pod\n")
	config := expect(LoadOptions{}, "https://[fd00::1]:443", "of-pod")
	require.Equal(t, []string{token, ca}, []string{config.BearerTokenFile, config.CAFile})

	// What the caller names is never replaced by the pod's cluster.
	require.ErrorIs(t, refuse(LoadOptions{Path: write("empty", "")}, "no current-context"), ErrNoConfig)
	require.ErrorIs(t, refuse(LoadOptions{Path: filepath.Join(dir, "absent")}, "absent"), os.ErrNotExist)
	require.NotErrorIs(t, refuse(LoadOptions{Context: "b"}, `no context "b"`), ErrNoConfig)

	write(".kube/config", naming("https://home.test"))
	expect(LoadOptions{}, "https://home.test", "of-pod")
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	expect(LoadOptions{}, "https://home.test", "default")
	t.Setenv("KUBECONFIG", write("listed", naming("https://listed.test")))
	expect(LoadOptions{Context: "b"}, "https://listed.test", "of-context")

	var options LoadOptions
	flags := flag.NewFlagSet("test", flag.ContinueOnError)
	options.AddFlags(flags)
	require.NoError(t, flags.Parse([]string{"--kubeconfig", write("named", naming("https://named.test")), "--context=b", "--namespace=of-flag"}))
	require.Equal(t, "b", options.Context)
	expect(options, "https://named.test", "of-flag")
}

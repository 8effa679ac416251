package rest_test

import (
	"encoding/json"
	"log/slog"
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/rest"
)

func kubeconfigOf(cluster, user string) string {
	return "current-context: x\ncontexts: [{name: x, context: {cluster: c, user: u}}]\n" +
		"clusters: [{name: c, cluster: {" + cluster + "}}]\nusers: [{name: u, user: {" + user + "}}]\n"
}

func resolve(text string) (*rest.Config, error) {
	kubeconfig, err := rest.ParseKubeconfig([]byte(text))
	if err != nil {
		return nil, err
	}
	return kubeconfig.Config("")
}

var everyField = kubeconfigOf(
	`server: "https://cluster.test", tls-server-name: name, certificate-authority-data: Y2E=, disable-compression: true,
  extensions: [{name: other}, {name: client.authentication.k8s.io/exec, extension: {audience: a}}]`,
	`token: t, tokenFile: file, client-certificate: crt, client-key-data: a2V5, username: me, password: pw,
  as: visitor, as-uid: "1", as-groups: [g], as-user-extra: {k: [v]},
  exec: {command: login, args: [a], env: [{name: K, value: v}], apiVersion: v, installHint: h, interactiveMode: Never, provideClusterInfo: true}`)

func TestEveryFieldReachesTheConfig(t *testing.T) {
	got, err := resolve(everyField)
	require.NoError(t, err)
	require.Empty(t, cmp.Diff(&rest.Config{
		Host: "https://cluster.test", Namespace: "default", DisableCompression: true,
		BearerToken: "t", BearerTokenFile: "file", Username: "me", Password: "pw",
		TLSClientConfig: rest.TLSClientConfig{ServerName: "name", CAData: []byte("ca"), CertFile: "crt", KeyData: []byte("key")},
		Impersonate:     rest.ImpersonationConfig{UserName: "visitor", UID: "1", Groups: []string{"g"}, Extra: map[string][]string{"k": {"v"}}},
		ExecProvider: &rest.ExecConfig{
			Command: "login", Args: []string{"a"}, Env: []rest.ExecEnvVar{{Name: "K", Value: "v"}}, APIVersion: "v",
			InstallHint: "h", InteractiveMode: "Never", ProvideClusterInfo: true, Config: json.RawMessage(`{"audience":"a"}`),
		},
	}, got))
}

func TestAKubeconfigSendsNoCredentialInTheClear(t *testing.T) {
	got, err := resolve(kubeconfigOf(`server: "http://cluster.test"`, "token: "+secret))
	require.NoError(t, err)
	require.Equal(t, &rest.Config{Host: "http://cluster.test", Namespace: "default"}, got)
}

func TestUnusableEntriesAreNamed(t *testing.T) {
	const server = `server: "https://cluster.test", `
	for want, text := range map[string]string{
		`has no context "y"; its contexts are ["x"]`: "{current-context: 'y', contexts: [{name: x}]}",
		`names cluster "c", which is not defined`:    "{current-context: x, contexts: [{name: x, context: {cluster: c}}]}",
		`cluster "c": server is not set`:             kubeconfigOf("", ""),
		`proxy-url "ftp://proxy.test" is not`:        kubeconfigOf(server+`proxy-url: "ftp://me:`+secret+`@proxy.test"`, ""),
		`and certificate-authority-data are set`:     kubeconfigOf(server+"certificate-authority: a, certificate-authority-data: Y2E=", ""),
		`user "u": both client-key and`:              kubeconfigOf(server, "client-key: a, client-key-data: Y2E="),
		`auth-provider "gcp" is not supported`:       kubeconfigOf(server, "auth-provider: {name: gcp, config: {access-token: "+secret+"}}"),
	} {
		_, err := resolve(text)
		require.ErrorContains(t, err, want)
		requireNoSecret(t, err.Error())
	}
}

func logDefaultTo(t testing.TB, logger *slog.Logger) {
	previous := slog.Default()
	slog.SetDefault(logger)
	t.Cleanup(func() { slog.SetDefault(previous) })
}

func TestWhatKubectlLetsPassIsLogged(t *testing.T) {
	var log logBuffer
	logDefaultTo(t, log.logger())
	_, err := resolve(kubeconfigOf("server: a", "token: "+secret) + "users: []")
	require.NoError(t, err)
	require.Contains(t, log.String(), `key \"users\" already set`)
	require.Contains(t, log.String(), "names a user that is not defined")
	requireNoSecret(t, log.String())
}

func TestContextsShowWhereEachEntryComesFrom(t *testing.T) {
	dir := t.TempDir()
	first := writeFile(t, dir, "first", "{users: [{name: u}], contexts: [{name: z, context: {cluster: c, namespace: web}}]}")
	second := writeFile(t, dir, "second", kubeconfigOf(`server: "https://cluster.test"`, ""))
	t.Setenv("KUBECONFIG", first+string(os.PathListSeparator)+second)
	kubeconfig, err := rest.LoadKubeconfig("")
	require.NoError(t, err)
	require.Equal(t, []rest.Context{
		{Name: "x", Current: true, Cluster: "c", User: "u", Server: "https://cluster.test", File: second, ClusterFile: second, UserFile: first},
		{Name: "z", Cluster: "c", Namespace: "web", Server: "https://cluster.test", File: first, ClusterFile: second},
	}, kubeconfig.Contexts())
}

// It makes no client, which would open the files that the input names.
func FuzzKubeconfig(f *testing.F) {
	logDefaultTo(f, slog.New(slog.DiscardHandler))
	f.Add(everyField)
	f.Add(kubeconfigOf(`server: "https://a", proxy-url: "socks5://b"`, "auth-provider: {name: oidc, config: {id-token: t}}"))
	f.Add("\xff\xfea\x00:\x00 \x00b\x00")
	f.Add("a: &a {name: b}\nusers: [*a, {<<: *a, name: c}, null]")
	f.Fuzz(func(t *testing.T, text string) {
		kubeconfig, err := rest.ParseKubeconfig([]byte(text))
		if err != nil {
			return
		}
		for _, context := range kubeconfig.Contexts() {
			if config, err := kubeconfig.Config(context.Name); err == nil {
				require.NotEmpty(t, config.Host)
				require.NotEmpty(t, config.Namespace)
				require.NotEmpty(t, config.String())
			}
		}
	})
}

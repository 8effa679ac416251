package clientgo_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kuberuntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/client-go/util/flowcontrol"

	authenticationclient "github.com/kubeskiff/skiff/clientset/typed/authentication/v1"
	"github.com/kubeskiff/skiff/contrib/clientgo"
	"github.com/kubeskiff/skiff/contrib/clientgo/internal/adapt"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	skiff "github.com/kubeskiff/skiff/rest"
)

func fromConfig(t *testing.T, config *rest.Config) *skiff.Config {
	cfg, err := clientgo.FromConfig(config)
	require.NoError(t, err)
	return cfg
}

// fullConfig sets all the plain data that the two libraries have in common.
func fullConfig() *rest.Config {
	return &rest.Config{
		Host: "https://server.invalid/prefix", Username: "user", Password: "password", BearerToken: "token", BearerTokenFile: "token-file",
		Impersonate: rest.ImpersonationConfig{UserName: "other", UID: "uid", Groups: []string{"group"}, Extra: map[string][]string{"scope": {"read"}}},
		TLSClientConfig: rest.TLSClientConfig{
			Insecure: true, ServerName: "name", CertFile: "cert-file", KeyFile: "key-file", CAFile: "ca-file",
			CertData: []byte("cert"), KeyData: []byte("key"), CAData: []byte("ca"), NextProtos: []string{"http/1.1"},
		},
		ContentConfig: rest.ContentConfig{ContentType: skiff.ContentTypeJSON},
		ExecProvider: &api.ExecConfig{
			Command: "login", Args: []string{"--quiet"}, Env: []api.ExecEnvVar{{Name: "A", Value: "b"}}, APIVersion: "client.authentication.k8s.io/v1",
			InstallHint: "install it", ProvideClusterInfo: true, InteractiveMode: api.NeverExecInteractiveMode,
			Config:           &kuberuntime.Unknown{Raw: []byte(`{"audience":"x"}`), ContentType: kuberuntime.ContentTypeJSON},
			StdinUnavailable: true, StdinUnavailableMessage: "in use",
		},
		UserAgent: "agent", DisableCompression: true, QPS: 3, Burst: 7, Timeout: time.Minute,
	}
}

func TestAConfigSurvivesTheRoundTrip(t *testing.T) {
	require.Equal(t, *fullConfig(), *toConfig(t, fromConfig(t, fullConfig())))

	oidc := &rest.Config{
		Host: "https://server.invalid", QPS: -1, AuthConfigPersister: &persister{},
		AuthProvider: &api.AuthProviderConfig{Name: "oidc", Config: map[string]string{"idp-issuer-url": "https://issuer.invalid", "client-id": "me"}},
	}
	back := toConfig(t, fromConfig(t, oidc))
	require.Equal(t, *oidc, *back)
	_, err := rest.TransportFor(back)
	require.NoError(t, err, "the provider is registered")
}

type persister struct{}

func (*persister) Persist(map[string]string) error { return nil }

// A field that either Config gains fails here, until it is converted and fullConfig
// sets it, or it is listed.
func TestEveryFieldIsKnown(t *testing.T) {
	testedApart := []string{
		"AuthProvider", "AuthConfigPersister", "PluginPolicy", "RateLimiter", "WarningHandler", "WarningHandlerWithContext",
		"Proxy", "Dial", "Transport", "HTTPClient", "WrapTransport",
	}
	ofOneGroupsClient := []string{"APIPath", "AcceptContentTypes", "GroupVersion", "NegotiatedSerializer"}
	ofSkiffsClient := []string{"Namespace", "StreamProtocol", "MaxRetries", "MaxObjectBytes", "Logger", "Observe"}
	require.Subset(t, append(ofOneGroupsClient, testedApart...), unset(reflect.ValueOf(fullConfig())))
	require.Subset(t, append(ofSkiffsClient, testedApart...), unset(reflect.ValueOf(fromConfig(t, fullConfig()))))
}

// unset names the fields of a struct, and of those in it, that are zero.
func unset(config reflect.Value) (names []string) {
	for field, value := range reflect.Indirect(config).Fields() {
		if value.IsZero() {
			names = append(names, field.Name)
		} else if reflect.Indirect(value).Kind() == reflect.Struct {
			names = append(names, unset(value)...)
		}
	}
	return names
}

func TestDefaultsKeepTheirMeaning(t *testing.T) {
	require.Equal(t, "http://server.invalid:8080", fromConfig(t, &rest.Config{Host: "server.invalid:8080", BearerToken: "t"}).Host)
	require.Equal(t, "https://server.invalid:8080", toConfig(t, &skiff.Config{Host: "server.invalid:8080", BearerToken: "t"}).Host)
	require.Zero(t, fromConfig(t, &rest.Config{QPS: -1}).QPS)

	config := toConfig(t, &skiff.Config{Host: "https://server.invalid", Timeout: -1, ExecProvider: &skiff.ExecConfig{Command: "login"}})
	require.Negative(t, config.QPS)
	require.Zero(t, config.Timeout)
	require.Equal(t, api.IfAvailableExecInteractiveMode, config.ExecProvider.InteractiveMode)
	_, err := kubernetes.NewForConfig(toConfig(t, &skiff.Config{Host: "https://server.invalid", QPS: 2}))
	require.NoError(t, err)
	_, err = clientgo.ToConfig(&skiff.Config{})
	require.ErrorContains(t, err, "no server is set")
}

func TestAPluginAndImpersonationGiveTheSameUserEitherWay(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("the plugin is a shell script")
	}
	cfg := clustertest.Config(t)
	const version = "client.authentication.k8s.io/v1"
	cfg.ExecProvider = &skiff.ExecConfig{
		Command: "sh", Args: []string{"-c", `case $KUBERNETES_EXEC_INFO in *audience*) echo "$REPLY";; esac`}, APIVersion: version,
		Env:                []skiff.ExecEnvVar{{Name: "REPLY", Value: fmt.Sprintf(`{"apiVersion":%q,"kind":"ExecCredential","status":{"token":%q}}`, version, cfg.BearerToken)}},
		ProvideClusterInfo: true, Config: []byte(`{"audience":"x"}`),
	}
	cfg.BearerToken = ""
	cfg.Impersonate = skiff.ImpersonationConfig{UserName: "guest", UID: "7", Groups: []string{"visitors"}, Extra: map[string][]string{"scope": {"read"}}}
	want := authenticationv1.UserInfo{
		Username: "guest", UID: "7", Groups: []string{"visitors", "system:authenticated"}, Extra: map[string]authenticationv1.ExtraValue{"scope": {"read"}},
	}

	config := toConfig(t, cfg)
	review, err := kubernetes.NewForConfigOrDie(config).AuthenticationV1().SelfSubjectReviews().Create(t.Context(), &authenticationv1.SelfSubjectReview{}, metav1.CreateOptions{})
	require.NoError(t, err)
	require.Equal(t, want, review.Status.UserInfo)
	review, err = authenticationclient.New(clustertest.ClientFor(t, fromConfig(t, config))).SelfSubjectReviews().Create(t.Context(), &authenticationv1.SelfSubjectReview{}, skiff.CreateOptions{})
	require.NoError(t, err)
	require.Equal(t, want, review.Status.UserInfo)
}

func TestAPluginPolicyIsApplied(t *testing.T) {
	folder := t.TempDir()
	plugin := filepath.Join(folder, "login.exe")
	require.NoError(t, os.WriteFile(plugin, nil, 0o700))
	t.Setenv("PATH", folder)
	with := func(policy api.PolicyType, allowed ...api.AllowlistEntry) *rest.Config {
		return &rest.Config{ExecProvider: &api.ExecConfig{Command: "login.exe", PluginPolicy: api.PluginPolicy{PolicyType: policy, Allowlist: allowed}}}
	}
	require.Equal(t, plugin, fromConfig(t, with(api.PluginPolicyAllowlist, api.AllowlistEntry{Command: plugin})).ExecProvider.Command)
	for _, config := range []*rest.Config{with(api.PluginPolicyDenyAll), with(api.PluginPolicyAllowlist, api.AllowlistEntry{Command: "other"})} {
		_, err := clientgo.FromConfig(config)
		require.ErrorContains(t, err, "does not allow it")
		config.BearerToken = "token"
		require.Nil(t, fromConfig(t, config).ExecProvider, "it is not needed")
	}
}

// echoServer replies with the headers that tests look for, a cookie and a warning.
func echoServer(t *testing.T) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		w.Header().Set("Warning", `299 - "careful"`)
		w.Header().Set("Set-Cookie", "session=1")
		_, _ = io.WriteString(w, req.Header.Get("X-Layer")+req.Header.Get("Cookie")+req.Header.Get("Authorization"))
	}))
	t.Cleanup(server.Close)
	return server
}

func layer(next http.RoundTripper) http.RoundTripper {
	return adapt.RoundTripper(func(req *http.Request) (*http.Response, error) {
		req = req.Clone(req.Context())
		req.Header.Set("X-Layer", "wrapped")
		return next.RoundTrip(req)
	})
}

func readWithClientGo(t *testing.T, config *rest.Config) string {
	body, err := kubernetes.NewForConfigOrDie(config).RESTClient().Get().AbsPath("/").Do(t.Context()).Raw()
	require.NoError(t, err)
	return string(body)
}

func readWithSkiff(t *testing.T, cfg *skiff.Config) string {
	body, err := clustertest.ClientFor(t, cfg).Read(t.Context(), skiff.Request{Path: "/"})
	require.NoError(t, err)
	return string(body)
}

func TestRoutesWrappersAndWarningsCarryOverEitherWay(t *testing.T) {
	server := echoServer(t)
	address, err := url.Parse(server.URL)
	require.NoError(t, err)
	dial := func(ctx context.Context, network, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, network, address.Host)
	}
	for name, cfg := range map[string]*skiff.Config{
		"proxy":     {Proxy: http.ProxyURL(address)},
		"dial":      {Dial: dial, Proxy: http.ProxyURL(nil)},
		"transport": {Transport: &http.Transport{DialContext: dial}},
		"client":    {HTTPClient: &http.Client{Transport: &http.Transport{DialContext: dial}}},
	} {
		var warnings []string
		cfg.Host, cfg.WrapTransport = "http://server.invalid", layer
		cfg.WarningHandler = func(_ context.Context, text string) { warnings = append(warnings, text) }
		config := toConfig(t, cfg)
		require.Equal(t, "wrapped", readWithClientGo(t, config), name)
		require.Equal(t, "wrapped", readWithSkiff(t, fromConfig(t, config)), name)
		require.Equal(t, []string{"careful", "careful"}, warnings, name)
	}
}

func TestAUserInTheHostKeepsItsRankAmongCredentials(t *testing.T) {
	host := strings.Replace(echoServer(t).URL, "://", "://user:p%40ss@", 1)
	for _, token := range []string{"", "token"} {
		config := &rest.Config{Host: host, BearerToken: token, WarningHandler: rest.NoWarnings{}}
		require.Equal(t, readWithClientGo(t, config), readWithSkiff(t, fromConfig(t, config)))
		cfg := &skiff.Config{Host: host, BearerToken: token, WarningHandler: func(context.Context, string) {}}
		require.Equal(t, readWithSkiff(t, cfg), readWithClientGo(t, toConfig(t, cfg)))
	}
	config := toConfig(t, &skiff.Config{Host: "user:p%40ss@server.invalid:8443"})
	require.Equal(t, []string{"https://server.invalid:8443", "user", "p@ss"}, []string{config.Host, config.Username, config.Password})
}

func TestAPluginInTheWorkingFolderIsNotLookedUpOnThePath(t *testing.T) {
	folder, err := os.Getwd()
	require.NoError(t, err)
	for command, want := range map[string]string{"./login": filepath.Join(folder, "login"), "login": "login", "bin/login": "bin/login"} {
		config := toConfig(t, &skiff.Config{Host: "https://server.invalid", ExecProvider: &skiff.ExecConfig{Command: command}})
		require.Equal(t, want, config.ExecProvider.Command)
	}
}

func TestAClientKeepsItsCookies(t *testing.T) {
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	config := toConfig(t, &skiff.Config{Host: echoServer(t).URL, HTTPClient: &http.Client{Jar: jar}, WarningHandler: func(context.Context, string) {}})
	require.Empty(t, readWithClientGo(t, config))
	require.Equal(t, "session=1", readWithClientGo(t, config))
}

type countingLimiter struct {
	flowcontrol.RateLimiter
	waits int
}

func (l *countingLimiter) Wait(context.Context) error {
	l.waits++
	return nil
}

type layerProvider struct{}

func (layerProvider) WrapTransport(next http.RoundTripper) http.RoundTripper { return layer(next) }
func (layerProvider) Login() error                                           { return nil }

var errRegister = rest.RegisterAuthProviderPlugin("layer", func(string, map[string]string, rest.AuthProviderConfigPersister) (rest.AuthProvider, error) {
	return layerProvider{}, nil
})

func TestAProgramsOwnRateLimiterAndAuthProviderAreUsed(t *testing.T) {
	require.NoError(t, errRegister)
	limiter := &countingLimiter{}
	config := &rest.Config{Host: echoServer(t).URL, RateLimiter: limiter, AuthProvider: &api.AuthProviderConfig{Name: "layer"}, WarningHandler: rest.NoWarnings{}}
	require.Equal(t, "wrapped", readWithSkiff(t, fromConfig(t, config)))
	require.Equal(t, 1, limiter.waits)

	config.AuthProvider.Name = "unknown"
	_, err := clientgo.FromConfig(config)
	require.ErrorContains(t, err, `no Auth Provider found for name "unknown"`)
}

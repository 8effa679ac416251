package rest_test

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestBadSettingsAreNamedWithoutTheirSecrets(t *testing.T) {
	type TLS = rest.TLSClientConfig
	const host = "https://cluster.test"
	a, b := issue(t, "a", nil), issue(t, "b", nil)
	for want, config := range map[string]*rest.Config{
		"the Config is nil":            nil,
		"no server is set":             {},
		`"https://cluster.test:x" is`:  {Host: "https://me:" + secret + "@cluster.test:x"},
		`"ftp://cluster.test" is not`:  {Host: "ftp://cluster.test"},
		"both a token and a username":  {Host: host, BearerToken: secret, Password: secret},
		"line break or control":        {Host: host, BearerToken: secret + "\nx"},
		"read the token":               {Host: host, BearerTokenFile: "absent"},
		"would ignore it":              {Host: host, TLSClientConfig: TLS{Insecure: true, CAData: []byte(a.cert)}},
		"holds no PEM certificate":     {Host: host, TLSClientConfig: TLS{CAData: []byte(secret)}},
		"without its key":              {Host: host, TLSClientConfig: TLS{CertData: []byte(a.cert)}},
		"does not match":               {Host: host, TLSClientConfig: TLS{CertData: []byte(a.cert), KeyData: []byte(b.key)}},
		"would be ignored":             {Host: host, TLSClientConfig: TLS{Insecure: true}, Transport: script(hang)},
		"both Transport and":           {Host: host, Transport: script(hang), HTTPClient: &http.Client{}},
		"needs a user name":            {Host: host, Impersonate: rest.ImpersonationConfig{Groups: []string{"admins"}}},
		"the value for Impersonate":    {Host: host, Impersonate: rest.ImpersonationConfig{UserName: "a\r\nb: c"}},
		`"text/xml" is not supported`:  {Host: host, ContentConfig: rest.ContentConfig{ContentType: "text/xml"}},
		"cannot be negative":           {Host: host, MaxObjectBytes: -1},
		"has no command":               {Host: host, ExecProvider: &rest.ExecConfig{}},
		`has apiVersion "v1alpha1"`:    {Host: host, ExecProvider: &rest.ExecConfig{Command: "login", APIVersion: "v1alpha1"}},
		`has interactiveMode "Rarely"`: {Host: host, ExecProvider: &rest.ExecConfig{Command: "login", APIVersion: pluginV1, InteractiveMode: "Rarely"}},
	} {
		_, err := rest.NewClient(config)
		require.ErrorContains(t, err, want)
		requireNoSecret(t, err.Error())
	}
}

func TestHostForms(t *testing.T) {
	for _, c := range []struct{ host, token, want string }{
		{"https://cluster.test/", "", "https://cluster.test/api"},
		{"https://cluster.test/k8s/c-1?x=1#y", "", "https://cluster.test/k8s/c-1/api"},
		{"https://cluster.test/a%2Fb%20c/", "", "https://cluster.test/a%2Fb%20c/api"},
		{"localhost:8001", "", "https://localhost:8001/api"},
		{"cluster.test:6443", "token", "https://cluster.test:6443/api"},
		{"fd00::1", "token", "https://[fd00::1]/api"},
		{"me:pw@cluster.test", "", "https://cluster.test/api"},
	} {
		require.Equal(t, c.want, scripted(t, rest.Config{Host: c.host, BearerToken: c.token}, hang).URL("/api", nil).String())
	}
}

func TestThePathPrefixIsKeptExactlyOnce(t *testing.T) {
	for _, prefix := range []string{"/k8s/c-1", "/k8s/c-1/"} {
		config := serve(t, issue(t, "ca", nil), func(w http.ResponseWriter, r *http.Request) {
			if r.RequestURI != "/k8s/c-1/api/v1/pods" {
				t.Errorf("the request went to %s", r.RequestURI)
			}
			whoami(w, r)
		})
		config.Host += prefix
		client := clustertest.ClientFor(t, config)
		read(t, client, get)
		read(t, client, stream)
		resp, err := upgrade(t.Context(), client, get.Path)
		require.NoError(t, err)
		requireEcho(t, resp)
	}
}

func TestEscapedTextStaysOneSegment(t *testing.T) {
	client := scripted(t, rest.Config{Host: "https://cluster.test/pre fix"}, hang)
	rapid.Check(t, func(t *rapid.T) {
		name := rapid.String().Draw(t, "name")
		u, err := url.Parse(client.URL("/pods/"+url.PathEscape(name), url.Values{"q": {name}}).String())
		require.NoError(t, err)
		require.Equal(t, "/pre fix/pods/"+name, u.Path)
		require.Equal(t, 3, strings.Count(u.EscapedPath(), "/"))
		require.Equal(t, url.Values{"q": {name}}, u.Query())
	})
}

func TestABareHostMeansHTTPSWhereATransportMayAddCredentials(t *testing.T) {
	for want, configs := range map[string][]rest.Config{
		"https": {
			{Host: "127.0.0.1:6443", HTTPClient: &http.Client{}},
			{Host: "127.0.0.1:6443", Transport: &http.Transport{}},
			{Host: "127.0.0.1:6443", WrapTransport: func(next http.RoundTripper) http.RoundTripper { return next }},
		},
		"http": {{Host: "127.0.0.1:8001"}, {Host: "http://127.0.0.1:8001", HTTPClient: &http.Client{}}},
	} {
		for _, config := range configs {
			require.Equal(t, want, clustertest.ClientFor(t, &config).URL("/", nil).Scheme, config)
		}
	}
}

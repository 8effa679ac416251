package connect

import (
	"crypto/tls"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes/scheme"
	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc"
	clientgo "k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kubeskiff/skiff/rest"
)

// A library loads the files of KUBECONFIG, and returns a call to their server.
type library func(t *testing.T) (call func() ([]byte, error), err error)

func withClientGo(t *testing.T) (func() ([]byte, error), error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.MigrationRules = nil
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, nil).ClientConfig()
	if err != nil {
		return nil, err
	}
	config.NegotiatedSerializer = scheme.Codecs
	client, err := clientgo.UnversionedRESTClientFor(config)
	return func() ([]byte, error) { return client.Get().AbsPath("/whoami").DoRaw(t.Context()) }, err
}

func withSkiff(t *testing.T) (func() ([]byte, error), error) {
	config, err := rest.LoadConfig(rest.LoadOptions{})
	if err != nil {
		return nil, err
	}
	client, err := rest.NewClient(config)
	if err != nil {
		return nil, err
	}
	t.Cleanup(client.Close)
	return func() ([]byte, error) { return client.Read(t.Context(), rest.Request{Path: "/whoami"}) }, nil
}

// fails is the identity of a client that cannot be made, or whose call is an error.
const fails = "an error"

// identity returns what the server saw in the second of two calls. client-go
// needs the first to learn that a credential is refused.
func (connect library) identity(t *testing.T) string {
	var seen []byte
	call, err := connect(t)
	if err == nil {
		_, _ = call()
		seen, err = call()
	}
	if err != nil {
		t.Log(err)
		return fails
	}
	return string(seen)
}

// eachLibrary runs test for both libraries, each in a working directory of its own.
func eachLibrary(t *testing.T, name string, test func(*testing.T, library)) {
	for label, connect := range map[string]library{"client-go": withClientGo, "Skiff": withSkiff} {
		t.Run(name+"/"+label, func(t *testing.T) {
			t.Chdir(t.TempDir())
			t.Setenv("KUBERNETES_SERVICE_HOST", "")
			test(t, connect)
		})
	}
}

// startServer answers with the caller's certificate and token, and refuses the token "revoked".
func startServer(t *testing.T) *httptest.Server {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		if token == "revoked" {
			w.WriteHeader(http.StatusUnauthorized)
		}
		for _, certificate := range r.TLS.PeerCertificates {
			fmt.Fprintf(w, "<%s>", certificate.Subject.CommonName)
		}
		fmt.Fprint(w, token)
	}))
	server.TLS, server.EnableHTTP2 = &tls.Config{ClientAuth: tls.RequestClientCert}, true
	server.StartTLS()
	t.Cleanup(server.Close)
	return server
}

func authority(server *httptest.Server) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
}

// writeKubeconfig puts the user and the cluster, which gains some fields, in a file each.
func writeKubeconfig(t *testing.T, server *httptest.Server, cluster, user string) {
	write(t, "ca.crt", authority(server))
	write(t, "clusters", fmt.Sprintf(`
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority: ca.crt, %s}}]`, server.URL, cluster))
	write(t, "users", fmt.Sprintf("users: [{name: test, user: {%s}}]", user))
	t.Setenv("KUBECONFIG", "clusters"+string(os.PathListSeparator)+"users")
}

func write(t *testing.T, name, text string) {
	require.NoError(t, os.WriteFile(name, []byte(text), 0o700))
}

package rest_test

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

// behindSecureProxy configures a cluster whose certificate has a name of its own,
// behind a proxy that offers HTTP/2 and asks for a client certificate.
func behindSecureProxy(t *testing.T, clusterCA, proxyCA *identity) (config *rest.Config, sawCertificate *atomic.Bool) {
	config, sawCertificate = serve(t, clusterCA, whoami), new(atomic.Bool)
	target := config.Host[len("https://"):]
	proxy := serve(t, proxyCA, func(w http.ResponseWriter, r *http.Request) {
		sawCertificate.Store(len(r.TLS.PeerCertificates) > 0)
		conn, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			return
		}
		defer conn.Close()
		server, err := net.Dial("tcp", target)
		if err != nil || r.Header.Get("Proxy-Authorization") == "" {
			return
		}
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(server, conn)
			server.Close()
		}()
		_, _ = io.Copy(conn, server)
	}, func(s *httptest.Server) { s.TLS.ClientAuth = tls.RequestClientCert })

	address, err := url.Parse(proxy.Host)
	require.NoError(t, err)
	address.User = url.UserPassword("me", secret)
	id := issue(t, "user", clusterCA)
	config.Proxy, config.ServerName = http.ProxyURL(address), "cluster.test"
	config.CertData, config.KeyData = []byte(id.cert), []byte(id.key)
	return config, sawCertificate
}

func requireCallsAndUpgrades(t *testing.T, config *rest.Config) {
	client := clustertest.ClientFor(t, config)
	require.Equal(t, "user", read(t, client, get))
	resp, err := upgrade(t.Context(), client, "/")
	require.NoError(t, err)
	requireEcho(t, resp)
}

func TestASecureProxyThatTheSystemTrustsIsUsedWithoutTheClustersSettings(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux takes the system's authorities from SSL_CERT_FILE")
	}
	// A process reads the system's authorities once.
	if os.Getenv("SKIFF_TEST_FRESH_PROCESS") == "" {
		again := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		again.Env = append(os.Environ(), "SKIFF_TEST_FRESH_PROCESS=1")
		output, err := again.CombinedOutput()
		require.NoError(t, err, "%s", output)
		return
	}
	public := issue(t, "public", nil)
	t.Setenv("SSL_CERT_FILE", writeFile(t, t.TempDir(), "roots", public.cert))
	config, sawCertificate := behindSecureProxy(t, issue(t, "cluster", nil), public)
	requireCallsAndUpgrades(t, config)
	require.False(t, sawCertificate.Load())
}

func TestASecureProxyOfTheClustersOwnGetsTheClientCertificate(t *testing.T) {
	ca := issue(t, "cluster", nil)
	config, sawCertificate := behindSecureProxy(t, ca, ca)
	requireCallsAndUpgrades(t, config)
	require.True(t, sawCertificate.Load())
}

func TestASecureProxyThatNobodyTrustsIsRefused(t *testing.T) {
	config, _ := behindSecureProxy(t, issue(t, "cluster", nil), issue(t, "stranger", nil))
	err := failure(t, clustertest.ClientFor(t, config), create)
	require.ErrorContains(t, err, "the proxy's certificate must be")
	require.NotErrorIs(t, err, rest.ErrOutcomeUnknown)
	requireNoSecret(t, err.Error())
}

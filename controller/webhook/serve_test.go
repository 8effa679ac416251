package webhook_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/controller/webhook"
)

const patience = 2 * time.Minute

// A replica is one call of Serve, which ends with the test.
type replica struct {
	hooks    *webhook.Hooks
	listener net.Listener
	cancel   context.CancelFunc
	wait     func() error
}

func startReplica(t *testing.T, hooks *webhook.Hooks, opts webhook.Options) *replica {
	t.Helper()
	if opts.Listener == nil {
		opts.Listener = listen(t)
	}
	if opts.Logger == nil {
		opts.Logger = slog.New(slog.DiscardHandler)
	}
	ctx, cancel := context.WithCancel(t.Context())
	served := make(chan error, 1)
	go func() { served <- hooks.Serve(ctx, opts) }()
	r := &replica{hooks, opts.Listener, cancel, sync.OnceValue(func() error { return <-served })}
	t.Cleanup(func() { assert.NoError(t, r.wait()) })
	require.Eventually(t, r.ready, patience, 10*time.Millisecond)
	return r
}

func (r *replica) ready() bool {
	reply := httptest.NewRecorder()
	r.hooks.Readyz().ServeHTTP(reply, nil)
	return reply.Code == http.StatusOK
}

func listen(t *testing.T) net.Listener {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	return listener
}

// review has a database admitted over a new connection, and returns the serial
// number of the server's certificate.
func review(transport *http.Transport, host string) (serial string, err error) {
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: transport}).Post("https://"+host+validatePath, "application/json", strings.NewReader(creation))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && !strings.Contains(string(body), `"allowed":true`) {
		err = fmt.Errorf("refused: %s", body)
	}
	return response.TLS.PeerCertificates[0].SerialNumber.String(), err
}

func trusting(bundle []byte) *http.Transport {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(bundle)
	return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
}

// An issued certificate is for loopback.
type issued struct {
	certPEM, keyPEM []byte
	serial          string
}

func issue(t *testing.T) issued {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(24 * time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	certificate, err := x509.ParseCertificate(certDER)
	require.NoError(t, err)
	return issued{
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
		certificate.SerialNumber.String(),
	}
}

func (c issued) mount(t *testing.T) (dir string) {
	dir = t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tls.crt"), c.certPEM, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tls.key"), c.keyPEM, 0o600))
	return dir
}

// underLoad repeats request in a few goroutines until stop is called, and fails
// the test if it ever fails. await returns after so many more requests.
func underLoad(t *testing.T, request func(n int64) error) (await func(int64), stop func()) {
	var workers sync.WaitGroup
	var count atomic.Int64
	ctx, cancel := context.WithCancel(t.Context())
	for range 4 {
		workers.Go(func() {
			for ctx.Err() == nil {
				assert.NoError(t, request(count.Add(1)))
				time.Sleep(10 * time.Millisecond)
			}
		})
	}
	stop = func() { cancel(); workers.Wait() }
	t.Cleanup(stop)
	return func(more int64) {
		goal := count.Load() + more
		require.Eventually(t, func() bool { return count.Load() >= goal }, patience, 10*time.Millisecond)
	}, stop
}

func TestReplacingTheFilesFailsNoRequest(t *testing.T) {
	first, second := issue(t), issue(t)
	bundle, dir := slices.Concat(first.certPEM, second.certPEM), first.mount(t)
	var hosts []string
	for range 2 {
		hosts = append(hosts, startReplica(t, newHooks(), webhook.Options{CertDir: dir, ShutdownDelay: -1}).listener.Addr().String())
	}
	await, stop := underLoad(t, func(n int64) error {
		_, err := review(trusting(bundle), hosts[n%2])
		return err
	})
	defer stop()
	await(20)
	require.NoError(t, os.Remove(filepath.Join(dir, "tls.crt")))
	await(20)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tls.crt"), second.certPEM, 0o600))
	await(20) // the key does not match yet
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tls.key"), second.keyPEM, 0o600))
	for _, host := range hosts {
		serial, err := review(trusting(bundle), host)
		require.NoError(t, err)
		require.Equal(t, second.serial, serial)
	}
}

func TestShutdownFinishesWhatIsUnderWay(t *testing.T) {
	entered, proceed := make(chan struct{}), make(chan struct{})
	certificate := issue(t)
	hooks := validating(func(ctx context.Context) error { close(entered); <-proceed; return ctx.Err() })
	r := startReplica(t, hooks, webhook.Options{CertDir: certificate.mount(t), ShutdownDelay: -1})
	host, answered := r.listener.Addr().String(), make(chan error)
	response, err := (&http.Client{Transport: trusting(certificate.certPEM)}).Get("https://" + host + "/readyz")
	require.NoError(t, err)
	response.Body.Close()
	require.Equal(t, http.StatusOK, response.StatusCode)

	go func() {
		_, err := review(trusting(certificate.certPEM), host)
		answered <- err
	}()
	<-entered
	r.cancel()
	require.Eventually(t, func() bool { return !r.ready() }, patience, time.Millisecond)
	time.Sleep(100 * time.Millisecond) // lets a server that would not wait show it
	close(proceed)
	require.NoError(t, <-answered)
	require.NoError(t, r.wait())
}

func TestServeSaysWhatIsMissing(t *testing.T) {
	for want, opts := range map[string]webhook.Options{
		"tls.crt":                     {CertDir: t.TempDir()},
		"needs a Client":              {SelfSigned: &webhook.SelfSigned{}},
		"both CertDir and SelfSigned": {CertDir: "a", SelfSigned: &webhook.SelfSigned{}},
	} {
		opts.Listener = listen(t)
		assert.ErrorContains(t, newHooks().Serve(t.Context(), opts), want)
	}
}

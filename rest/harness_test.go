package rest_test

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

// secret stands for any credential. No output may contain it.
const secret = "s3cr3t-do-not-print"

var (
	get    = rest.Request{Path: "/api/v1/pods"}
	stream = rest.Request{Path: "/api/v1/pods", Stream: true}
	create = rest.Request{Method: http.MethodPost, Path: "/api/v1/pods", Body: []byte(`{"metadata":{"generateName":"web-"}}`)}
)

// script is a server without sockets, so it can run on synctest's clock.
type script func(*http.Request) (*http.Response, error)

func (s script) RoundTrip(req *http.Request) (*http.Response, error) { return s(req) }

func scripted(t testing.TB, config rest.Config, server script) *rest.Client {
	if config.Host == "" {
		config.Host = "https://cluster.test"
	}
	config.Transport = server
	return clustertest.ClientFor(t, &config)
}

// reply takes headers as names and values in turn.
func reply(code int, body string, headers ...string) (*http.Response, error) {
	resp := &http.Response{StatusCode: code, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body))}
	for i := 0; i < len(headers); i += 2 {
		resp.Header.Add(headers[i], headers[i+1])
	}
	return resp, nil
}

// replyWith answers with what write writes, until the request ends.
func replyWith(req *http.Request, code int, write func(io.Writer), headers ...string) (*http.Response, error) {
	r, w := io.Pipe()
	context.AfterFunc(req.Context(), func() { w.CloseWithError(req.Context().Err()) })
	go func() {
		write(w)
		w.Close()
	}()
	resp, _ := reply(code, "", headers...)
	resp.Body = r
	return resp, nil
}

func hang(req *http.Request) (*http.Response, error) {
	<-req.Context().Done()
	return nil, req.Context().Err()
}

func read(t testing.TB, client *rest.Client, r rest.Request) string {
	t.Helper()
	data, err := client.Read(t.Context(), r)
	require.NoError(t, err)
	return string(data)
}

func failure(t testing.TB, client *rest.Client, r rest.Request) error {
	t.Helper()
	_, err := client.Read(t.Context(), r)
	require.Error(t, err)
	return err
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(5 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waiting until %s", what)
	}
}

func writeFile(t testing.TB, dir, name, content string) string {
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

// logBuffer collects a logger's lines.
type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func (b *logBuffer) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(b, &slog.HandlerOptions{Level: slog.LevelDebug}))
}

// identity is a certificate for 127.0.0.1 and cluster.test, with its key.
type identity struct {
	cert, key string
	pair      tls.Certificate
}

// issue makes an identity signed by ca, or else an authority.
func issue(t testing.TB, name string, ca *identity) *identity {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: name},
		NotBefore: time.Unix(0, 0), NotAfter: time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC),
		DNSNames: []string{"cluster.test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		IsCA: ca == nil, BasicConstraintsValid: true,
	}
	parent, signer := template, any(private)
	if ca != nil {
		parent, signer = ca.pair.Leaf, ca.pair.PrivateKey
	}
	cert, err := x509.CreateCertificate(rand.Reader, template, parent, public, signer)
	require.NoError(t, err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	require.NoError(t, err)
	id := &identity{
		cert: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})),
		key:  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})),
	}
	id.pair, err = tls.X509KeyPair([]byte(id.cert), []byte(id.key))
	require.NoError(t, err)
	return id
}

// serverTLS shows a certificate from ca, and accepts client certificates from it.
func serverTLS(t testing.TB, ca *identity) *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(ca.pair.Leaf)
	return &tls.Config{
		Certificates: []tls.Certificate{issue(t, "server", ca).pair},
		ClientAuth:   tls.VerifyClientCertIfGiven, ClientCAs: roots,
		NextProtos: []string{"h2", "http/1.1"},
	}
}

// serve starts a loopback server with HTTP/2, and returns a config that trusts ca.
func serve(t testing.TB, ca *identity, handler http.HandlerFunc, adjust ...func(*httptest.Server)) *rest.Config {
	server := httptest.NewUnstartedServer(handler)
	server.TLS, server.EnableHTTP2 = serverTLS(t, ca), true
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	for _, f := range adjust {
		f(server)
	}
	server.StartTLS()
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL, TLSClientConfig: rest.TLSClientConfig{CAData: []byte(ca.cert)}}
}

// whoami answers with the client's certificate name or its Authorization
// header. It upgrades if asked to, and then echoes.
func whoami(w http.ResponseWriter, r *http.Request) {
	name := r.Header.Get("Authorization")
	if len(r.TLS.PeerCertificates) > 0 {
		name = r.TLS.PeerCertificates[0].Subject.CommonName
	}
	if r.Header.Get("Upgrade") == "" {
		fmt.Fprint(w, name)
		return
	}
	conn, buffered, err := http.NewResponseController(w).Hijack()
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	defer conn.Close()
	fmt.Fprint(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: echo\r\nName: "+name+"\r\n\r\n")
	_, _ = io.Copy(conn, buffered)
}

func upgrade(ctx context.Context, client *rest.Client, path string) (*http.Response, error) {
	req := &http.Request{URL: client.URL(path, nil), Header: http.Header{"Connection": {"Upgrade"}, "Upgrade": {"echo"}}}
	return client.RoundTrip(req.WithContext(ctx))
}

// requireEcho checks that resp is an open connection to whoami.
func requireEcho(t *testing.T, resp *http.Response) {
	t.Helper()
	require.Equal(t, http.StatusSwitchingProtocols, resp.StatusCode)
	_, err := resp.Body.(io.Writer).Write([]byte("ping"))
	require.NoError(t, err)
	echo := make([]byte, 4)
	_, err = io.ReadFull(resp.Body, echo)
	require.NoError(t, err)
	require.Equal(t, "ping", string(echo))
}

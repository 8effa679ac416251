package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/kubeskiff/skiff/rest"
)

// replica is an operator process, which reaches the server through a proxy of its own.
type replica struct {
	cluster *cluster
	cmd     *exec.Cmd
	probes  http.Handler

	hanging      atomic.Pointer[string] // requests with this in their path get no reply
	hung, writes atomic.Int32           // writes leaves out Leases and Events
}

// startReplica runs the operator with its Deployment's arguments and service account.
func (c *cluster) startReplica() *replica {
	t, r := c.t, &replica{cluster: c}
	deployment, err := c.cs.AppsV1().Deployments(name).Get(t.Context(), name, rest.GetOptions{})
	require.NoError(t, err)
	pod := deployment.Spec.Template.Spec
	token, err := c.cs.CoreV1().ServiceAccounts(name).CreateToken(t.Context(), pod.ServiceAccountName, &authenticationv1.TokenRequest{}, rest.CreateOptions{})
	require.NoError(t, err)

	dir := t.TempDir()
	kubeconfig, logPath, proxy := filepath.Join(dir, "kubeconfig"), filepath.Join(dir, "log"), r.startProxy()
	authority := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw})
	require.NoError(t, os.WriteFile(kubeconfig, fmt.Appendf(nil, `
current-context: test
contexts: [{name: test, context: {cluster: test, user: test, namespace: %s}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority-data: %s}}]
users: [{name: test, user: {token: %s}}]
`, name, proxy.URL, base64.StdEncoding.EncodeToString(authority), token.Status.Token), 0o600))

	output, err := os.Create(logPath)
	require.NoError(t, err)
	defer output.Close()
	logged := func() []byte {
		text, _ := os.ReadFile(logPath)
		return text
	}
	args := append(pod.Containers[0].Args, "-kubeconfig="+kubeconfig, "-listen=127.0.0.1:0", "-webhooks=127.0.0.1:0", "-lease-duration=8s") //nolint:gocritic // pod is not used again
	r.cmd = exec.CommandContext(t.Context(), os.Args[0], args...)
	r.cmd.Env, r.cmd.Stderr = append(os.Environ(), asOperator+"=1"), output
	require.NoError(t, r.cmd.Start())
	t.Cleanup(func() {
		_ = r.cmd.Wait()
		t.Logf("an operator logged:\n%s", logged())
	})

	addressOf := func(server string) string {
		line := regexp.MustCompile(`serving ` + server + ` address=(\S+)\n`)
		c.eventually(func() bool { return line.Match(logged()) })
		return string(line.FindSubmatch(logged())[1])
	}
	probes := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: addressOf("probes")})
	probes.ErrorLog = log.New(io.Discard, "", 0)
	r.probes = probes
	c.service.add(addressOf("webhooks"), func() bool {
		reply := httptest.NewRecorder()
		probes.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, pod.Containers[0].ReadinessProbe.HTTPGet.Path, nil))
		return reply.Code == http.StatusOK
	})
	return r
}

func (r *replica) startProxy() *httptest.Server {
	t, cfg := r.cluster.t, r.cluster.Config()
	target, err := url.Parse(cfg.Host)
	require.NoError(t, err)
	roots := x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(cfg.CAData))
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.Transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}
	forward.ErrorLog = log.New(io.Discard, "", 0)

	proxy := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		path := req.URL.Path
		if part := r.hanging.Load(); part != nil && strings.Contains(path, *part) {
			r.hung.Add(1)
			<-req.Context().Done()
			return
		}
		if req.Method != http.MethodGet && !strings.Contains(path, "/leases") && !strings.Contains(path, "/events") {
			r.writes.Add(1)
		}
		forward.ServeHTTP(w, req)
	}))
	proxy.EnableHTTP2 = true
	proxy.StartTLS()
	t.Cleanup(proxy.Close)
	return proxy
}

func (r *replica) hang(pathPart string) (mend func()) {
	r.hanging.Store(&pathPart)
	return func() { r.hanging.Store(nil) }
}

func (r *replica) get(path string) string {
	reply := httptest.NewRecorder()
	r.probes.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, path, nil))
	return reply.Body.String()
}

func (r *replica) waitFor(path, text string) {
	r.cluster.t.Helper()
	r.cluster.eventually(func() bool { return strings.Contains(r.get(path), text) })
}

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
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/clientset/dynamic"
	webv1 "github.com/kubeskiff/skiff/examples/operator/api/web/v1"
	"github.com/kubeskiff/skiff/rest"
	"github.com/kubeskiff/skiff/testcluster"
)

const patience = 2 * time.Minute

var teams = []string{"team-a", "team-b", "team-c"}

// cluster is a real server with the manifests of deploy/, seen by its administrator.
type cluster struct {
	*testcluster.Cluster
	t   *testing.T
	cs  *clientset.Clientset
	web *webv1.Client
}

func startCluster(t *testing.T) *cluster {
	server, err := testcluster.Launch(t.Context(), testcluster.Options{APIServerFlags: []string{"--enable-admission-plugins=OwnerReferencesPermissionEnforcement"}})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	cs, err := clientset.NewForConfig(server.Config())
	require.NoError(t, err)
	t.Cleanup(cs.Close)

	c := &cluster{server, t, cs, webv1.New(cs.REST())}
	c.apply(dynamic.ReadPath("deploy"))
	for _, namespace := range teams {
		_, err := cs.CoreV1().Secrets(namespace).Create(t.Context(), newSecret(), rest.CreateOptions{})
		require.NoError(t, err)
	}
	c.eventually(func() bool {
		_, err := c.web.Sites("").List(t.Context(), rest.ListOptions{})
		return err == nil
	})
	return c
}

func (c *cluster) apply(manifests []dynamic.Manifest, err error) {
	require.NoError(c.t, err)
	_, err = c.cs.Dynamic().Apply(c.t.Context(), manifests, dynamic.ApplyOptions{FieldManager: "test"})
	require.NoError(c.t, err)
}

func (c *cluster) eventually(condition func() bool) {
	c.t.Helper()
	require.Eventually(c.t, condition, patience, 50*time.Millisecond)
}

func (c *cluster) createSite(namespace, name string) {
	_, err := c.web.Sites(namespace).Create(c.t.Context(), newSite(name), rest.CreateOptions{})
	require.NoError(c.t, err)
}

func (c *cluster) setImage(namespace, name, image string) {
	_, err := c.web.Sites(namespace).Modify(c.t.Context(), name, func(site *webv1.Site) error {
		site.Spec.Image = image
		return nil
	}, rest.UpdateOptions{})
	require.NoError(c.t, err)
}

// waitConverged waits until a Site has all that it can on a server without nodes.
func (c *cluster) waitConverged(namespace, siteName, image string) {
	c.t.Helper()
	ctx := c.t.Context()
	require.EventuallyWithT(c.t, func(t *assert.CollectT) {
		site, err := c.web.Sites(namespace).Get(ctx, siteName, rest.GetOptions{})
		require.NoError(t, err)
		require.NotNil(t, site.Status)
		ready := meta.FindStatusCondition(site.Status.Conditions, "Ready")
		require.Equal(t, "RollingOut", ready.Reason, ready.Message)
		require.Equal(t, site.Generation, ready.ObservedGeneration)
		require.Equal(t, []string{finalizer}, site.Finalizers)

		deployment, err := c.cs.AppsV1().Deployments(namespace).Get(ctx, siteName, rest.GetOptions{})
		require.NoError(t, err)
		require.Equal(t, image, deployment.Spec.Template.Spec.Containers[0].Image)
		service, err := c.cs.CoreV1().Services(namespace).Get(ctx, siteName, rest.GetOptions{})
		require.NoError(t, err)
		require.True(t, metav1.IsControlledBy(service, site))
		entries, err := c.cs.CoreV1().ConfigMaps(name).Get(ctx, directory, rest.GetOptions{})
		require.NoError(t, err)
		require.Contains(t, entries.Data, siteName+"."+namespace)
	}, patience, 50*time.Millisecond)
}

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
	args := append(pod.Containers[0].Args, "-kubeconfig="+kubeconfig, "-listen=127.0.0.1:0", "-lease-duration=4s") //nolint:gocritic // pod is not used again
	r.cmd = exec.CommandContext(t.Context(), os.Args[0], args...)
	r.cmd.Env, r.cmd.Stderr = append(os.Environ(), asOperator+"=1"), output
	require.NoError(t, r.cmd.Start())
	t.Cleanup(func() {
		_ = r.cmd.Wait()
		t.Logf("an operator logged:\n%s", logged())
	})

	address := regexp.MustCompile(`address=(\S+)\n`)
	c.eventually(func() bool { return address.Match(logged()) })
	r.probes = httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: string(address.FindSubmatch(logged())[1])})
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
	return assert.HTTPBody(r.probes.ServeHTTP, http.MethodGet, path, nil)
}

func (r *replica) waitFor(path, text string) {
	r.cluster.t.Helper()
	r.cluster.eventually(func() bool { return strings.Contains(r.get(path), text) })
}

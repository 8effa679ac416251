package rest_test

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestTheServerSeesTheImpersonatedUser(t *testing.T) {
	config, err := rest.LoadConfig(rest.LoadOptions{Path: clustertest.Cluster(t).Kubeconfig(), Namespace: "default"})
	require.NoError(t, err)
	config.Impersonate = rest.ImpersonationConfig{
		UserName: "visitor", UID: "42", Groups: []string{"a", "b"},
		Extra: map[string][]string{"example.com/a b+c%20": {"x", "y"}},
	}
	var review authenticationv1.SelfSubjectReview
	require.NoError(t, json.Unmarshal([]byte(read(t, clustertest.ClientFor(t, config), rest.Request{
		Method: http.MethodPost, Path: "/apis/authentication.k8s.io/v1/selfsubjectreviews", Body: []byte("{}"),
	})), &review))
	require.Equal(t, authenticationv1.UserInfo{
		Username: "visitor", UID: "42", Groups: []string{"a", "b", "system:authenticated"},
		Extra: map[string]authenticationv1.ExtraValue{"example.com/a b+c%20": {"x", "y"}},
	}, review.Status.UserInfo)
}

func echoAuthorization(req *http.Request) (*http.Response, error) {
	return reply(200, req.Header.Get("Authorization"))
}

func TestAuthorizationForms(t *testing.T) {
	file := writeFile(t, t.TempDir(), "token", "\xff\xfef\x00i\x00l\x00e\x00\r\x00\n\x00")
	for want, config := range map[string]rest.Config{
		"":                {},
		"Bearer pasted":   {BearerToken: " pasted\n"},
		"Bearer file":     {BearerToken: "inline", BearerTokenFile: file},
		"Bearer fallback": {BearerToken: "fallback", BearerTokenFile: file + ".absent"},
		"Bearer static":   {BearerToken: "static", ExecProvider: &rest.ExecConfig{}},
		"Basic bWU6cHc=":  {Username: "me", Password: "pw"},
		"Basic YTpi":      {Host: "https://a:b@cluster.test"},
	} {
		require.Equal(t, want, read(t, scripted(t, config, echoAuthorization), get))
	}
}

// acceptOnly refuses all but the token that accepted returns.
func acceptOnly(accepted func() string, sent *atomic.Int32) script {
	return func(req *http.Request) (*http.Response, error) {
		if sent.Add(1); req.Header.Get("Authorization") != "Bearer "+accepted() {
			return reply(401, "")
		}
		if req.Body == nil {
			return reply(200, "")
		}
		return &http.Response{StatusCode: http.StatusCreated, Body: req.Body}, nil
	}
}

func createAtOnce(t *testing.T, client *rest.Client, callers int) {
	var wg sync.WaitGroup
	for range callers {
		wg.Go(func() {
			body, err := client.Read(t.Context(), create)
			assert.NoError(t, err)
			assert.Equal(t, create.Body, body)
		})
	}
	wg.Wait()
}

func TestARefusedTokenIsReloadedAndTheRequestReplayedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, accepted := t.TempDir(), "new"
		var sent atomic.Int32
		client := scripted(t, rest.Config{BearerTokenFile: writeFile(t, dir, "token", "old")}, acceptOnly(func() string { return accepted }, &sent))

		require.True(t, apierrors.IsUnauthorized(failure(t, client, create)))
		require.EqualValues(t, 1, sent.Swap(0), "the same token is not tried twice")

		writeFile(t, dir, "token", "wrong")
		require.True(t, apierrors.IsUnauthorized(failure(t, client, create)))
		require.EqualValues(t, 2, sent.Swap(0), "a second refusal is returned")

		writeFile(t, dir, "token", "new")
		createAtOnce(t, client, 20)

		accepted = "newer"
		writeFile(t, dir, "token", accepted)
		resp, err := upgrade(t.Context(), client, "/")
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, resp.StatusCode)
	})
}

func TestAReplacedTokenFileIsNoticedWithoutARefusal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log logBuffer
		dir := t.TempDir()
		client := scripted(t, rest.Config{BearerTokenFile: writeFile(t, dir, "token", "first"), Logger: log.logger()}, echoAuthorization)
		for _, step := range [][2]string{{"second", "second"}, {"", "second"}, {"third", "third"}} {
			writeFile(t, dir, "token", step[0])
			time.Sleep(10 * time.Second)
			require.Equal(t, "Bearer "+step[1], read(t, client, get))
		}
		require.Contains(t, log.String(), "keeping the last good ones")
	})
}

func TestReplacedCertificatesAreUsedWithoutARestart(t *testing.T) {
	dir, ca := t.TempDir(), issue(t, "first ca", nil)
	var current atomic.Pointer[tls.Config]
	var refused atomic.Value
	var server *httptest.Server
	current.Store(serverTLS(t, ca))
	release := make(chan struct{})
	config := serve(t, ca, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/watch" {
			w.(http.Flusher).Flush()
			select {
			case <-release:
			case <-r.Context().Done():
			}
		} else if r.TLS.PeerCertificates[0].Subject.CommonName == refused.Load() {
			w.WriteHeader(http.StatusUnauthorized)
		}
		whoami(w, r)
	}, func(s *httptest.Server) {
		server = s
		s.TLS.GetConfigForClient = func(*tls.ClientHelloInfo) (*tls.Config, error) { return current.Load(), nil }
	})
	install := func(cert, key *identity) {
		config.CertFile, config.KeyFile = writeFile(t, dir, "cert", cert.cert), writeFile(t, dir, "key", key.key)
	}
	one, two := issue(t, "one", ca), issue(t, "two", ca)
	install(one, one)
	config.CAData, config.CAFile = nil, writeFile(t, dir, "ca", ca.cert)
	config.Logger = new(logBuffer).logger()
	client := clustertest.ClientFor(t, config)
	require.Equal(t, "one", read(t, client, get))

	// Midway through a replacement, a new connection uses the last good files.
	install(two, one)
	writeFile(t, dir, "ca", "")
	refused.Store("one")
	require.True(t, apierrors.IsUnauthorized(failure(t, client, get)))
	refused.Store("")
	server.CloseClientConnections()
	require.Equal(t, "one", read(t, client, get))

	// A refusal brings in the new certificate. An open stream is not disturbed.
	watch, err := client.Do(t.Context(), rest.Request{Path: "/watch", Stream: true})
	require.NoError(t, err)
	defer watch.Body.Close()
	install(two, two)
	refused.Store("one")
	require.Equal(t, "two", read(t, client, create))
	close(release)
	name, err := io.ReadAll(watch.Body)
	require.NoError(t, err)
	require.Equal(t, "one", string(name))

	// So does a handshake that the client fails, even for an upgrade, which is never retried.
	ca = issue(t, "second ca", nil)
	current.Store(serverTLS(t, ca))
	three := issue(t, "three", ca)
	install(three, three)
	writeFile(t, dir, "ca", ca.cert)
	resp, err := upgrade(t.Context(), client, "/")
	require.NoError(t, err)
	require.Equal(t, "three", resp.Header.Get("Name"))
	require.Equal(t, "three", read(t, client, get))

	// So does one that the server fails.
	clientCA := issue(t, "client ca", nil)
	next := serverTLS(t, ca)
	next.ClientCAs = serverTLS(t, clientCA).ClientCAs
	current.Store(next)
	four := issue(t, "four", clientCA)
	install(four, four)
	server.CloseClientConnections()
	require.Equal(t, "four", read(t, client, get))
}

package rest_test

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/kubeskiff/skiff/rest"
)

func idToken(subject string, life time.Duration) string {
	claims := fmt.Appendf(nil, `{"sub":%q,"exp":%d}`, subject, time.Now().Add(life).Unix())
	return "header." + base64.RawURLEncoding.EncodeToString(claims) + ".signature"
}

// issuer is an identity provider whose refresh tokens are good for one use.
type issuer struct {
	*rest.Config
	mu                    sync.Mutex
	refreshToken, idToken string
	refreshes             int
}

func newIssuer(t *testing.T) *issuer {
	i := &issuer{refreshToken: rand.Text()}
	i.Config = serve(t, issue(t, "issuer", nil), func(w http.ResponseWriter, r *http.Request) {
		i.mu.Lock()
		defer i.mu.Unlock()
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path == "/.well-known/openid-configuration":
			fmt.Fprintf(w, `{"token_endpoint":"https://%s/token"}`, r.Host)
		case r.FormValue("refresh_token") != i.refreshToken || r.FormValue("client_secret") != "hush":
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprintf(w, `{"error":"invalid_grant","error_description":%q}`, r.FormValue("refresh_token"))
		default:
			i.refreshes++
			i.refreshToken, i.idToken = rand.Text(), idToken(fmt.Sprint(i.refreshes), time.Hour)
			fmt.Fprintf(w, `{"access_token":"unused","id_token":%q,"refresh_token":%q}`, i.idToken, i.refreshToken)
		}
	})
	return i
}

func (i *issuer) kubeconfig(idToken, refreshToken string) string {
	return fmt.Sprintf(`# my clusters
current-context: c
contexts: [{name: c, context: {cluster: c, user: me}}]
clusters: [{name: c, cluster: {server: "https://cluster.test"}}]
users:
- {name: other, user: {token: untouched}}
- name: me
  user:
    auth-provider:
      name: oidc
      config:
        idp-issuer-url: %s
        idp-certificate-authority-data: %s
        client-id: kubectl
        client-secret: hush
        refresh-token: %s
        id-token: %s
`, i.Host, base64.StdEncoding.EncodeToString(i.CAData), refreshToken, idToken)
}

func clientOf(t *testing.T, file string) *rest.Client {
	config, err := rest.LoadConfig(rest.LoadOptions{Path: file})
	require.NoError(t, err)
	return scripted(t, *config, echoAuthorization)
}

func TestAnExpiredIDTokenIsRefreshedOnceAndSaved(t *testing.T) {
	for _, asJSON := range []bool{false, true} {
		i := newIssuer(t)
		text := []byte(i.kubeconfig(idToken("old", time.Second), i.refreshToken))
		if asJSON {
			text, _ = yaml.YAMLToJSON(text)
		}
		file := writeFile(t, t.TempDir(), "config", string(text))
		for _, client := range []*rest.Client{clientOf(t, file), clientOf(t, file)} {
			got := read(t, client, get)
			require.Equal(t, "Bearer "+i.idToken, got)
		}
		require.Equal(t, "Bearer "+i.idToken, read(t, clientOf(t, file), get))
		require.Equal(t, 1, i.refreshes)

		saved, err := os.ReadFile(file)
		require.NoError(t, err)
		require.YAMLEq(t, i.kubeconfig(i.idToken, i.refreshToken), string(saved))
		require.Equal(t, asJSON, json.Valid(saved))
		require.True(t, asJSON || string(saved[:13]) == "# my clusters")
	}
}

func TestClientsWithoutAFileShareARefresh(t *testing.T) {
	i := newIssuer(t)
	kubeconfig, err := rest.ParseKubeconfig([]byte(i.kubeconfig("", i.refreshToken)))
	require.NoError(t, err)
	config, err := kubeconfig.Config("")
	require.NoError(t, err)
	require.Equal(t, read(t, scripted(t, *config, echoAuthorization), get), read(t, scripted(t, *config, echoAuthorization), get))
	require.Equal(t, 1, i.refreshes)
}

func TestATokenThatKubectlRefreshedMeanwhileIsUsed(t *testing.T) {
	i, dir := newIssuer(t), t.TempDir()
	client := clientOf(t, writeFile(t, dir, "config", i.kubeconfig(idToken("old", -time.Hour), "spent")))
	theirs := idToken("kubectl", time.Hour)
	writeFile(t, dir, "config", i.kubeconfig(theirs, i.refreshToken))
	require.Equal(t, "Bearer "+theirs, read(t, client, get))
	require.Zero(t, i.refreshes)
}

func TestAFailedRefreshSaysWhatToDoAndQuotesNoToken(t *testing.T) {
	for _, refreshToken := range []string{secret, ""} {
		file := writeFile(t, t.TempDir(), "config", newIssuer(t).kubeconfig(idToken("old", -time.Hour), refreshToken))
		err := failure(t, clientOf(t, file), get)
		require.ErrorContains(t, err, "log in again")
		requireNoSecret(t, err.Error())
	}
}

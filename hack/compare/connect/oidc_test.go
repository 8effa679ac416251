package connect

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/tools/clientcmd"
)

func jwt(claims string) string {
	return "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".signature"
}

// startIssuer takes the refresh token "first" once, and answers it with reply.
// Like many issuers, it wants the client's secret in the form and not in a header.
func startIssuer(t *testing.T, reply string) *httptest.Server {
	var spent atomic.Bool
	mux := http.NewServeMux()
	mux.HandleFunc("GET /realm/.well-known/openid-configuration", func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"token_endpoint":"https://%s/token"}`, r.Host)
	})
	mux.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if r.FormValue("client_secret") != "s&cret" || r.FormValue("refresh_token") != "first" || r.FormValue("scope") != "" || spent.Swap(true) {
			w.WriteHeader(http.StatusBadRequest)
			fmt.Fprint(w, `{"error":"invalid_grant"}`)
			return
		}
		fmt.Fprintf(w, `{"access_token":"unused",%s}`, reply)
	})
	issuer := httptest.NewTLSServer(mux)
	t.Cleanup(issuer.Close)
	return issuer
}

func TestOIDCGivesAndSavesTheSameTokens(t *testing.T) {
	expired, valid, fresh := jwt(`{"exp":1000}`), jwt(`{"exp":9e9}`), jwt(`{"exp":9000000001}`)
	const trusted = "idp-certificate-authority: ca.crt"
	server := startServer(t)
	for name, c := range map[string]struct {
		id, refresh, trust, reply, user string
		want, saved                     string
	}{
		"valid":                {id: valid, refresh: "first", want: valid, saved: valid + " first"},
		"valid, alone":         {id: valid, want: valid, saved: valid + " "},
		"expired":              {id: expired, refresh: "first", want: fresh, saved: fresh + " second"},
		"a quoted expiry":      {id: jwt(`{"exp":"1000"}`), refresh: "first", want: fresh, saved: fresh + " second"},
		"no expiry":            {id: jwt(`{}`), refresh: "first", want: fresh, saved: fresh + " second"},
		"no ID token":          {refresh: "first", want: fresh, saved: fresh + " second"},
		"an inline authority":  {refresh: "first", trust: "idp-certificate-authority-data: $CA", want: fresh, saved: fresh + " second"},
		"no new refresh token": {refresh: "first", reply: `"id_token":"` + fresh + `"`, want: fresh, saved: fresh + " first"},
		"beside a token":       {id: expired, refresh: "first", user: "token: own", want: "own", saved: expired + " first"},

		"expired, alone":          {id: expired, want: fails, saved: expired + " "},
		"a refused refresh token": {id: expired, refresh: "other", want: fails, saved: expired + " other"},
		"no new ID token":         {id: expired, refresh: "first", reply: `"expires_in":60`, want: fails, saved: expired + " first"},
		"an untrusted issuer":     {id: expired, refresh: "first", trust: "unused: x", want: fails, saved: expired + " first"},
	} {
		eachLibrary(t, name, func(t *testing.T, connect library) {
			issuer := startIssuer(t, cmp.Or(c.reply, `"id_token":"`+fresh+`","refresh_token":"second"`))
			trust := strings.ReplaceAll(cmp.Or(c.trust, trusted), "$CA", base64.StdEncoding.EncodeToString([]byte(authority(issuer))))
			// Both libraries remember tokens by the client's ID, for as long as the process runs.
			writeKubeconfig(t, server, "", fmt.Sprintf(`auth-provider: {name: oidc, config: {idp-issuer-url: "%s/realm/", %s,
  client-id: id-%s, client-secret: "s&cret", extra-scopes: groups, id-token: %q, refresh-token: %q}}, %s`,
				issuer.URL, trust, rand.Text(), c.id, c.refresh, c.user))
			require.Equal(t, c.want, connect.identity(t))

			file, err := clientcmd.LoadFromFile("users")
			require.NoError(t, err)
			saved := file.AuthInfos["test"].AuthProvider.Config
			require.Equal(t, c.saved, saved["id-token"]+" "+saved["refresh-token"])
			require.Equal(t, "groups", saved["extra-scopes"])
		})
	}
}

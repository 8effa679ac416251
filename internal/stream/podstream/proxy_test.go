package podstream

import (
	"io"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/rest"
)

func proxyClient(t *testing.T, handler http.HandlerFunc) *http.Client {
	return &http.Client{Transport: &Proxy{
		Client:  serve(t, rest.Config{}, handler),
		Path:    func() (string, error) { return "/pods/web/proxy", nil },
		Explain: func(err error) error { return err },
	}}
}

func TestProxyKeepsPathAndQuery(t *testing.T) {
	client := proxyClient(t, func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.RequestURI) })
	for _, target := range []string{"", "/", "?path=/x", "/a%2Fb//c%20d/?z=1&a=%2f&a;b", "/..a/b.."} {
		resp, err := client.Get("http://web" + target)
		require.NoError(t, err)
		seen, err := io.ReadAll(resp.Body)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		require.Equal(t, "/pods/web/proxy"+target, string(seen))
	}
}

func TestProxyRefusesWhatIsNotForThePod(t *testing.T) {
	client := proxyClient(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/pods/web/proxy/away" {
			t.Errorf("%s was requested", r.URL)
		}
		http.Redirect(w, r, "http://elsewhere/", http.StatusFound)
	})
	for _, c := range []struct{ path, header, want string }{
		{"/../log", "Accept", `has ".." in it`},
		{"/a/%2e%2e%2f%2E%2E/log", "Accept", `has ".." in it`},
		{"/", "authorization", "Authorization for itself"},
		{"/", "Impersonate-User", "Impersonate-User for itself"},
		{"/away", "Accept", "another host"},
	} {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://web"+c.path, nil)
		require.NoError(t, err)
		req.Header[c.header] = []string{"x"}
		_, err = client.Do(req)
		require.ErrorContains(t, err, c.want)
	}
}

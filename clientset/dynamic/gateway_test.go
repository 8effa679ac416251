package dynamic_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/clientset/dynamic"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
)

// routeless is a gateway that has lost its route to all but discovery.
type routeless struct{ next http.RoundTripper }

func (g routeless) RoundTrip(req *http.Request) (*http.Response, error) {
	if !strings.Contains(req.URL.Path, "/namespaces/") {
		return g.next.RoundTrip(req)
	}
	reply := httptest.NewRecorder()
	http.NotFound(reply, req)
	return reply.Result(), nil
}

func TestDeleteDoesNotTakeAGateways404ForAbsence(t *testing.T) {
	cfg := clustertest.Config(t)
	cfg.WrapTransport = func(next http.RoundTripper) http.RoundTripper { return routeless{next} }
	manifests, err := dynamic.Read(strings.NewReader("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a, namespace: default}"), "a.yaml")
	require.NoError(t, err)
	_, err = dynamic.New(clustertest.ClientFor(t, cfg)).Delete(t.Context(), manifests, dynamic.DeleteOptions{})
	require.ErrorContains(t, err, "404")
}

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

func TestApplyDoesNotTakeAGateways404ForAbsence(t *testing.T) {
	ns := clustertest.Namespace(t)
	mustApply(t, dynamic.New(clustertest.Client(t)), ns, settings, asSet(ns))
	dyn := intercepted(t, func(r *http.Request, next http.RoundTripper) (*http.Response, error) {
		if r.Method == http.MethodGet && strings.HasSuffix(r.URL.Path, "/settings") {
			next = routeless{next}
		}
		return next.RoundTrip(r)
	})
	other := asSet(ns)
	other.Prune.Set = "other"
	_, err := dyn.Apply(t.Context(), manifests(t, ns, settings), other)
	require.ErrorContains(t, err, "404", "the object is another set's")
}

package discovery_test

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/clientset/discovery"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

// documents is a server that hangs on every path that it has no reply for.
type documents map[string]string

func (d documents) RoundTrip(r *http.Request) (*http.Response, error) {
	reply, ok := d[r.URL.Path]
	if !ok {
		<-r.Context().Done()
		return nil, r.Context().Err()
	}
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(reply))}, nil
}

func TestAnOlderServersGroupThatHangsDoesNotHoldUpTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := discovery.New(clustertest.ClientFor(t, &rest.Config{Host: "http://127.0.0.1", Transport: documents{
			"/api":    `{"kind": "APIVersions", "versions": ["v1"]}`,
			"/api/v1": `{"groupVersion": "v1", "resources": []}`,
			"/apis": `{"kind": "APIGroupList", "groups": [
				{"name": "slow.example.com", "versions": [{"version": "v1"}]},
				{"name": "example.com", "versions": [{"version": "v2"}, {"version": "v1"}], "preferredVersion": {"version": "v1"}}]}`,
			"/apis/example.com/v1": `{"groupVersion": "example.com/v1", "resources": [{"name": "gnomes", "kind": "Gnome"}]}`,
			"/apis/example.com/v2": `{"groupVersion": "example.com/v2", "resources": [{"name": "gnomes", "kind": "Gnome"}]}`,
		}}))
		gnomes, err := d.ResourceFor(t.Context(), "gnome")
		require.NoError(t, err)
		require.Equal(t, "v1", gnomes.Version, "the preferred one")

		var unavailable *discovery.UnavailableError
		require.ErrorAs(t, failure(d.ResourceFor(t.Context(), "snails.slow.example.com")), &unavailable)
		require.Contains(t, unavailable.Groups, schema.GroupVersion{Group: "slow.example.com", Version: "v1"})
	})
}

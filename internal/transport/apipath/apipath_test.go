package apipath

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPathsAreReadAsByTheServer(t *testing.T) {
	for path, want := range map[string]Path{
		"/version":                                      {},
		"/apis/apps/v1":                                 {},
		"/api/v1/pods/":                                 {Resource: "pods"},
		"/api/v1/namespaces/web":                        {Resource: "namespaces", Name: "web"},
		"/api/v1/namespaces/web/finalize":               {Resource: "namespaces", Name: "web", Subresource: "finalize"},
		"/api/v1/namespaces/web/pods/a/proxy/b/c":       {"", "web", "pods", "a", "proxy"},
		"/apis/apps/v1/namespaces/web/deployments":      {"apps", "web", "deployments", "", ""},
		"/apis/example.com/v1/clusterwidgets/a/status/": {"example.com", "", "clusterwidgets", "a", "status"},
	} {
		require.Equal(t, want, Parse(path), path)
	}
}

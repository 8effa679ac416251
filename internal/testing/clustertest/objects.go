package clustertest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/version"
	"sigs.k8s.io/yaml"

	"github.com/kubeskiff/skiff/rest"
	"github.com/kubeskiff/skiff/testcluster"
)

// Namespace makes a fresh namespace on the shared server and returns its name.
func Namespace(t testing.TB) string {
	t.Helper()
	return NamespaceOn(t, Config(t))
}

// NamespaceOn makes a fresh namespace on cfg's server and returns its name.
func NamespaceOn(t testing.TB, cfg *rest.Config) string {
	t.Helper()
	var created metav1.PartialObjectMetadata
	require.NoError(t, call(t, cfg, rest.Request{
		Method: http.MethodPost,
		Path:   "/api/v1/namespaces",
		Body:   []byte(`{"metadata": {"generateName": "test-"}}`),
	}, &created))
	return created.Name
}

// MinorVersion returns the minor version of cfg's server, such as 37.
func MinorVersion(t testing.TB, cfg *rest.Config) int {
	t.Helper()
	var info version.Info
	require.NoError(t, call(t, cfg, rest.Request{Path: "/version"}, &info))
	minor, err := strconv.Atoi(info.Minor)
	require.NoError(t, err)
	return minor
}

// InstallCRD creates the CustomResourceDefinition in manifest (YAML or JSON),
// unless one of its name exists, and waits until its versions are served and in
// discovery.
func InstallCRD(t testing.TB, cfg *rest.Config, manifest string) {
	t.Helper()
	body, err := yaml.YAMLToJSON([]byte(manifest))
	require.NoError(t, err)
	var crd struct {
		Spec struct {
			Group    string
			Names    struct{ Plural string }
			Versions []struct {
				Name   string
				Served bool
			}
		}
	}
	require.NoError(t, json.Unmarshal(body, &crd))
	create := rest.Request{Method: http.MethodPost, Path: "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", Body: body}
	if err := call(t, cfg, create, &struct{}{}); !apierrors.IsAlreadyExists(err) {
		require.NoError(t, err)
	}
	for _, v := range crd.Spec.Versions {
		if v.Served {
			waitServed(t, cfg, "/apis/"+crd.Spec.Group+"/"+v.Name, crd.Spec.Names.Plural)
		}
	}
}

func waitServed(t testing.TB, cfg *rest.Config, groupVersionPath, plural string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var discovered metav1.APIResourceList
		require.NoError(c, call(t, cfg, rest.Request{Path: groupVersionPath}, &discovered))
		var names []string
		for _, r := range discovered.APIResources {
			names = append(names, r.Name)
		}
		require.Contains(c, names, plural)
		require.NoError(c, call(t, cfg, rest.Request{Path: groupVersionPath + "/" + plural}, &struct{}{}))
	}, 2*time.Minute, 50*time.Millisecond)
}

// Compact discards etcd's history up to now. The API server's watch cache keeps
// a history of its own until it restarts, unless --watch-cache=false.
func Compact(t testing.TB, c *testcluster.Cluster) {
	t.Helper()
	etcd := func(method, request string) []byte {
		resp, err := http.Post(c.EtcdURL()+"/v3/kv/"+method, "application/json", bytes.NewBufferString(request))
		require.NoError(t, err)
		defer resp.Body.Close()
		reply, err := io.ReadAll(resp.Body)
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, resp.StatusCode, "%s", reply)
		return reply
	}
	// A write makes every version seen so far an old one. "eA==" is the key "x".
	var put struct{ Header struct{ Revision string } }
	require.NoError(t, json.Unmarshal(etcd("put", `{"key": "eA=="}`), &put))
	etcd("compaction", fmt.Sprintf(`{"revision": %q, "physical": true}`, put.Header.Revision))
}

// call sends one JSON request on a client of its own, which leaves nothing open.
func call(t testing.TB, cfg *rest.Config, req rest.Request, reply any) error {
	client, err := rest.NewClient(cfg)
	if err != nil {
		return err
	}
	defer client.Close()
	req.Header = http.Header{"Accept": {"application/json"}, "Content-Type": {"application/json"}}
	data, err := client.Read(t.Context(), req)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, reply)
}

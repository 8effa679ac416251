package conformance

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/yaml"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

var (
	federation = schema.GroupVersion{Group: "federation", Version: "v1beta1"}
	// clusterStore is where the federation server keeps its objects.
	clusterStore = schema.GroupVersion{Group: "federation.example.com", Version: "v1beta1"}
)

// federationServer stands behind the aggregator, since a group without a dot
// cannot be a CRD. It only translates: names, and JSON to and from YAML and
// protobuf. The real server does the rest, on a CRD in another group.
type federationServer struct {
	store *rest.Client
	// received and sent are the sets of media types that have passed.
	received, sent sync.Map
}

func serveFederation(t *testing.T, cfg *rest.Config, cs *clientset.Clientset) *federationServer {
	ctx := t.Context()
	installCRD(t, cfg, clusterStore.WithResource("clusters"), "Cluster", false)
	f := &federationServer{store: clustertest.ClientFor(t, cfg)}
	server := httptest.NewTLSServer(f)

	service, err := cs.CoreV1().Services(clustertest.NamespaceOn(t, cfg)).Create(ctx, &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "federation"},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "localhost"},
	}, rest.CreateOptions{})
	require.NoError(t, err)
	apiServices, err := cs.Dynamic().ResourceFor(ctx, "apiservices")
	require.NoError(t, err)
	_, err = apiServices.Create(ctx, &unstructured.Unstructured{Object: map[string]any{
		"metadata": map[string]any{"name": "v1beta1.federation"},
		"spec": map[string]any{
			"group": federation.Group, "version": federation.Version, "groupPriorityMinimum": 100, "versionPriority": 1, "insecureSkipTLSVerify": true,
			"service": map[string]any{"namespace": service.Namespace, "name": service.Name, "port": server.Listener.Addr().(*net.TCPAddr).Port},
		},
	}}, rest.CreateOptions{})
	require.NoError(t, err)
	t.Cleanup(func() {
		f.store.Close()
		server.Close()
	})
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		_, err := cs.Discovery().ResourceForKind(ctx, federation.WithKind("Cluster"))
		require.NoError(c, err)
		_, err = cs.FederationV1beta1().Clusters().List(ctx, rest.ListOptions{})
		require.NoError(c, err)
	}, time.Minute, 100*time.Millisecond)
	return f
}

func rename(data []byte, from, to schema.GroupVersion) []byte {
	return bytes.ReplaceAll(data, []byte(from.String()), []byte(to.String()))
}

func (f *federationServer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch path := "/apis/" + federation.String(); {
	case r.URL.Path == path:
		w.Header().Set("Content-Type", rest.ContentTypeJSON)
		fmt.Fprint(w, federationResources)
	case strings.HasPrefix(r.URL.Path, path+"/"):
		f.translate(w, r)
	default:
		http.NotFound(w, r)
	}
}

const federationResources = `{"kind": "APIResourceList", "apiVersion": "v1", "groupVersion": "federation/v1beta1", "resources": [
	{"name": "clusters", "kind": "Cluster", "verbs": ["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"]},
	{"name": "clusters/status", "kind": "Cluster", "verbs": ["update"]}]}`

func (f *federationServer) translate(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	query.Del("export") // which a current server refuses
	body, bodyType := must(io.ReadAll(r.Body)), r.Header.Get("Content-Type")
	f.received.Store(bodyType, true)
	switch bodyType {
	case rest.ContentTypeProtobuf:
		body, bodyType = protobufToJSON(body), rest.ContentTypeJSON
	case rest.ContentTypeYAML:
		body, bodyType = must(yaml.YAMLToJSON(body)), rest.ContentTypeJSON
	}
	target := f.store.URL(string(rename([]byte(r.URL.Path), federation, clusterStore)), query)
	forward := must(http.NewRequestWithContext(r.Context(), r.Method, target.String(), bytes.NewReader(rename(body, federation, clusterStore))))
	forward.Header = http.Header{"Accept": {rest.ContentTypeJSON}, "Content-Type": {bodyType}}
	resp, err := f.store.RoundTrip(forward)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer resp.Body.Close()

	media, _, _ := strings.Cut(r.Header.Get("Accept"), ",")
	if media != rest.ContentTypeProtobuf && media != rest.ContentTypeYAML {
		media = rest.ContentTypeJSON
	}
	watching := query.Has("watch") && resp.StatusCode == http.StatusOK
	if watching && media == rest.ContentTypeProtobuf {
		media += ";stream=watch"
	}
	f.sent.Store(media, true)
	w.Header().Set("Content-Type", media)
	w.WriteHeader(resp.StatusCode)
	for documents := json.NewDecoder(resp.Body); ; {
		w.(http.Flusher).Flush()
		var document json.RawMessage
		if documents.Decode(&document) != nil {
			return
		}
		_, _ = w.Write(encodeAs(media, rename(document, clusterStore, federation)))
	}
}

func encodeAs(media string, document []byte) []byte {
	switch media {
	case rest.ContentTypeJSON:
		return fmt.Appendln(nil, string(document))
	case rest.ContentTypeYAML:
		return must(yaml.JSONToYAML(document))
	case rest.ContentTypeProtobuf:
		return jsonToProtobuf(document)
	}
	event := parse[metav1.WatchEvent](document)
	event.Object = runtime.RawExtension{Raw: jsonToProtobuf(event.Object.Raw)}
	frame := must(event.Marshal())
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(frame))), frame...)
}

package conformance

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/clientset/fake/internal/kinds"
)

// refusesMetadata reports whether a dry run finds fault with an object's
// metadata. A real server may well find its spec wanting too.
func (s *session) refusesMetadata(path, metadata string) (refused, served bool) {
	code, reply := s.do("POST", path+"?dryRun=All", "metadata: {"+metadata+"}")
	causes, _ := reply.at("details.causes").([]any)
	return slices.ContainsFunc(causes, func(cause any) bool {
		field := object(cause.(map[string]any)).text("field")
		return strings.HasPrefix(field, "metadata.") || field == "spec.template.labels" // a Job's name goes there
	}), code == 201 || code == 422
}

func TestEachKindHasItsOwnRulesForMetadata(t *testing.T) {
	genuine, imitation := servers(t)
	want, got := newSession(t, genuine), newSession(t, imitation)
	samples := []string{
		"generateName: a-", "generateName: A_", "name: a, finalizers: [cleanup]", "name: a, finalizers: [orphan, example.com/a]",
		"name: a.b, finalizers: [a.b]",
	}
	for _, name := range []string{"a", "1a", "a.b", "a.1", "Not_Valid", "a:b", "a-", "10.9.0.1", "010.9.0.1"} {
		samples = append(samples, fmt.Sprintf("name: %q", name))
	}
	for _, length := range []int{52, 53, 63, 64, 253, 254} {
		samples = append(samples, "name: "+strings.Repeat("a", length))
	}
	compared := 0
	for kind := range (kinds.Set{}).All() {
		if !slices.Contains(kind.Verbs, "watch") || kind.Kind == "CustomResourceDefinition" {
			continue
		}
		path := strings.Replace("/apis/"+kind.GroupVersion().String(), "/apis/v1", "/api/v1", 1)
		if kind.Namespaced {
			path += "/namespaces/$NS"
		}
		path += "/" + kind.Plural
		if response := want.send(t.Context(), "GET", path+"?limit=1", ""); response.Body.Close() != nil || response.StatusCode == http.StatusNotFound {
			continue
		}
		for _, metadata := range samples {
			refused, served := want.refusesMetadata(path, metadata)
			if served {
				compared++
				imitated, _ := got.refusesMetadata(path, metadata)
				assert.Equal(t, refused, imitated, "%s refuses %.70s", path, metadata)
			}
		}
	}
	require.Greater(t, compared, 60*len(samples))
}

func TestUnqualifiedFinalizers(t *testing.T) {
	conform(t, func(s *session) {
		s.want(201, "POST", configMaps, `metadata: {name: a}`)
		s.want(422, merge, configMaps+"/a", `metadata: {finalizers: [cleanup]}`)
		s.want(201, "POST", widgets, widget("name: a, finalizers: [cleanup]", ""))
		s.want(200, merge, widgets+"/a", `metadata: {finalizers: [cleanup, example.com]}`)
	})
}

func TestPodSelectorsMatchAlike(t *testing.T) {
	conform(t, func(s *session) {
		s.pod("a", "nodeName: node")
		s.want(200, merge, pods+"/a/status", `status: {podIP: 10.1.0.1, podIPs: [{ip: 10.1.0.1}]}`)
		for _, selector := range []string{"spec.host%3Dnode", "status.podIP%3D10.1.0.1", "status.podIPs%3D", "spec.restartPolicy%3DAlways"} {
			require.Equal(s, []string{"a"}, s.want(200, "GET", pods+"?fieldSelector="+selector, "").names(), selector)
		}
		require.Empty(s, s.want(200, "GET", pods+"?fieldSelector=status.podIPs%3D10.1.0.1", "").names())
	})
}

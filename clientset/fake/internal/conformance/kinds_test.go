package conformance

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubeskiff/skiff/clientset/fake/internal/kinds"
	"github.com/kubeskiff/skiff/rest"
)

// pod creates a pod, and leaves out of the transcript what admission adds to one.
func (s *session) pod(name, spec string) object {
	s.omitted = []string{"spec", "managedFields", "qosClass"}
	return s.want(201, "POST", pods, fmt.Sprintf(`{metadata: {name: %s, labels: {app: web}}, spec: {containers: [{name: c, image: i}], %s}}`, name, spec))
}

func TestPodsGetAGracePeriod(t *testing.T) {
	conform(t, func(s *session) {
		start := s.pod("loose", "").version()
		s.pod("bound", "nodeName: node")
		require.Equal(s, []string{"bound"}, s.want(200, "GET", pods+"?fieldSelector=spec.nodeName%3Dnode,spec.hostNetwork%3Dfalse", "").names())
		s.want(200, "DELETE", pods+"/loose", "")
		s.want(404, "GET", pods+"/loose", "")
		grace := func(options string) any {
			return s.want(200, "DELETE", pods+"/bound", options).at("metadata.deletionGracePeriodSeconds")
		}
		require.Equal(s, []any{30.0, 30.0, 30.0, 20.0, 0.0},
			[]any{grace(""), grace(""), grace("gracePeriodSeconds: 40"), grace("gracePeriodSeconds: 20"), grace("gracePeriodSeconds: 0")})
		s.watch(pods+"?watch=1&resourceVersion="+start, until("DELETED bound"))
	})
}

func TestBinding(t *testing.T) {
	conform(t, func(s *session) {
		s.pod("a", "")
		s.pod("b", "")
		s.want(409, "POST", pods+"/a/binding", `{metadata: {name: a, uid: other}, target: {name: node}}`)
		s.want(201, "POST", pods+"/a/binding", `{metadata: {name: a, annotations: {by: me}}, target: {name: node}}`)
		s.want(409, "POST", pods+"/a/binding", `{metadata: {name: a}, target: {name: other}}`)
		s.want(201, "POST", "/api/v1/namespaces/$NS/bindings", `{metadata: {name: b}, target: {name: node}}`)
		require.Equal(s, []string{"a", "b"}, s.want(200, "GET", pods+"?fieldSelector=spec.nodeName%3Dnode", "").names())
	})
}

func TestEvictionSpendsTheBudget(t *testing.T) {
	conform(t, func(s *session) {
		const budgets = "/apis/policy/v1/namespaces/$NS/poddisruptionbudgets"
		evict := func(code int, name string) {
			s.want(code, "POST", pods+"/"+name+"/eviction", fmt.Sprintf(`{apiVersion: policy/v1, kind: Eviction, metadata: {name: %s}}`, name))
		}
		for _, name := range []string{"a", "b"} {
			s.pod(name, "nodeName: node")
			s.want(200, merge, pods+"/"+name+"/status", `status: {phase: Running, conditions: [{type: Ready, status: "True"}]}`)
		}
		s.pod("pending", "")
		s.want(201, "POST", budgets, `{metadata: {name: web}, spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}`)
		evict(429, "a")
		s.want(200, merge, budgets+"/web/status", `status: {observedGeneration: 1, disruptionsAllowed: 1, currentHealthy: 2, desiredHealthy: 1}`)
		evict(201, "a")
		evict(429, "b")
		evict(201, "pending")
		evict(404, "missing")
		require.NotEmpty(s, s.want(200, "GET", pods+"/a", "").at("metadata.deletionTimestamp"))
	})
}

func TestPodSubresourcesChangeOnlyTheirPart(t *testing.T) {
	conform(t, func(s *session) {
		s.want(201, "POST", pods, `{metadata: {name: a}, spec: {containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]}}`)
		s.transcript, s.omitted = nil, []string{"spec", "managedFields", "qosClass", "uid", "resourceVersion"}
		pod := s.want(200, strategic, pods+"/a/ephemeralcontainers", `spec: {hostname: h, ephemeralContainers: [{name: debug, image: i}]}`)
		require.Len(s, pod.at("spec.ephemeralContainers"), 1)
		pod = s.want(200, strategic, pods+"/a/resize", `spec: {hostname: h, containers: [{name: c, resources: {requests: {cpu: 2}}}]}`)
		require.Contains(s, fmt.Sprint(pod.at("spec.containers")), "cpu:2")
		require.Nil(s, pod.at("spec.hostname"))
	})
}

func TestNamespaceWaitsForItsFinalizer(t *testing.T) {
	conform(t, func(s *session) {
		s.omitted = []string{"managedFields"}
		const path = "/api/v1/namespaces/$NS"
		require.Equal(s, "Active", s.want(200, "GET", path, "").at("status.phase"))
		require.Equal(s, "Terminating", s.want(200, "DELETE", path, "").at("status.phase"))
		s.want(200, "DELETE", path, "")
		s.want(200, "PUT", path+"/finalize", `{metadata: {name: $NS}, status: {phase: Terminating}}`)
		s.want(404, "GET", path, "")
	})
}

func TestSecretTakesStringData(t *testing.T) {
	conform(t, func(s *session) {
		s.omitted = []string{"managedFields"}
		secret := s.want(201, "POST", "/api/v1/namespaces/$NS/secrets", `{metadata: {name: a}, type: Opaque, stringData: {k: v}}`)
		require.Equal(s, "dg==", secret.at("data.k"))
	})
}

func TestEventsAreInBothGroups(t *testing.T) {
	conform(t, func(s *session) {
		s.want(201, "POST", "/apis/events.k8s.io/v1/namespaces/$NS/events", `{metadata: {name: a}, eventTime: "2030-01-01T00:00:00.000000Z",
			type: Normal, reason: Why, action: Did, note: hello, reportingController: me, reportingInstance: me, regarding: {kind: Pod, namespace: $NS, name: p}}`)
		require.Equal(s, []string{"a"}, s.want(200, "GET", "/api/v1/namespaces/$NS/events?fieldSelector=involvedObject.name%3Dp,source%3Dme", "").names())
		require.Equal(s, "hello", s.want(200, "GET", "/api/v1/namespaces/$NS/events/a", "")["message"])
	})
}

func TestVersionsOfACustomKindShareObjects(t *testing.T) {
	conform(t, func(s *session) {
		second := strings.Replace(widgets, "v1", "v2", 1) + "/a"
		s.want(201, apply, widgets+"/a?fieldManager=one", widget("name: a", "spec: {colour: red}"))
		require.Equal(s, "example.com/v2", s.want(200, "GET", second, "")["apiVersion"])
		s.want(404, "GET", second+"/status", "")
		s.want(409, apply, second+"?fieldManager=two", `{apiVersion: example.com/v2, kind: Widget, metadata: {name: a}, spec: {colour: blue}}`)
		require.Equal(s, 2.0, s.want(200, merge, second, `status: {replicas: 1}`).at("metadata.generation"), "v2 has no status subresource")
		s.want(200, "GET", widgets+"/a", "")
	})
}

func TestDeletingACRDDeletesItsObjects(t *testing.T) {
	conform(t, func(s *session) {
		const gadgets = "/apis/$NS.example.com/v1/gadgets"
		await := func(code int, path string) {
			require.Eventually(s, func() bool {
				response := s.send(context.Background(), "GET", path, "")
				response.Body.Close()
				return response.StatusCode == code
			}, time.Minute, 10*time.Millisecond, path)
		}
		const crd = `{metadata: {name: %s.$NS.example.com}, spec: {group: $NS.example.com, scope: Cluster, names: {plural: gadgets, kind: Gadget},
			versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`
		s.want(422, "POST", definitions, fmt.Sprintf(crd, "misnamed"))
		s.want(201, "POST", definitions, fmt.Sprintf(crd, "gadgets"))
		await(200, gadgets)
		s.want(201, "POST", gadgets, `{apiVersion: $NS.example.com/v1, kind: Gadget, metadata: {name: a, finalizers: [example.com/hold]}}`)
		s.want(200, "DELETE", definitions+"/gadgets.$NS.example.com", "")
		s.watch(gadgets+"?watch=1", func(event object) bool { return event.at("object.metadata.deletionTimestamp") != nil })
		s.want(200, merge, gadgets+"/a", `metadata: {finalizers: null}`)
		await(404, definitions+"/gadgets.$NS.example.com")
		await(404, gadgets)
		s.transcript = nil // a real server defaults a CRD, and establishes it in steps
	})
}

// Whatever both serve, they must describe, update and select alike.
func TestBuiltinKindsAgree(t *testing.T) {
	genuine, imitation := servers(t)
	described := func(client *rest.Client, prefix, plural string) (entries []string) {
		var list metav1.APIResourceList
		if data, err := client.Read(t.Context(), rest.Request{Path: prefix}); err == nil {
			require.NoError(t, json.Unmarshal(data, &list))
		}
		for _, r := range list.APIResources {
			if r.Name == plural {
				entries = append(entries, fmt.Sprint(r.Kind, r.SingularName, r.Namespaced, r.ShortNames, r.Verbs))
			} else if strings.HasPrefix(r.Name, plural+"/") {
				entries = append(entries, r.Name)
			}
		}
		return entries
	}
	want, got := newSession(t, genuine), newSession(t, imitation)
	compared := 0
	labels := sets.New("metadata.name", "metadata.namespace", "spec.unknown", "spec.host", "status.podIPs", "status.hostIP")
	for kind := range (kinds.Set{}).All() {
		labels = labels.Union(sets.KeySet(kind.Fields))
	}
	for kind := range (kinds.Set{}).All() {
		prefix := strings.Replace("/apis/"+kind.GroupVersion().String(), "/apis/v1", "/api/v1", 1)
		entries := described(genuine, prefix, kind.Plural)
		if entries == nil {
			continue
		}
		compared++
		require.Subset(t, described(imitation, prefix, kind.Plural), entries)
		if kind.Verbs[len(kind.Verbs)-1] != "watch" {
			continue
		}
		if kind.Namespaced {
			prefix += "/namespaces/$NS"
		}
		// The real server may go on to find the object invalid.
		code, _ := want.do("PUT", prefix+"/"+kind.Plural+"/missing?dryRun=All", `metadata: {name: missing}`)
		assert.Equal(t, code != 404, kind.CreateOnUpdate, "%s is created by an update: %d", kind.GroupVersionKind, code)

		for label := range labels {
			path := fmt.Sprintf("%s/%s?fieldSelector=%s%%3Dnone", prefix, kind.Plural, label)
			wantCode, _ := want.do("GET", path, "")
			gotCode, _ := got.do("GET", path, "")
			assert.Equal(t, wantCode, gotCode, path)
		}
	}
	require.Greater(t, compared, 60)
}

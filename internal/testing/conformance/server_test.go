package conformance

import (
	"flag"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
	"github.com/kubeskiff/skiff/testcluster"
)

// tally is what has happened on real servers.
type tally struct {
	ran     map[operation]bool
	ranRows map[string]bool // the rows that are not calls on objects
	listed  map[string]bool // groups and group versions
	// portsTaken is set if the ports of the control plane's components are in use.
	portsTaken bool
}

// session is a namespace on one server.
type session struct {
	*tally
	cfg       *rest.Config
	cs        *clientset.Clientset
	namespace string
	samples   fixtures
}

func newSession(t *testing.T, all *tally, cfg *rest.Config, contentType string) *session {
	namespace := clustertest.NamespaceOn(t, cfg)
	return &session{all, cfg, newClientset(t, cfg, contentType), namespace, fixturesIn(namespace)}
}

func TestEveryResourceWorksOnARealServer(t *testing.T) {
	all := &tally{ran: map[operation]bool{}, ranRows: map[string]bool{}, listed: map[string]bool{}}
	t.Run(testcluster.Version, func(t *testing.T) {
		cfg := clustertest.Launch(t, testcluster.Options{APIServerFlags: []string{"--feature-gates=AllAlpha=true,AllBeta=true"}}).Config()
		s := newSession(t, all, cfg, "")
		s.installCRDs(t)
		backend := serveFederation(t, cfg, s.cs)
		resources := s.resources(t)
		for _, contentType := range []string{rest.ContentTypeJSON, rest.ContentTypeYAML, rest.ContentTypeProtobuf} {
			t.Run(contentType, func(t *testing.T) {
				backend.received.Clear()
				backend.sent.Clear()
				newSession(t, all, cfg, contentType).runEach(t, resources)
				_, received := backend.received.Load(contentType)
				_, sent := backend.sent.Load(contentType)
				require.True(t, received && sent, "federation took it: %t; and sent it: %t", received, sent)
			})
		}
		s.exercise(t, resources)
	})
	for _, assets := range clustertest.OldServers() {
		t.Run(filepath.Base(assets), func(t *testing.T) {
			s := newSession(t, all, clustertest.Launch(t, testcluster.Options{Assets: assets}).Config(), "")
			s.exercise(t, slices.DeleteFunc(s.resources(t), func(r served) bool {
				_, ok := resourceClient(s.cs, operation{GroupVersionResource: r.GroupVersionResource}, "")
				if !ok {
					t.Logf("%s is retired and in no row, so it has no generated client", r.GroupVersionResource)
				}
				return !ok
			}))
		})
	}
	all.report(t)
}

// exercise comes last on a server, as the streams leave a node and a pod behind.
func (s *session) exercise(t *testing.T, resources []served) {
	t.Logf("%d resources", len(resources))
	s.runEach(t, resources)
	t.Run("documents", s.readDocuments)
	t.Run("streams", s.useStreams)
}

func (s *session) runEach(t *testing.T, resources []served) {
	for _, r := range resources {
		t.Run(r.Resource+"."+r.Version+"."+r.Group, func(t *testing.T) { lifecycle{s, r, t}.run() })
	}
}

// resources returns all that the server lists.
func (s *session) resources(t *testing.T) []served {
	_, lists, err := s.cs.Discovery().ServerGroupsAndResources(t.Context())
	require.NoError(t, err)
	var all []served
	for _, list := range lists {
		gv := must(schema.ParseGroupVersion(list.GroupVersion))
		s.listed[gv.Group], s.listed[gv.String()] = true, true
		verbs := map[string]map[string][]string{}
		for _, r := range list.APIResources {
			plural, subresource, _ := strings.Cut(r.Name, "/")
			if verbs[plural] == nil {
				verbs[plural] = map[string][]string{}
			}
			verbs[plural][subresource] = r.Verbs
			if subresource == "" && gv != clusterStore {
				all = append(all, served{gv.WithResource(plural), r.Kind, r.Namespaced, verbs[plural]})
			}
		}
	}
	return all
}

// installCRDs adds the custom resources, and the service catalog.
func (s *session) installCRDs(t *testing.T) {
	catalog := schema.GroupVersion{Group: "servicecatalog.k8s.io", Version: "v1beta1"}
	kinds := map[schema.GroupVersionResource]string{
		widgets: "Widget", gadgets: "Gadget",
		catalog.WithResource("clusterservicebrokers"): "ClusterServiceBroker",
		catalog.WithResource("clusterserviceclasses"): "ClusterServiceClass",
		catalog.WithResource("clusterserviceplans"):   "ClusterServicePlan",
		catalog.WithResource("servicebindings"):       "ServiceBinding",
		catalog.WithResource("servicebrokers"):        "ServiceBroker",
		catalog.WithResource("serviceinstances"):      "ServiceInstance",
	}
	for r, kind := range kinds {
		installCRD(t, s.cfg, r, kind, r != gadgets && !strings.HasPrefix(kind, "Cluster"))
	}
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		for r, kind := range kinds {
			_, err := s.cs.Discovery().ResourceForKind(t.Context(), r.GroupVersion().WithKind(kind))
			require.NoError(c, err)
		}
	}, time.Minute, 50*time.Millisecond)
}

func installCRD(t *testing.T, cfg *rest.Config, r schema.GroupVersionResource, kind string, namespaced bool) {
	scope, scale := "Cluster", ""
	if namespaced {
		scope = "Namespaced"
	}
	if r.Group == custom.Group {
		scale = "scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas}"
	}
	clustertest.InstallCRD(t, cfg, fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[3]s.%[1]s, annotations: {api-approved.kubernetes.io: "unapproved, for a test"}}
spec:
  group: %[1]s
  names: {plural: %[3]s, kind: %[4]s}
  scope: %[5]s
  versions:
    - name: %[2]s
      served: true
      storage: true
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
      subresources: {status: {}, %[6]s}
`, r.Group, r.Version, r.Resource, kind, scope, scale))
}

func (s *session) readDocuments(t *testing.T) {
	for _, r := range rows() {
		if _, isResource := r.operation(); isResource || strings.HasPrefix(r.path, "/logs/") {
			continue
		}
		found, err := readDocument(t.Context(), s.cs.Discovery(), r)
		if err != nil && strings.HasPrefix(r.path, "/apis/") { // the report checks that no server lists it
			require.ErrorIs(t, err, rest.ErrNotServed)
			continue
		}
		require.NoError(t, err, r.id)
		require.NotEmpty(t, found, r.id)
		s.ranRows[r.id] = true
	}
}

// report counts the rows that ran, and fails for any other that has no reason.
func (all *tally) report(t *testing.T) {
	if t.Failed() || strings.Contains(flag.Lookup("test.run").Value.String(), "/") { // only some subtests ran
		return
	}
	ran, others := 0, map[string][]string{}
	for _, r := range rows() {
		op, _ := r.operation()
		if all.ranRows[r.id] || all.ran[op] {
			ran++
			continue
		}
		reason := all.reason(r, op)
		assert.NotEmpty(t, reason, "%s did not run", r.id)
		others[reason] = append(others[reason], r.id)
	}
	t.Logf("%d of %d rows ran on a real server", ran, len(rows()))
	for _, reason := range slices.Sorted(maps.Keys(others)) {
		t.Logf("%d did not, as %s: %s", len(others[reason]), reason, strings.Join(others[reason], " "))
	}
}

func (all *tally) reason(r row, op operation) string {
	subject := r.subject()
	if op.Resource != "" {
		subject = op.GroupVersion().String()
	}
	switch {
	case strings.HasPrefix(r.path, "/logs/"):
		return "they read /var/log of the machine, which is not the test's"
	case op.Resource == "componentstatuses" && all.portsTaken:
		return "the server would probe ports that another program holds"
	case op.subresource == "proxy" && op.Resource != "nodes":
		return "a server refuses to proxy to a pod or service on loopback"
	case op.subresource == "proxy" && len(clustertest.OldServers()) == 0:
		return "only 1.21 proxies to a node on loopback, and SKIFF_TEST_OLD_SERVERS is not set"
	case !all.listed[subject] && len(clustertest.OldServers()) == 0:
		return "their version is retired, and SKIFF_TEST_OLD_SERVERS is not set"
	}
	return ""
}

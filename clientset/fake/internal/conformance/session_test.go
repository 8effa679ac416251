package conformance

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

// Paths, in which $NS stands for the session's namespace.
const (
	configMaps  = "/api/v1/namespaces/$NS/configmaps"
	pods        = "/api/v1/namespaces/$NS/pods"
	deployments = "/apis/apps/v1/namespaces/$NS/deployments"
	widgets     = "/apis/example.com/v1/namespaces/$NS/widgets"
	definitions = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
)

// Methods that stand for a PATCH with their media type.
const (
	merge     = "application/merge-patch+json"
	jsonPatch = "application/json-patch+json"
	strategic = "application/strategic-merge-patch+json"
	apply     = "application/apply-patch+yaml"
)

type object map[string]any

// at returns the value at a dotted path, or nil.
func (o object) at(path string) any {
	var value any = map[string]any(o)
	for name := range strings.SplitSeq(path, ".") {
		parent, _ := value.(map[string]any)
		value = parent[name]
	}
	return value
}

func (o object) text(path string) string { s, _ := o.at(path).(string); return s }

func (o object) version() string { return o.text("metadata.resourceVersion") }

func (o object) names() (names []string) {
	items, _ := o["items"].([]any)
	for _, item := range items {
		names = append(names, object(item.(map[string]any)).text("metadata.name"))
	}
	return names
}

// servers returns clients of the real server and of a new fake, both with the Widget CRD.
func servers(t *testing.T) (genuine, imitation *rest.Client) {
	crd, err := os.ReadFile("testdata/widgets.yaml")
	require.NoError(t, err)
	configs := []*rest.Config{clustertest.Config(t), fake.NewServer(t).Config()}
	for _, cfg := range configs {
		cfg.Logger = slog.New(slog.DiscardHandler) // warnings go in the transcript
		clustertest.InstallCRD(t, cfg, string(crd))
	}
	return clustertest.ClientFor(t, configs[0]), clustertest.ClientFor(t, configs[1])
}

// A session talks to one server, in a namespace of its own. It keeps a
// transcript from which all that may differ between servers is left out.
type session struct {
	require.TestingT
	client     *rest.Client
	namespace  string
	accept     string
	omitted    []string // names of fields to leave out of the transcript
	aliases    map[any]string
	transcript []any
}

func newSession(t require.TestingT, client *rest.Client) *session {
	s := &session{TestingT: t, client: client, aliases: map[any]string{}}
	namespace := s.want(201, "POST", "/api/v1/namespaces", `metadata: {generateName: test-}`)
	s.namespace, s.transcript = namespace.text("metadata.name"), nil
	return s
}

func (s *session) send(ctx context.Context, method, path, body string) *http.Response {
	target, err := url.Parse(strings.ReplaceAll(path, "$NS", s.namespace))
	require.NoError(s, err)
	data, err := yaml.YAMLToJSON([]byte(strings.ReplaceAll(body, "$NS", s.namespace)))
	require.NoError(s, err, body)
	if body == "" {
		data = nil
	}
	mediaType := "application/json"
	if strings.Contains(method, "/") {
		method, mediaType = http.MethodPatch, method
	}
	request, err := http.NewRequestWithContext(ctx, method, s.client.URL(target.Path, target.Query()).String(), strings.NewReader(string(data)))
	require.NoError(s, err)
	request.Header = http.Header{"Content-Type": {mediaType}, "Accept": {cmp.Or(s.accept, "application/json")}, "User-Agent": {"tester/1"}}
	response, err := s.client.RoundTrip(request)
	require.NoError(s, err)
	return response
}

// do sends a request, whose body is written in YAML, and records the reply.
func (s *session) do(method, path, body string) (int, object) {
	response := s.send(context.Background(), method, path, body)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	require.NoError(s, err)
	var reply object
	require.NoError(s, json.Unmarshal(data, &reply), "%s %s: %s", method, path, data)
	path, _, _ = strings.Cut(path, "?")
	s.transcript = append(s.transcript, []any{method + " " + path, response.StatusCode, response.Header["Warning"], s.scrub("", map[string]any(reply))})
	return response.StatusCode, reply
}

// want is do for a request whose status code is known.
func (s *session) want(code int, method, path, body string) object {
	got, reply := s.do(method, path, body)
	require.Equal(s, code, got, "%s %s %s\n%v", method, path, body, reply)
	return reply
}

// watch returns and records a watch's events, up to the first that last accepts.
func (s *session) watch(path string, last func(event object) bool) (events []object) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	response := s.send(ctx, "GET", path, "")
	defer response.Body.Close()
	require.Equal(s, 200, response.StatusCode, path)
	for decoder := json.NewDecoder(response.Body); len(events) == 0 || !last(events[len(events)-1]); {
		var event object
		require.NoError(s, decoder.Decode(&event), "after %v", events)
		events = append(events, event)
		if event["type"] != "BOOKMARK" {
			s.transcript = append(s.transcript, s.scrub("", map[string]any(event)))
		}
	}
	return events
}

// until ends a watch at an event, given as in summary.
func until(want string) func(object) bool {
	return func(event object) bool { return summary(event)[0] == want }
}

// summary describes each event, as in "ADDED a".
func summary(events ...object) (lines []string) {
	for _, event := range events {
		lines = append(lines, strings.TrimSpace(event.text("type")+" "+event.text("object.metadata.name")))
	}
	return lines
}

// scrub returns the value of a field without what is a server's own choice.
// UIDs and versions are numbered as they appear, so equal ones stay equal.
func (s *session) scrub(name string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		return s.scrubObject(value)
	case []any:
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = s.scrub(name, item)
		}
		if name == "managedFields" { // ordered by time
			slices.SortFunc(items, func(a, b any) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		}
		return items
	case string:
		switch {
		case value == "":
		case name == "uid", name == "resourceVersion":
			s.aliases[value] = cmp.Or(s.aliases[value], fmt.Sprint("#", len(s.aliases)))
			return s.aliases[value]
		case name == "continue", name == "time", strings.HasSuffix(name, "Timestamp"), strings.HasSuffix(name, "Time"):
			return "set"
		}
		return strings.ReplaceAll(value, s.namespace, "$NS")
	}
	return value
}

func (s *session) scrubObject(o map[string]any) any {
	if o["kind"] == "Status" && o["status"] == "Failure" {
		return []any{o["code"], o["reason"]}
	}
	scrubbed := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(o)) {
		value := o[name]
		if _, isList := o["items"]; isList && name == "metadata" {
			// A list's version counts writes to the whole cluster.
			meta := object(value.(map[string]any))
			value = map[string]any{"continue": meta.text("continue"), "remaining": meta["remainingItemCount"]}
		}
		if !slices.Contains(s.omitted, name) {
			scrubbed[name] = s.scrub(name, value)
		}
	}
	return scrubbed
}

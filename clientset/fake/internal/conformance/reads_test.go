package conformance

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSelectors(t *testing.T) {
	conform(t, func(s *session) {
		start := s.want(200, "GET", widgets, "").version()
		s.want(201, "POST", widgets, widget("name: a, labels: {tier: web}", "spec: {colour: red}"))
		s.want(201, "POST", widgets, widget("name: b, labels: {tier: db}", "spec: {colour: blue}"))
		s.want(201, "POST", widgets, widget("name: c", ""))
		for query, want := range map[string][]string{
			"labelSelector=tier%3Dweb":         {"a"},
			"labelSelector=tier+notin+(web)":   {"b", "c"},
			"fieldSelector=metadata.name!%3Db": {"a", "c"},
			"fieldSelector=spec.colour%3Dblue": {"b"},
			"fieldSelector=spec.colour%3D":     {"c"},
		} {
			require.Equal(s, want, s.want(200, "GET", widgets+"?"+query, "").names(), query)
			s.transcript = s.transcript[:len(s.transcript)-1] // the map's order is random
		}
		s.want(400, "GET", widgets+"?fieldSelector=spec.replicas%3D1", "")
		s.want(400, "GET", configMaps+"?watch=1&fieldSelector=data.k%3Dv", "")

		s.want(200, merge, widgets+"/b", `{metadata: {labels: {tier: web}}, spec: {colour: red}}`)
		s.want(200, merge, widgets+"/a", `{metadata: {labels: {tier: db}}, spec: {colour: blue}}`)
		for _, selector := range []string{"labelSelector=tier%3Dweb", "fieldSelector=spec.colour%3Dred"} {
			events := s.watch(widgets+"?watch=1&"+selector+"&resourceVersion="+start, until("DELETED a"))
			require.Equal(s, []string{"ADDED a", "ADDED b", "DELETED a"}, summary(events...))
		}
		require.Equal(s, []string{"b"}, s.want(200, "DELETE", widgets+"?labelSelector=tier%3Dweb", "").names())
		require.Equal(s, []string{"a", "c"}, s.want(200, "GET", widgets, "").names())
	})
}

func TestPagesShowOneMoment(t *testing.T) {
	conform(t, func(s *session) {
		for _, name := range []string{"e", "d", "c", "b", "a"} {
			s.want(201, "POST", configMaps, fmt.Sprintf(`metadata: {name: %s}`, name))
		}
		first := s.want(200, "GET", configMaps+"?limit=2", "")
		require.Equal(s, []string{"a", "b"}, first.names())
		s.want(200, "DELETE", configMaps+"/c", "")
		s.want(201, "POST", configMaps, `metadata: {name: cc}`)
		rest := s.want(200, "GET", configMaps+"?limit=3&continue="+first.text("metadata.continue"), "")
		require.Equal(s, []string{"c", "d", "e"}, rest.names())
		require.Equal(s, first.version(), rest.version())
		require.Empty(s, rest.text("metadata.continue"))
		require.Contains(s, s.want(200, "GET", configMaps+"?resourceVersionMatch=Exact&resourceVersion="+first.version(), "").names(), "c")
		s.want(504, "GET", configMaps+"?resourceVersion=999999999", "")
	})
}

func TestWatchReplaysWhatAListMissed(t *testing.T) {
	conform(t, func(s *session) {
		start := s.want(200, "GET", configMaps, "").version()
		s.want(201, "POST", configMaps, `metadata: {name: a}`)
		s.want(200, merge, configMaps+"/a", `data: {k: v}`)
		s.want(200, "DELETE", configMaps+"/a", "")
		for _, path := range []string{configMaps + "?watch=1&", "/api/v1/watch/namespaces/$NS/configmaps/a?"} {
			events := s.watch(path+"resourceVersion="+start, until("DELETED a"))
			require.Equal(s, []string{"ADDED a", "MODIFIED a", "DELETED a"}, summary(events...))
		}
	})
}

func TestStreamingListEndsWithABookmark(t *testing.T) {
	conform(t, func(s *session) {
		s.want(201, "POST", configMaps, `metadata: {name: a}`)
		s.want(200, merge, configMaps+"/a", `data: {k: v}`)
		events := s.watch(configMaps+"?watch=1&sendInitialEvents=true&resourceVersionMatch=NotOlderThan&allowWatchBookmarks=true", until("BOOKMARK"))
		require.Equal(s, []string{"ADDED a", "BOOKMARK"}, summary(events...))
		require.Equal(s, map[string]any{"k8s.io/initial-events-end": "true"}, events[1].at("object.metadata.annotations"))

		s.want(200, "DELETE", configMaps+"/a", "")
		resumed := s.watch(configMaps+"?watch=1&resourceVersion="+events[1].text("object.metadata.resourceVersion"), until("DELETED a"))
		require.Len(s, resumed, 1)
	})
}

func TestMetadataOnly(t *testing.T) {
	conform(t, func(s *session) {
		s.want(201, "POST", configMaps, `{metadata: {name: a}, data: {k: v}}`)
		s.accept = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"
		require.NotContains(s, s.want(200, "GET", configMaps+"/a", ""), "data")
		s.watch(configMaps+"?watch=1", until("ADDED a"))
		s.want(406, "GET", configMaps, "")
		s.accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
		require.Equal(s, []string{"a"}, s.want(200, "GET", configMaps, "").names())
	})
}

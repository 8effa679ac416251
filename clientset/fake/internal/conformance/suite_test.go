package conformance

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
)

// conform runs a test on both servers. It must pass on each, and all that they
// replied must agree.
func conform(t *testing.T, test func(s *session)) {
	genuine, imitation := servers(t)
	var want, got *session
	passed := t.Run("real", func(t *testing.T) { want = newSession(t, genuine); test(want) })
	passed = t.Run("fake", func(t *testing.T) { got = newSession(t, imitation); test(got) }) && passed
	if passed && want != nil && got != nil {
		if diff := difference(want, got); diff != "" {
			t.Error(diff)
		}
	}
}

// difference describes where two transcripts part, if they do.
func difference(want, got *session) string {
	for i := range min(len(want.transcript), len(got.transcript)) {
		if diff := cmp.Diff(want.transcript[i], got.transcript[i]); diff != "" {
			return fmt.Sprintf("reply %d differs (-real +fake):\n%s", i, diff)
		}
	}
	if len(want.transcript) != len(got.transcript) {
		return fmt.Sprintf("the real server gave %d replies and events, the fake %d", len(want.transcript), len(got.transcript))
	}
	return ""
}

func widget(metadata, rest string) string {
	return fmt.Sprintf(`{apiVersion: example.com/v1, kind: Widget, metadata: {%s}, %s}`, metadata, rest)
}

// deployment spells out every default, since the fake adds none.
func deployment(metadata string, replicas int, rest string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {%s}, spec: {
		replicas: %d, revisionHistoryLimit: 10, progressDeadlineSeconds: 600, strategy: {type: Recreate},
		selector: {matchLabels: {app: web}},
		template: {metadata: {labels: {app: web}}, spec: {
			dnsPolicy: ClusterFirst, restartPolicy: Always, schedulerName: default-scheduler, securityContext: {},
			terminationGracePeriodSeconds: 30, containers: [%s]}}}, %s}`, metadata, replicas, container("web"), rest)
}

func container(name string) string {
	return fmt.Sprintf(`{name: %s, image: "web:1", imagePullPolicy: Never, terminationMessagePath: /m, terminationMessagePolicy: File}`, name)
}

func TestCreateAssignsIdentity(t *testing.T) {
	conform(t, func(s *session) {
		a := s.want(201, "POST", configMaps, `{metadata: {name: a, uid: mine, creationTimestamp: "2001-01-01T00:00:00Z"}, data: {k: v}}`)
		require.Len(s, a.text("metadata.uid"), 36)
		require.NotEmpty(s, a.version())
		require.NotContains(s, a.text("metadata.creationTimestamp"), "2001")
		require.Equal(s, a, s.want(200, "GET", configMaps+"/a", ""))
		s.want(409, "POST", configMaps, `metadata: {name: a}`)
		s.want(404, "GET", configMaps+"/b", "")

		s.omitted = []string{"name"}
		require.Regexp(s, `^job-[a-z0-9]{5}$`, s.want(201, "POST", configMaps, `metadata: {generateName: job-}`).text("metadata.name"))
	})
}

func TestBadRequestsAreRefused(t *testing.T) {
	conform(t, func(s *session) {
		s.want(201, "POST", configMaps, `metadata: {name: a}`)
		s.want(422, "POST", configMaps, `metadata: {}`)
		s.want(422, "POST", configMaps, `metadata: {name: a/b}`)
		s.want(422, "POST", configMaps, `metadata: {name: b, labels: {k: "not a label"}}`)
		s.want(400, "POST", configMaps, `metadata: {name: b, namespace: other}`)
		s.want(400, "POST", configMaps, `{kind: Secret, metadata: {name: b}}`)
		s.want(400, "POST", configMaps, `{metadata: {name: b}, data: {k: 1}}`)
		s.want(500, "POST", configMaps, `metadata: {name: b, resourceVersion: "5"}`)
		s.want(422, "POST", configMaps+"?dryRun=Some", `metadata: {name: b}`)
		s.want(405, "POST", "/api/v1/configmaps", `metadata: {name: b}`)
		s.want(400, "POST", widgets, `metadata: {name: b}`)
		s.want(422, "POST", widgets, widget("name: Not_DNS", ""))
		s.want(400, "PUT", configMaps+"/a", `metadata: {name: b}`)
		s.want(404, "PUT", configMaps+"/b", `metadata: {name: b}`)
		s.want(404, "GET", configMaps+"/a/status", "")
		s.want(405, "DELETE", "/api/v1/namespaces", "")
		s.want(400, "GET", configMaps+"?labelSelector=a+b", "")
		s.want(400, "GET", configMaps+"?limit=1&continue=nonsense", "")
		s.want(422, "GET", configMaps+"?watch=1&sendInitialEvents=true", "")
		s.want(415, "application/unknown", configMaps+"/a", `{}`)
		s.want(422, "DELETE", configMaps+"/a", `propagationPolicy: Sideways`)
	})
}

func TestUnknownFields(t *testing.T) {
	conform(t, func(s *session) {
		require.NotContains(s, s.want(201, "POST", configMaps, `{metadata: {name: a}, date: {}}`), "date")
		s.want(201, "POST", configMaps+"?fieldValidation=Ignore", `{metadata: {name: b}, date: {}}`)
		s.want(400, "POST", configMaps+"?fieldValidation=Strict", `{metadata: {name: c}, date: {}}`)
		s.want(422, merge, configMaps+"/a?fieldValidation=Strict", `date: {}`)
		w := s.want(201, "POST", widgets, widget("name: a", `spec: {color: red, colour: null, extra: {any: [1]}, ports: [{name: p, x: 1}]}`))
		require.Equal(s, map[string]any{"extra": map[string]any{"any": []any{1.0}}, "ports": []any{map[string]any{"name": "p"}}}, w["spec"])
	})
}

func TestUpdateChecksVersionAndUID(t *testing.T) {
	conform(t, func(s *session) {
		first := s.want(201, "POST", configMaps, `metadata: {name: a}`).version()
		body := fmt.Sprintf(`{metadata: {name: a, resourceVersion: %q}, data: {k: v}}`, first)
		second := s.want(200, "PUT", configMaps+"/a", body).version()
		require.NotEqual(s, first, second)
		require.Contains(s, s.want(409, "PUT", configMaps+"/a", body)["message"], "the object has been modified; please apply your changes")
		require.Equal(s, second, s.want(200, "PUT", configMaps+"/a", `{metadata: {name: a}, data: {k: v}}`).version(), "a no-op")
		s.want(409, "PUT", configMaps+"/a", `metadata: {name: a, uid: other}`)
		s.want(409, merge, configMaps+"/a", body)
		s.want(422, merge, configMaps+"/a", `metadata: {uid: other}`)

		s.want(201, "POST", widgets, widget("name: a", ""))
		s.want(422, "PUT", widgets+"/a", widget("name: a", ""))
		s.want(201, "PUT", "/apis/coordination.k8s.io/v1/namespaces/$NS/leases/a", `metadata: {name: a}`)
	})
}

func TestStatusIsSeparateFromSpec(t *testing.T) {
	conform(t, func(s *session) {
		for _, c := range [][2]string{
			{deployments, deployment("name: a", 1, "status: {replicas: 7}")},
			{widgets, widget("name: a", "spec: {replicas: 1}, status: {replicas: 7}")},
		} {
			state := func(o object) []any {
				return []any{o.at("metadata.generation"), o.at("spec.replicas"), o.at("status.replicas")}
			}
			path := c[0] + "/a"
			require.Equal(s, []any{1.0, 1.0, nil}, state(s.want(201, "POST", c[0], c[1])))
			require.Equal(s, []any{2.0, 2.0, nil}, state(s.want(200, merge, path, `{spec: {replicas: 2}, status: {replicas: 2}}`)))
			require.Equal(s, []any{2.0, 2.0, 3.0}, state(s.want(200, merge, path+"/status", `{spec: {replicas: 3}, status: {replicas: 3}}`)))
			require.Equal(s, []any{2.0, 2.0, 3.0}, state(s.want(200, merge, path, `metadata: {labels: {a: b}}`)))
			s.want(200, merge, path+"/status", `metadata: {labels: {a: c}, annotations: {a: c}}`)
			s.want(200, merge, path, `metadata: {annotations: {a: d}}`)
		}
	})
}

func TestScale(t *testing.T) {
	conform(t, func(s *session) {
		for _, c := range [][2]string{{deployments, deployment("name: a", 1, "")}, {widgets, widget("name: a", "spec: {replicas: 1}")}} {
			path := c[0] + "/a"
			s.want(201, apply, path+"?fieldManager=owner", c[1])
			first := s.want(200, "GET", path+"/scale", "").version()
			const scale = `{apiVersion: autoscaling/v1, kind: Scale, metadata: {name: a, resourceVersion: %q}, spec: {replicas: %d}}`
			s.want(409, apply, path+"/scale?fieldManager=scaler", fmt.Sprintf(scale, "", 4))
			s.want(200, "PUT", path+"/scale", fmt.Sprintf(scale, first, 3))
			s.want(409, "PUT", path+"/scale", fmt.Sprintf(scale, first, 4))
			s.want(422, "PUT", path+"/scale", fmt.Sprintf(scale, "", -1))
			s.want(409, apply, path+"?fieldManager=owner", c[1])
			s.want(200, merge, path+"/scale", `spec: {replicas: 0}`)
			require.Equal(s, 0.0, s.want(200, "GET", path, "").at("spec.replicas"))
		}
	})
}

func TestFinalizersHoldAnObject(t *testing.T) {
	conform(t, func(s *session) {
		start := s.want(201, "POST", widgets, widget("name: a, finalizers: [example.com/hold]", "")).version()
		s.want(409, "DELETE", widgets+"/a", `preconditions: {uid: other}`)
		s.want(409, "DELETE", widgets+"/a", `preconditions: {resourceVersion: "1"}`)
		s.want(200, "DELETE", widgets+"/a", "")
		s.want(200, "DELETE", widgets+"/a", "")
		require.NotEmpty(s, s.want(200, "GET", widgets+"/a", "").at("metadata.deletionTimestamp"))
		s.want(422, merge, widgets+"/a", `metadata: {finalizers: [example.com/hold, example.com/new]}`)
		s.want(200, merge, widgets+"/a", `metadata: {finalizers: null}`)
		s.want(404, "GET", widgets+"/a", "")
		require.Equal(s, []string{"MODIFIED a", "DELETED a"}, summary(s.watch(widgets+"?watch=1&resourceVersion="+start, until("DELETED a"))...))
	})
}

func TestDryRunStoresNothing(t *testing.T) {
	conform(t, func(s *session) {
		s.want(201, "POST", configMaps+"?dryRun=All", `metadata: {name: a}`)
		before := s.want(201, "POST", configMaps, `metadata: {name: a}`)
		s.want(409, "POST", configMaps+"?dryRun=All", `metadata: {name: a}`)
		require.Equal(s, "v", s.want(200, merge, configMaps+"/a?dryRun=All", `data: {k: v}`).at("data.k"))
		s.want(200, "DELETE", configMaps+"/a?dryRun=All", "")
		s.want(200, "DELETE", configMaps, `dryRun: [All]`)
		require.Equal(s, before, s.want(200, "GET", configMaps+"/a", ""))
	})
}

func TestPatches(t *testing.T) {
	conform(t, func(s *session) {
		path := deployments + "/a"
		containers := func(o object) int { return len(o.at("spec.template.spec.containers").([]any)) }
		sidecar := fmt.Sprintf(`spec: {template: {spec: {containers: [%s]}}}`, container("sidecar"))
		s.want(201, "POST", deployments, deployment("name: a", 1, ""))
		require.Equal(s, 2, containers(s.want(200, strategic, path, sidecar)))
		require.Equal(s, 1, containers(s.want(200, merge, path, sidecar)))
		require.Equal(s, 5.0, s.want(200, jsonPatch, path, `[{op: copy, from: /spec/replicas, path: /spec/minReadySeconds}, {op: replace, path: /spec/replicas, value: 5}]`).at("spec.replicas"))
		s.want(200, jsonPatch, path, `[]`)
		s.want(422, jsonPatch, path, `[{op: test, path: /spec/replicas, value: 6}]`)
		s.want(400, jsonPatch, path, `{}`)
		s.want(400, merge, path, `[]`)
		s.want(422, merge, path, `spec: {replicas: many}`)
		s.want(400, merge, path, `metadata: {name: b}`)
		s.want(404, merge, deployments+"/b", `{}`)
		s.want(415, strategic, widgets+"/a", `{}`)
	})
}

func TestApplyTracksOwners(t *testing.T) {
	conform(t, func(s *session) {
		port := func(name string, number int) string {
			return widget("name: a", fmt.Sprintf(`spec: {ports: [{name: %s, port: %d}]}`, name, number))
		}
		as := widgets + "/a?fieldManager="
		s.want(422, apply, as, port("http", 80))
		s.want(404, apply, widgets+"/a/status?fieldManager=one", port("http", 80))
		first := s.want(201, apply, as+"one", port("http", 80)).version()
		require.Equal(s, first, s.want(200, apply, as+"one", port("http", 80)).version())
		require.Len(s, s.want(200, apply, as+"two", port("dns", 53)).at("spec.ports"), 2)
		require.Contains(s, s.want(409, apply, as+"three", port("http", 81))["message"], `conflict with "one"`)
		s.want(200, apply, as+"three&force=true", port("http", 81))
		require.Len(s, s.want(200, apply, as+"two", widget("name: a", "")).at("spec.ports"), 1)
		s.want(200, apply, widgets+"/a/status?fieldManager=one", widget("name: a", "status: {replicas: 1}"))
		s.want(500, apply, as+"one", widget("name: a", "spec: {color: red}"))

		s.want(201, apply, deployments+"/a?fieldManager=one", deployment("name: a", 1, ""))
		both := s.want(200, apply, deployments+"/a?fieldManager=two",
			fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {template: {spec: {containers: [%s]}}}}`, container("sidecar")))
		require.Len(s, both.at("spec.template.spec.containers"), 2)
	})
}

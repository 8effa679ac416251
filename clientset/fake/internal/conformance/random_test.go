package conformance

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// TestMain makes runs repeatable and short. Flags such as -rapid.seed=0
// -rapid.checks=1000 search further.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "25"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// A subject is a kind with the documents to send for it.
type subject struct {
	Path     string
	typeMeta string
	whole    func(metadata string, n int) string
	parts    []string // each with a place for a number
	subs     []string
}

var subjects = []subject{
	{
		Path: configMaps, typeMeta: "apiVersion: v1, kind: ConfigMap",
		whole: func(metadata string, n int) string {
			return fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {%s}, data: {a: "%d"}}`, metadata, n)
		},
		parts: []string{`data: {a: "%d"}`, `data: {b: "%d"}`},
		subs:  []string{""},
	},
	{
		Path: widgets, typeMeta: "apiVersion: example.com/v1, kind: Widget",
		whole: func(metadata string, n int) string {
			return widget(metadata, fmt.Sprintf(`spec: {replicas: %d}, status: {replicas: %[1]d}`, n))
		},
		parts: []string{`spec: {replicas: %d}`, `spec: {ports: [{name: p%d, port: 1}]}`, `spec: {extra: {k: %d}}`, `status: {replicas: %d}`},
		subs:  []string{"", "", "/status"},
	},
	{
		Path: deployments, typeMeta: "apiVersion: apps/v1, kind: Deployment",
		whole: func(metadata string, n int) string {
			return deployment(metadata, n, fmt.Sprintf("status: {replicas: %d}", n))
		},
		subs: []string{"", "", "/status", "/scale"},
	},
}

// A step is a request. In its body, VERSION and UID stand for what the server
// has told of the object: the latest, or the one before if Stale.
type step struct {
	Name, Method, Path, Body string
	Stale                    bool
}

func pick[T any](t *rapid.T, from ...T) T { return rapid.SampledFrom(from).Draw(t, "choice") }

func (k subject) step(t *rapid.T) step {
	name, n, sub := pick(t, "a", "a", "b"), pick(t, 1, 2, 3), pick(t, k.subs...)
	metadata := "name: " + name +
		pick(t, "", ", labels: {tier: web}", ", labels: {tier: db}") +
		pick(t, "", "", ", annotations: {note: x}") +
		pick(t, "", "", ", finalizers: [example.com/hold]", ", finalizers: []")
	guard := pick(t, "", "", ", resourceVersion: VERSION", ", uid: UID")
	dryRun := pick(t, "", "", "", "", "", "&dryRun=All")
	query := "?fieldManager=" + pick(t, "one", "two") + dryRun
	path := k.Path + "/" + name
	whole, partial := k.whole(metadata+guard, n), k.whole(metadata+guard, n)
	if sub == "/scale" {
		whole = fmt.Sprintf(`{apiVersion: autoscaling/v1, kind: Scale, metadata: {name: %s}, spec: {replicas: %d}}`, name, n)
		partial = whole
	} else if k.parts != nil {
		partial = fmt.Sprintf("{%s, metadata: {%s}, %s}", k.typeMeta, metadata+guard, fmt.Sprintf(pick(t, k.parts...), n))
	}
	// A real server keeps a custom object's applied empty list out of sight,
	// and drops it in a write that looks like a no-op.
	applied := strings.Replace(partial, ", finalizers: []", "", 1)
	selector := pick(t, "", "labelSelector=tier%3Dweb", "labelSelector=!tier", "fieldSelector=metadata.name%3Da")
	s := pick(t,
		step{Method: "POST", Path: k.Path + query, Body: k.whole(metadata, n)},
		step{Method: apply, Path: path + sub + query + pick(t, "", "&force=true"), Body: applied},
		step{Method: "PUT", Path: path + sub + query, Body: whole},
		step{Method: merge, Path: path + sub + query, Body: partial},
		step{Method: strategic, Path: path + sub + query, Body: partial},
		step{Method: jsonPatch, Path: path + query, Body: pick(t, `[{op: remove, path: /metadata/finalizers}]`, `[{op: add, path: /metadata/labels/tier, value: web}]`)},
		step{Method: "DELETE", Path: path, Body: pick(t, "", "", "dryRun: [All]", "preconditions: {uid: UID}", "preconditions: {resourceVersion: VERSION}",
			"propagationPolicy: Foreground", "propagationPolicy: Orphan", "propagationPolicy: Background")},
		step{Method: "DELETE", Path: k.Path + "?" + selector + dryRun},
		step{Method: "GET", Path: path + sub},
		step{Method: "GET", Path: k.Path + "?" + selector},
	)
	s.Name, s.Stale = name, pick(t, false, false, true)
	return s
}

// play sends the steps, then reads what watches make of them.
func (k subject) play(s *session, steps []step) {
	start := s.want(200, "GET", k.Path, "").version()
	seen := map[string][2]object{} // by name: the latest state, and the one before
	for _, step := range steps {
		known := seen[step.Name][0]
		if step.Stale {
			known = seen[step.Name][1]
		}
		body := strings.NewReplacer("VERSION", `"`+cmp.Or(known.version(), "1")+`"`, "UID", cmp.Or(known.text("metadata.uid"), "none")).Replace(step.Body)
		if _, reply := s.do(step.Method, step.Path, body); reply.text("metadata.uid") != "" && reply.version() != seen[step.Name][0].version() {
			seen[step.Name] = [2]object{reply, seen[step.Name][0]}
		}
	}
	s.want(201, "POST", k.Path, k.whole("name: end, labels: {tier: web}", 1))
	for _, selector := range []string{"", "&labelSelector=tier%3Dweb"} {
		s.watch(k.Path+"?watch=1&resourceVersion="+start+selector, until("ADDED end"))
	}
}

func TestRandomRequestsGetTheSameRepliesAndEvents(t *testing.T) {
	genuine, imitation := servers(t)
	for _, k := range subjects {
		t.Run(k.Path[strings.LastIndex(k.Path, "/")+1:], rapid.MakeCheck(func(t *rapid.T) {
			steps := rapid.SliceOfN(rapid.Custom(k.step), 10, 30).Draw(t, "steps")
			// Either server stores a no-op if the turn of a second reorders its
			// managedFields. A true difference is there on every try.
			var diff string
			for range 5 {
				want, got := newSession(t, genuine), newSession(t, imitation)
				k.play(want, steps)
				k.play(got, steps)
				diff = difference(want, got)
				if diff == "" {
					return
				}
			}
			t.Fatal(diff)
		}))
	}
}

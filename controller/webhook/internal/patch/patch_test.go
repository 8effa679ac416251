package patch

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/kubeskiff/skiff/internal/codec"
)

// patched returns the document after the patch for a change, applied by the
// library that the API server uses.
func patched[T any](t require.TestingT, document string, change func(*T)) string {
	obj := new(T)
	require.NoError(t, codec.UnmarshalJSON([]byte(document), obj))
	data, err := Record([]byte(document), "example.com", obj, func() error { change(obj); return nil })
	require.NoError(t, err)
	if data == nil {
		return document
	}
	operations, err := jsonpatch.DecodePatch(data)
	require.NoError(t, err)
	result, err := operations.Apply([]byte(document))
	require.NoError(t, err, "%s", data)
	return string(result)
}

type sample struct {
	Options struct {
		Mode  string `json:"mode,omitempty"`
		Count int    `json:"count"`
	} `json:"options,omitzero"`
	Rules []rule `json:"rules"`
	Extra any    `json:"extra,omitempty"`
}

type rule struct {
	Host   string   `json:"host,omitempty"`
	Port   int      `json:"port,omitempty"`
	Weight int      `json:"weight"`
	Paths  []string `json:"paths"`
}

func TestPatchHoldsOnlyTheChange(t *testing.T) {
	for name, c := range map[string]struct {
		document, want string
		change         func(*sample)
	}{
		"a missing parent gains no zeros":   {`{}`, `{"options":{"mode":"a"}}`, func(s *sample) { s.Options.Mode = "a" }},
		"a null parent":                     {`{"options":null}`, `{"options":{"mode":"a"}}`, func(s *sample) { s.Options.Mode = "a" }},
		"a struct that was zero":            {`{"options":{"x":1}}`, `{"options":{"x":1,"mode":"a"}}`, func(s *sample) { s.Options.Mode = "a" }},
		"a struct that becomes zero":        {`{"options":{"x":1,"mode":"a"}}`, `{"options":{"x":1}}`, func(s *sample) { s.Options.Mode = "" }},
		"a zero that is assigned":           {`{"options":{"count":1}}`, `{"options":{"count":0}}`, func(s *sample) { s.Options.Count = 0 }},
		"a list that becomes nil":           {`{"rules":[{}]}`, `{}`, func(s *sample) { s.Rules = nil }},
		"a new item has its required zeros": {`{}`, `{"rules":[{"host":"a","weight":0}]}`, func(s *sample) { s.Rules = []rule{{Host: "a"}} }},
		"an untyped null":                   {`{}`, `{"extra":{"a":null}}`, func(s *sample) { s.Extra = map[string]any{"a": nil} }},
		"twins without names":               {`{"rules":[{"x":1},{"x":2}]}`, `{"rules":[{"x":1,"port":1},{"x":2}]}`, func(s *sample) { s.Rules[0].Port = 1 }},
		"items without names move and change": {
			`{"rules":[{"host":"a","x":1},{"host":"b","x":2},{"host":"c","x":3}]}`, `{"rules":[{"host":"c","x":3,"port":1},{"host":"b","x":2,"port":1}]}`,
			func(s *sample) { s.Rules = []rule{{Host: "c", Port: 1}, {Host: "b", Port: 1}} },
		},
	} {
		t.Run(name, func(t *testing.T) { require.JSONEq(t, c.want, patched(t, c.document, c.change)) })
	}
}

func TestANewNameIsANewItemUnlessTheRestIsIntact(t *testing.T) {
	const document = `{"spec":{"containers":[{"name":"a","image":"a","x":1}]}}`
	require.JSONEq(t, `{"spec":{"containers":[{"name":"b","image":"a","x":1}]}}`,
		patched(t, document, func(p *corev1.Pod) { p.Spec.Containers[0].Name = "b" }))
	require.JSONEq(t, `{"spec":{"containers":[{"name":"b","image":"b"}]}}`,
		patched(t, document, func(p *corev1.Pod) { p.Spec.Containers[0] = corev1.Container{Name: "b", Image: "b"} }))
}

func TestAnItemWithoutAKeyIsKnownByTheValuesThatItKeeps(t *testing.T) {
	const document = `{"rules":[{"host":"a","port":80,"x":1},{"host":"b","port":80,"x":2}]}`
	for want, change := range map[string]func(*sample){
		`{"host":"a","port":1,"x":1},{"host":"b","port":1,"x":2}`: func(s *sample) { s.Rules[0].Port, s.Rules[1].Port = 1, 1 },
		`{"host":"b","port":80,"weight":1,"x":2},{"host":"a","port":80,"x":1}`: func(s *sample) {
			s.Rules[1].Weight = 1
			slices.Reverse(s.Rules)
		},
	} {
		require.JSONEq(t, `{"rules":[`+want+`]}`, patched(t, document, change))
	}
	// The first item comes to look as the second did.
	require.JSONEq(t, `{"rules":[{"port":80,"x":1},{"host":"b","port":80,"x":2}]}`,
		patched(t, `{"rules":[{"x":1},{"port":80,"x":2}]}`, func(s *sample) { s.Rules[0].Port, s.Rules[1].Host = 80, "b" }))
}

func TestAnUnknownFieldIsNeverGuessedOntoAnItem(t *testing.T) {
	const document = `{"rules":[{"host":"a","port":80,"weight":1,"x":1},{"host":"b","port":80,"weight":2,"x":2}]}`
	for name, rules := range map[string][]rule{
		"one replaced":           {{Host: "c", Port: 80}, {Host: "b", Port: 80, Weight: 2}},
		"one dropped, one edit":  {{Host: "B", Port: 80}},
		"reversed and reweighed": {{Host: "b", Port: 80, Weight: 1}, {Host: "a", Port: 80, Weight: 2}},
		"one dropped, one added": {{Host: "b", Port: 80, Weight: 2}, {Host: "c", Port: 80, Weight: 1}},
	} {
		var s sample
		require.NoError(t, codec.UnmarshalJSON([]byte(document), &s))
		_, err := Record([]byte(document), "example.com", &s, func() error { s.Rules = rules; return nil })
		require.ErrorContains(t, err, "lacks the field rules[0].x", name)

		var got sample
		known := strings.NewReplacer(`,"x":1`, "", `,"x":2`, "").Replace(document)
		require.NoError(t, json.Unmarshal([]byte(patched(t, known, func(s *sample) { s.Rules = rules })), &got))
		require.Equal(t, rules, got.Rules, name)
	}
}

func TestANewValueOfABuiltInKindHasNoZeros(t *testing.T) {
	require.JSONEq(t, `{"spec":{"containers":[{"name":"a","livenessProbe":{"httpGet":{"httpHeaders":[{"name":"h"}]}},"securityContext":{"runAsUser":0}}]}}`,
		patched(t, `{}`, func(p *corev1.Pod) {
			get := &corev1.HTTPGetAction{HTTPHeaders: []corev1.HTTPHeader{{Name: "h"}}}
			p.Spec.Containers = []corev1.Container{{
				Name: "a", LivenessProbe: &corev1.Probe{ProbeHandler: corev1.ProbeHandler{HTTPGet: get}},
				Resources: corev1.ResourceRequirements{Limits: corev1.ResourceList{}}, SecurityContext: &corev1.SecurityContext{RunAsUser: new(int64(0))},
			}}
		}))
}

type tree = map[string]any

// at returns the object at a path, making it if need be.
func at(parent tree, path ...string) tree {
	for _, name := range path {
		if parent[name] == nil {
			parent[name] = tree{}
		}
		parent = parent[name].(tree)
	}
	return parent
}

// Each edit is made twice, to the Go value and straight to the document, which
// has unknown fields, unusual spellings and missing parents.
func TestPatchGivesExactlyTheChange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		maybe := func(parent tree, name string, value any) tree {
			if rapid.Bool().Draw(t, name) {
				parent[name] = value
			}
			return parent
		}
		unknown := func(parent tree) tree {
			return maybe(parent, "future", tree{"n": rapid.Int32().Draw(t, "n"), "s": rapid.String().Draw(t, "s"), "null": nil})
		}
		var containers []any
		for i := range rapid.IntRange(1, 5).Draw(t, "containers") {
			limits := unknown(tree{"limits": tree{"memory": rapid.SampledFrom([]any{"1024Mi", "0.5", 1000, "1e3"}).Draw(t, "memory")}})
			container := unknown(tree{"name": fmt.Sprint("c", i), "image": fmt.Sprint("i", i)})
			containers = append(containers, maybe(maybe(maybe(container, "resources", limits), "tty", false), "env", []any{}))
		}
		spec := maybe(unknown(tree{"containers": containers}), "securityContext", unknown(tree{}))
		want := maybe(unknown(tree{"spec": spec}), "metadata", maybe(unknown(tree{"creationTimestamp": nil}), "labels", tree{}))
		document, err := json.MarshalIndent(want, "", " ")
		require.NoError(t, err)

		got := patched(t, string(document), func(pod *corev1.Pod) {
			for step := range rapid.IntRange(0, 6).Draw(t, "edits") {
				list, text := &pod.Spec.Containers, rapid.StringN(1, 5, -1).Draw(t, "text")
				i := rapid.IntRange(0, len(*list)-1).Draw(t, "index")
				switch container := containers[i].(tree); rapid.IntRange(0, 8).Draw(t, "edit") {
				case 0:
					key := rapid.SampledFrom([]string{"a", "a/b", "~0", "-", "0", "", `"`}).Draw(t, "key")
					metav1.SetMetaDataLabel(&pod.ObjectMeta, key, text)
					at(want, "metadata", "labels")[key] = text
				case 1:
					(*list)[i].WorkingDir, container["workingDir"] = text, text
				case 2:
					(*list)[i].Resources.Requests = corev1.ResourceList{"cpu": resource.MustParse("100m")}
					at(container, "resources", "requests")["cpu"] = "100m"
				case 3:
					name := fmt.Sprint("new", step)
					*list = slices.Insert(*list, i, corev1.Container{Name: name, Image: name})
					containers = slices.Insert(containers, i, any(tree{"name": name, "image": name}))
				case 4:
					if len(*list) > 1 {
						*list, containers = slices.Delete(*list, i, i+1), slices.Delete(containers, i, i+1)
					}
				case 5:
					(*list)[0], (*list)[i], containers[0], containers[i] = (*list)[i], (*list)[0], containers[i], containers[0]
				case 6:
					(*list)[i].Env = append((*list)[i].Env, corev1.EnvVar{Name: text})
					env, _ := container["env"].([]any)
					container["env"] = append(env, tree{"name": text})
				case 7:
					pod.Spec.SecurityContext = &corev1.PodSecurityContext{RunAsUser: new(int64(0))}
					at(spec, "securityContext")["runAsUser"] = 0
				case 8:
					pod.Status.Message, at(want, "status")["message"] = text, text
				}
			}
		})
		spec["containers"] = containers
		expected, err := json.Marshal(want)
		require.NoError(t, err)
		require.JSONEq(t, string(expected), got)
	})
}

// However items are matched, the patch must lead to the changed value.
func TestPatchTurnsAnyValueIntoAnyOther(t *testing.T) {
	small := rapid.IntRange(0, 2)
	rules := rapid.SliceOfN(rapid.Custom(func(t *rapid.T) rule {
		return rule{Port: small.Draw(t, "port"), Weight: small.Draw(t, "weight"), Paths: rapid.SliceOfN(rapid.StringMatching("[ab]"), 1, 4).Draw(t, "paths")}
	}), 1, 6)
	rapid.Check(t, func(t *rapid.T) {
		document, err := json.Marshal(sample{Rules: rules.Draw(t, "before")})
		require.NoError(t, err)
		want := sample{Rules: rules.Draw(t, "after")}
		var got sample
		require.NoError(t, json.Unmarshal([]byte(patched(t, string(document), func(s *sample) { *s = want })), &got))
		require.Equal(t, want, got)
	})
}

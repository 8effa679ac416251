package managed_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/controller/internal/managed"
	"github.com/kubeskiff/skiff/rest"
)

func some[T any](t *rapid.T, label string, n int, item func(i int) T) (items []T) {
	for i := range n {
		if rapid.IntRange(0, 3).Draw(t, label) > 0 {
			items = append(items, item(i))
		}
	}
	return items
}

var specs = rapid.Custom(func(t *rapid.T) corev1.PodSpec {
	word := func() string { return rapid.SampledFrom([]string{"a", `"<é\>`}).Draw(t, "word") }
	return corev1.PodSpec{Containers: some(t, "container", 2, func(i int) corev1.Container {
		return corev1.Container{
			Name: fmt.Sprint("c", i), Image: word(), Args: some(t, "arg", 2, func(int) string { return word() }),
			Env: some(t, "env", rapid.SampledFrom([]int{2, 30}).Draw(t, "envs"), func(i int) corev1.EnvVar {
				return corev1.EnvVar{Name: fmt.Sprint("<é>", i), Value: "x"}
			}),
		}
	})}
})

// The judge is Kubernetes' own field manager, which the in-memory server runs.
func TestCoversIsTrueExactlyWhenAnApplyWouldChangeNothing(t *testing.T) {
	templates, n := fake.NewClientset(t).CoreV1().PodTemplates("default"), 0
	rapid.Check(t, func(rt *rapid.T) {
		n++
		name, spec := fmt.Sprint("t", n), specs.Draw(rt, "applied")
		var containers []any
		for _, c := range spec.Containers {
			container := map[string]any{"name": c.Name, "image": c.Image, "env": append([]corev1.EnvVar{}, c.Env...)}
			if c.Args != nil {
				container["args"] = c.Args
			}
			containers = append(containers, container)
		}
		body, err := json.Marshal(map[string]any{
			"apiVersion": "v1", "kind": "PodTemplate", "metadata": map[string]any{"name": name, "labels": map[string]string{"a": "b"}},
			"template": map[string]any{"spec": map[string]any{"containers": append([]any{}, containers...)}},
		})
		require.NoError(rt, err)
		apply := func() *corev1.PodTemplate {
			applied, err := templates.Patch(t.Context(), name, types.ApplyPatchType, body, rest.PatchOptions{FieldManager: "me", Force: new(true)})
			require.NoError(rt, err)
			return applied
		}
		covers := func(live *corev1.PodTemplate) bool {
			own := slices.IndexFunc(live.ManagedFields, func(e metav1.ManagedFieldsEntry) bool { return e.Manager == "me" })
			return managed.Covers(live.ManagedFields, own, body, nil)
		}
		live := apply()
		require.True(rt, covers(live))

		for i, other := range specs.Draw(rt, "edits").Containers {
			switch mine := live.Template.Spec.Containers; {
			case i >= len(mine):
				other.Name += "-added"
				live.Template.Spec.Containers = append(slices.Clip(mine), other)
			case rapid.Bool().Draw(rt, "env"):
				mine[i].Env = other.Env
			default:
				mine[i].Image, mine[i].Args = other.Image, other.Args
			}
		}
		live, err = templates.Update(t.Context(), live, rest.UpdateOptions{FieldManager: "other"})
		require.NoError(rt, err)
		repaired := apply()
		require.Equal(rt, equality.Semantic.DeepEqual(live.Template, repaired.Template), covers(live))
		require.True(rt, covers(repaired))
	})
}

func TestAnEntryThatIsNotJSONCoversNothing(t *testing.T) {
	for _, text := range []string{"", "{", `{"f:data": [`, `{"f:data": {"f:a"}}`, "[]"} {
		entries := []metav1.ManagedFieldsEntry{{FieldsV1: metav1.NewFieldsV1(text)}}
		require.False(t, managed.Covers(entries, 0, []byte(`{"data": {"a": "1"}}`), nil), text)
	}
}

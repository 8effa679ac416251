package dynamic_test

import (
	"flag"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/kubeskiff/skiff/clientset/dynamic"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
)

// TestMain makes runs repeatable. Pass -rapid.seed=0 to explore.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}

func TestWrittenObjectsCanBeAppliedElsewhere(t *testing.T) {
	dyn, from, to := dynamic.New(clustertest.Client(t)), clustertest.Namespace(t), clustertest.Namespace(t)
	var saved strings.Builder
	for _, r := range mustApply(t, dyn, from, deployment+`
---
{apiVersion: v1, kind: Service, metadata: {name: web, namespace: NS}, spec: {ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: headless, namespace: NS}, spec: {clusterIP: None}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: once, namespace: NS}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: once, image: once}]}}}`, asTester) {
		before := r.Live.DeepCopy()
		require.NoError(t, dynamic.WriteYAML(&saved, r.Live))
		require.Equal(t, before, r.Live)
	}
	require.NotRegexp(t, "status|uid|resourceVersion|managedFields|creationTimestamp", saved.String())
	require.Contains(t, saved.String(), "clusterIP: None")
	require.Equal(t, "created created created created", outcomes(mustApply(t, dyn, to, strings.ReplaceAll(saved.String(), from, to), asTester)))
}

func TestATypedObjectNeedsItsKindAndIsWrittenWithoutStrayZeros(t *testing.T) {
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
	require.ErrorContains(t, dynamic.WriteYAML(io.Discard, service), "no kind")

	service.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Service"}
	var out strings.Builder
	require.NoError(t, dynamic.WriteYAML(&out, service))
	require.Equal(t, "---\napiVersion: v1\nkind: Service\nmetadata:\n  name: web\nspec:\n  ports:\n  - port: 80\n", out.String())
}

func TestAnyTextSurvivesWritingAndReading(t *testing.T) {
	awkward := rapid.SampledFrom([]string{
		"yes", "n", "null", "~", "1", "0x1f", "010", "1e3", "1_0", "1:20", "2001-01-01", "<<", "=", "---", "# ", ": ", "- ", " ", "\t", "\n", "\r\n", "\u0085", "\u2028", "\uFEFF", "\x7f",
	})
	text := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOfN(rapid.OneOf(awkward, rapid.String()), 0, 3).Draw(t, "parts"), "")
	})
	rapid.Check(t, func(t *rapid.T) {
		data := map[string]any{"number": rapid.Int64().Draw(t, "number"), "list": []any{text.Draw(t, "item")}, "none": nil}
		for key, value := range rapid.MapOf(text, text).Draw(t, "data") {
			data[key] = value
		}
		obj := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "example.com/v1", "kind": "Site", "spec": data}}
		var out strings.Builder
		require.NoError(t, dynamic.WriteYAML(&out, obj))
		read, err := dynamic.Read(strings.NewReader(out.String()), "out.yaml")
		require.NoError(t, err, out.String())
		require.Equal(t, obj, read[0].Object, out.String())
	})
}

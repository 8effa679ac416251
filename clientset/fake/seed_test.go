package fake_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/rest"
)

func pod(name string) *corev1.Pod {
	return &corev1.Pod{
		ObjectMeta: named(name),
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app:1"}}},
		Status:     corev1.PodStatus{Phase: corev1.PodRunning},
	}
}

func TestSeedsKeepTheirStatusAndStayUnchanged(t *testing.T) {
	seed := pod("a")
	cs := fake.NewClientset(t, seed, &corev1.PodList{Items: []corev1.Pod{*pod("b"), {ObjectMeta: metav1.ObjectMeta{Name: "c"}}}})
	require.Equal(t, pod("a"), seed)
	list, err := cs.CoreV1().Pods("").List(t.Context(), rest.ListOptions{})
	require.NoError(t, err)
	require.Len(t, list.Items, 3)
	require.Equal(t, "default", list.Items[0].Namespace)
	a := list.Items[1]
	require.Equal(t, corev1.PodRunning, a.Status.Phase)
	require.Equal(t, int64(1), a.Generation)
	require.NotEmpty(t, a.UID)
	require.NotZero(t, a.CreationTimestamp)
}

func TestAddReplacesAnObject(t *testing.T) {
	s := fake.NewServer(t, widgetResource)
	w, err := typed.For[*Widget](s.Clientset().REST(), widgetResource).Watch(t.Context(), rest.ListOptions{})
	require.NoError(t, err)
	defer w.Close()
	ready, resized, reborn := &Widget{ObjectMeta: named("a")}, &Widget{ObjectMeta: named("a")}, &Widget{ObjectMeta: named("a")}
	ready.Status.Ready, resized.Spec.Size, reborn.UID = true, 2, "other"
	require.NoError(t, s.Add(&Widget{ObjectMeta: named("a")}, ready, resized, reborn))

	var got []any
	for event, err := range w.Events() {
		require.NoError(t, err)
		got = append(got, string(event.Type), int(event.Object.Generation))
		if event.Object.UID == "other" {
			break
		}
	}
	require.Equal(t, []any{"ADDED", 1, "MODIFIED", 1, "MODIFIED", 2, "DELETED", 2, "ADDED", 1}, got)
}

func TestAddYAMLInstallsACRDBeforeItsObjects(t *testing.T) {
	crd, err := os.ReadFile("internal/conformance/testdata/widgets.yaml")
	require.NoError(t, err)
	s := fake.NewServer(t)
	const object = "\ufeffapiVersion: example.com/v1\r\nkind: Widget\r\nmetadata: {name: a}\r\nstatus: {replicas: 2}\r\n---\r\n"
	require.NoError(t, s.AddYAML(strings.NewReader(object+string(crd))))
	resource, err := s.Clientset().Discovery().ResourceFor(t.Context(), "wd")
	require.NoError(t, err)
	require.Equal(t, "Widget", resource.Kind)
	scale, err := typed.For[*Widget](s.Clientset().REST(), widgetResource).Namespace("default").GetScale(t.Context(), "a", rest.GetOptions{})
	require.NoError(t, err)
	require.Equal(t, int32(2), scale.Status.Replicas)
}

func TestBadSeedsAreExplained(t *testing.T) {
	s := fake.NewServer(t)
	require.ErrorContains(t, s.Add(&Widget{ObjectMeta: named("a")}), "typed.Resource")
	require.ErrorContains(t, s.Add((*corev1.Pod)(nil)), "nil")
	require.ErrorContains(t, s.Add(&corev1.Pod{}), "name or generateName is required")
	for manifest, want := range map[string]string{
		"{apiVersion: v1, kind: Pod, metadata: {name: a}, spek: {}}": `manifest:1: document 1: strict decoding error: unknown field "spek"`,
		"{apiVersion: example.com/v1, kind: Widget}":                 "add its CRD",
		"a: [": "manifest",
	} {
		require.ErrorContains(t, s.AddYAML(strings.NewReader(manifest)), want)
	}
}

package typed_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/clientset/typed"
	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

// lifeOf takes one object through the verbs, and checks that every read has its kind.
func lifeOf[T typed.Object](t *testing.T, client typed.Client[T], obj T) {
	ctx, kind := t.Context(), client.Collection().Resource.GroupVersionKind()
	check := func(obj T, err error) T {
		t.Helper()
		require.NoError(t, err)
		require.Equal(t, kind, obj.GetObjectKind().GroupVersionKind())
		return obj
	}
	w, err := client.Watch(ctx, rest.ListOptions{})
	require.NoError(t, err)
	defer w.Close()

	check(client.Create(ctx, obj, rest.CreateOptions{DryRun: []string{metav1.DryRunAll}, Pretty: true}))
	created := check(client.Create(ctx, obj, rest.CreateOptions{}))
	require.Empty(t, obj.GetUID(), "the caller's object is not changed")
	require.Equal(t, created, check(client.Get(ctx, obj.GetName(), rest.GetOptions{})))

	created.SetLabels(map[string]string{"step": "updated"})
	check(client.Update(ctx, created, rest.UpdateOptions{}))
	_, err = client.Update(ctx, created, rest.UpdateOptions{})
	require.True(t, apierrors.IsConflict(err), "%v", err)
	patched := check(client.Patch(ctx, obj.GetName(), types.MergePatchType, []byte(`{"metadata":{"labels":{"step":"patched"}}}`), rest.PatchOptions{}))

	list, err := client.List(ctx, rest.ListOptions{LabelSelector: "step=patched"})
	require.NoError(t, err)
	require.Equal(t, []T{patched}, list.Items)
	require.Equal(t, kind.Kind+"List", list.Kind)

	err = client.Delete(ctx, obj.GetName(), rest.DeleteOptions{Preconditions: metav1.NewUIDPreconditions("other")})
	require.True(t, apierrors.IsConflict(err), "%v", err)
	require.NoError(t, client.Delete(ctx, obj.GetName(), rest.DeleteOptions{DryRun: []string{metav1.DryRunAll}}))
	require.NoError(t, client.DeleteCollection(ctx, rest.DeleteOptions{}, rest.ListOptions{LabelSelector: "step=other"}))
	require.NoError(t, client.Delete(ctx, obj.GetName(), rest.DeleteOptions{}))
	_, err = client.Get(ctx, obj.GetName(), rest.GetOptions{})
	require.True(t, apierrors.IsNotFound(err), "%v", err)
	require.NotErrorIs(t, err, rest.ErrNotServed)

	var events []string
	for event, err := range w.Events() {
		events = append(events, fmt.Sprint(event.Type, " ", check(event.Object, err).GetLabels()["step"]))
		if event.Type == watch.Deleted {
			w.Close()
		}
	}
	require.Equal(t, []string{"ADDED ", "MODIFIED updated", "MODIFIED patched", "DELETED patched"}, events)
}

// note is a kind with no generated code at all.
type note struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Text              string `json:"text"`
}

var noteResource = typed.Resource{Group: "life.example.com", Version: "v1", Kind: "Note", Plural: "notes", Namespaced: true}

const noteCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: notes.life.example.com}
spec:
  group: life.example.com
  scope: Namespaced
  names: {kind: Note, plural: notes}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {text: {type: string}}}}}]
`

func TestEveryVerbInEveryEncoding(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		clustertest.InstallCRD(t, cfg, noteCRD)
		for _, contentType := range []string{"", rest.ContentTypeJSON, rest.ContentTypeYAML, rest.ContentTypeProtobuf} {
			cfg.ContentType = contentType
			client := clustertest.ClientFor(t, cfg)
			lifeOf(t, typed.For[*corev1.ConfigMap](client, corev1client.ConfigMapResource).Namespace(clustertest.NamespaceOn(t, cfg)),
				&corev1.ConfigMap{ObjectMeta: named("a"), Data: map[string]string{"on": "yes", "n": "010"}})
			lifeOf(t, typed.For[*note](client, noteResource).Namespace(clustertest.NamespaceOn(t, cfg)), &note{ObjectMeta: named("a"), Text: "é<>"})
			lifeOf(t, typed.For[*unstructured.Unstructured](client, noteResource).Namespace(clustertest.NamespaceOn(t, cfg)),
				&unstructured.Unstructured{Object: map[string]any{"metadata": map[string]any{"name": "a"}}})
		}
	})
}

type transportFunc func(*http.Request) (*http.Response, error)

func (f transportFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

func TestBuiltInKindsTravelAsProtobufByDefault(t *testing.T) {
	var contentTypes []string
	cfg := clustertest.Config(t)
	cfg.WrapTransport = func(next http.RoundTripper) http.RoundTripper {
		return transportFunc(func(req *http.Request) (*http.Response, error) {
			resp, err := next.RoundTrip(req)
			require.NoError(t, err)
			contentTypes = []string{req.Header.Get("Content-Type"), resp.Header.Get("Content-Type")}
			return resp, nil
		})
	}
	maps := corev1client.New(clustertest.ClientFor(t, cfg)).ConfigMaps("")
	_, err := maps.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a", Namespace: clustertest.Namespace(t)}}, rest.CreateOptions{})
	require.NoError(t, err)
	require.Equal(t, []string{rest.ContentTypeProtobuf, rest.ContentTypeProtobuf}, contentTypes)
}

func TestListPagesAndAllFollowsThem(t *testing.T) {
	ctx, maps := t.Context(), corev1client.New(clustertest.Client(t)).ConfigMaps(clustertest.Namespace(t))
	want := []string{"a", "b", "c", "d", "e"}
	for _, name := range want {
		_, err := maps.Create(ctx, &corev1.ConfigMap{ObjectMeta: named(name)}, rest.CreateOptions{})
		require.NoError(t, err)
	}
	first, err := maps.List(ctx, rest.ListOptions{Limit: 3})
	require.NoError(t, err)
	second, err := maps.List(ctx, rest.ListOptions{Limit: 3, Continue: first.Continue})
	require.NoError(t, err)
	require.Equal(t, []int{3, 2}, []int{len(first.Items), len(second.Items)})
	require.Empty(t, second.Continue)

	var got []string
	for cm, err := range maps.All(ctx, rest.ListOptions{Limit: 2}) {
		require.NoError(t, err)
		got = append(got, cm.Name)
		require.NoError(t, maps.DeleteCollection(ctx, rest.DeleteOptions{}, rest.ListOptions{}))
	}
	require.Equal(t, want, got, "later pages come from the first one's snapshot")
}

func TestAResourceThatIsNotServedSaysSo(t *testing.T) {
	widgets := typed.For[*note](clustertest.Client(t), typed.Resource{Group: "example.com", Version: "v1", Kind: "Widget", Plural: "widgets", Namespaced: true})
	_, err := widgets.Namespace("web").List(t.Context(), rest.ListOptions{})
	require.ErrorIs(t, err, rest.ErrNotServed)
	require.ErrorContains(t, err, `list widgets.example.com in namespace "web": the server does not serve this resource; is its CRD installed?`)
}

package conformance

import (
	"context"
	"fmt"
	"iter"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/kubeskiff/skiff/clientset/dynamic"
	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestInformersSyncAndFollowChangesOnEveryVersion(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		installCRD(t, cfg, widgets, "Widget", true)
		for name, contentType := range map[string]string{"default": "", "JSON": rest.ContentTypeJSON, "YAML": rest.ContentTypeYAML} {
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
			defer cancel()
			cs, namespace := newClientset(t, cfg, contentType), clustertest.NamespaceOn(t, cfg)
			configMaps := cs.CoreV1().ConfigMaps(namespace)
			untypedConfigMaps := cs.Dynamic().Resource(configMaps.Collection().Resource).Namespace(namespace)
			untypedWidgets := cs.Dynamic().Resource(typed.Resource{
				Group: custom.Group, Version: custom.Version, Kind: "Widget", Plural: widgets.Resource, Namespaced: true,
			}).Namespace(namespace)

			t.Run(name+"/typed", func(t *testing.T) { follow(ctx, t, untypedConfigMaps, configMaps, informers.Start) })
			for kind, client := range map[string]dynamic.ResourceClient{"built-in": untypedConfigMaps, "custom": untypedWidgets} {
				t.Run(name+"/dynamic "+kind, func(t *testing.T) { follow(ctx, t, client, client, informers.Start) })
				t.Run(name+"/metadata "+kind, func(t *testing.T) { follow(ctx, t, client, client, informers.StartMetadata) })
			}
		}
	})
}

// follow makes changes through writer, and expects each from a new informer.
func follow[S, T typed.Object](ctx context.Context, t *testing.T, writer dynamic.ResourceClient, source informers.Source[S],
	start func(context.Context, informers.Source[S], informers.Options) *informers.Informer[T],
) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	create := func(name string) {
		_, err := writer.Create(ctx, &unstructured.Unstructured{Object: map[string]any{"metadata": map[string]any{"name": name}}}, rest.CreateOptions{})
		require.NoError(t, err)
	}
	create("before")
	informer := start(ctx, source, informers.Options{})
	_, err := informer.Lister(ctx)
	require.NoError(t, err)

	next, done := iter.Pull2(informer.Events(ctx))
	defer done()
	expect := func(eventType watch.EventType, name, step string) {
		event, err, _ := next()
		require.NoError(t, err)
		obj := event.Object()
		require.Equal(t, fmt.Sprintln(eventType, name, step), fmt.Sprintln(event.Type, obj.GetName(), obj.GetAnnotations()["step"]))
	}
	expect(watch.Added, "before", "")
	create("after")
	expect(watch.Added, "after", "")
	_, err = writer.Patch(ctx, "after", types.MergePatchType, []byte(samplePatch), rest.PatchOptions{})
	require.NoError(t, err)
	expect(watch.Modified, "after", "patched")
	require.NoError(t, writer.Delete(ctx, "before", rest.DeleteOptions{}))
	expect(watch.Deleted, "before", "")

	lister, err := informer.Lister(ctx)
	require.NoError(t, err)
	require.Equal(t, 1, lister.Len())
	require.NoError(t, writer.Delete(ctx, "after", rest.DeleteOptions{}))
	expect(watch.Deleted, "after", "patched")
}

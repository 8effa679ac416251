// Package fake_test checks that client-go works against the in-memory server.
package fake_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/features"
	featurestesting "k8s.io/client-go/features/testing"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/kubeskiff/skiff/clientset/fake"
)

func TestInformerFollowsTheServer(t *testing.T) {
	for name, streaming := range map[string]bool{"list then watch": false, "streaming list": true} {
		t.Run(name, func(t *testing.T) {
			featurestesting.SetFeatureDuringTest(t, features.WatchListClient, streaming)
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			configMap := func(name string) *corev1.ConfigMap {
				return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "web", Name: name, Labels: map[string]string{"app": "web"}}}
			}
			server := fake.NewServer(t)
			require.NoError(t, server.Add(configMap("a")))
			url, err := server.Listen()
			require.NoError(t, err)
			client, err := corev1client.NewForConfig(&rest.Config{Host: url, QPS: -1})
			require.NoError(t, err)

			events := make(chan string, 16)
			report := func(verb string, obj any) {
				key, _ := cache.DeletionHandlingMetaNamespaceKeyFunc(obj)
				events <- verb + " " + key
			}
			_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
				ListerWatcher: cache.NewFilteredListWatchFromClient(client.RESTClient(), "configmaps", "", func(o *metav1.ListOptions) { o.LabelSelector = "app=web" }),
				ObjectType:    &corev1.ConfigMap{},
				Handler: cache.ResourceEventHandlerFuncs{
					AddFunc:    func(obj any) { report("add", obj) },
					UpdateFunc: func(_, obj any) { report("update", obj) },
					DeleteFunc: func(obj any) { report("delete", obj) },
				},
			})
			go informer.RunWithContext(ctx)
			sees := func(want string) {
				t.Helper()
				select {
				case got := <-events:
					require.Equal(t, want, got)
				case <-ctx.Done():
					t.Fatalf("no event %q", want)
				}
			}
			sees("add web/a")
			require.True(t, cache.WaitForCacheSync(ctx.Done(), informer.HasSynced))
			require.Equal(t, streaming, server.Requests()[0].Query.Has("sendInitialEvents"))

			configMaps := client.ConfigMaps("web")
			_, err = configMaps.Create(ctx, configMap("b"), metav1.CreateOptions{})
			require.NoError(t, err)
			sees("add web/b")
			server.DropWatches()
			_, err = configMaps.Apply(ctx, applycorev1.ConfigMap("b", "web").WithData(map[string]string{"k": "v"}), metav1.ApplyOptions{FieldManager: "me"})
			require.NoError(t, err)
			sees("update web/b")
			_, err = configMaps.Patch(ctx, "a", types.MergePatchType, []byte(`{"metadata":{"labels":null}}`), metav1.PatchOptions{})
			require.NoError(t, err)
			sees("delete web/a")
			server.ExpireWatches()
			require.NoError(t, configMaps.Delete(ctx, "b", metav1.DeleteOptions{}))
			sees("delete web/b")
		})
	}
}

package informers_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestResyncRepeatsEachObjectBehindThePendingChanges(t *testing.T) {
	ctx := t.Context()
	resource := typed.Resource{Version: "v1", Kind: "ConfigMap", Plural: "configmaps", Namespaced: true}
	maps := typed.For[*corev1.ConfigMap](clustertest.Client(t), resource).Namespace(clustertest.Namespace(t))
	cm, err := maps.Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, rest.CreateOptions{})
	require.NoError(t, err)
	first := cm.ResourceVersion

	inf := informers.Start(ctx, maps, informers.Options{})
	_, err = inf.Lister(ctx)
	require.NoError(t, err)
	seen := make(chan string) // holds the handler in its first call
	reg := inf.AddHandler(ctx, informers.Handler[*corev1.ConfigMap]{OnEvent: func(e informers.Event[*corev1.ConfigMap]) {
		seen <- fmt.Sprintf("%s %s>%s", e.Type, e.OldMeta().ResourceVersion(), e.Meta().ResourceVersion())
	}})

	cm.Data = map[string]string{"changed": "yes"}
	cm, err = maps.Update(ctx, cm, rest.UpdateOptions{})
	require.NoError(t, err)
	_, err = inf.Lister(ctx)
	require.NoError(t, err)
	reg.Resync()

	second := cm.ResourceVersion
	require.Equal(t, "ADDED >"+first, <-seen)
	require.Equal(t, "MODIFIED "+first+">"+second, <-seen)
	require.Equal(t, "MODIFIED "+second+">"+second, <-seen)
}

func TestOnErrorHearsOfEachFailedList(t *testing.T) {
	resource := typed.Resource{Group: "absent.example.com", Version: "v1", Kind: "Thing", Plural: "things"}
	failures := make(chan error, 2)
	informers.Start(t.Context(), typed.For[*metav1.PartialObjectMetadata](clustertest.Client(t), resource), informers.Options{
		Optional: true,
		OnError: func(err error) {
			select {
			case failures <- err:
			default:
			}
		},
	})
	for range 2 {
		err := <-failures
		require.True(t, apierrors.IsNotFound(err), "%v", err)
	}
}

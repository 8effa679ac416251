package engine_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeskiff/skiff/clientset/typed"
	appsclient "github.com/kubeskiff/skiff/clientset/typed/apps/v1"
	coreclient "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/internal/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestWaitForSeesEveryStateOfItsObject(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		ctx, configMaps := t.Context(), coreclient.New(clustertest.ClientFor(t, cfg)).ConfigMaps(clustertest.NamespaceOn(t, cfg))
		putCounter(t, configMaps, 0)
		var seen []string
		got, err := configMaps.WaitFor(ctx, "counter", func(obj *corev1.ConfigMap) (bool, error) {
			if seen = append(seen, obj.Data["count"]); len(seen) == 1 {
				putCounter(t, configMaps, 1)
				require.NoError(t, configMaps.Delete(ctx, "counter", rest.DeleteOptions{}))
				putCounter(t, configMaps, 2)
			}
			return obj.Data["count"] == "2", nil
		})
		require.NoError(t, err)
		require.Equal(t, []string{"0", "1", "2"}, seen)
		require.Equal(t, "ConfigMap", got.Kind)

		own := errors.New("the caller's own")
		_, err = configMaps.WaitFor(ctx, "counter", func(*corev1.ConfigMap) (bool, error) { return false, own })
		require.ErrorIs(t, err, own)
	})
}

func TestWaitGoneGoesByUID(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		ctx, configMaps := t.Context(), coreclient.New(clustertest.ClientFor(t, cfg)).ConfigMaps(clustertest.NamespaceOn(t, cfg))
		require.NoError(t, configMaps.WaitGone(ctx, "counter", ""))

		first, gone := putCounter(t, configMaps, 0), make(chan error)
		go func() { gone <- configMaps.WaitGone(ctx, "counter", first.UID) }()
		putCounter(t, configMaps, 1)
		select {
		case err := <-gone:
			t.Fatalf("WaitGone returned %v while the object existed", err)
		case <-time.After(200 * time.Millisecond):
		}
		require.NoError(t, configMaps.Delete(ctx, "counter", rest.DeleteOptions{}))
		require.NoError(t, <-gone)

		putCounter(t, configMaps, 2)
		require.NoError(t, configMaps.WaitGone(ctx, "counter", first.UID))
	})
}

func TestAWaitThatEndsEarlySaysWhatItLastSaw(t *testing.T) {
	deployments := appsclient.New(clustertest.Client(t)).Deployments(clustertest.Namespace(t))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	_, err := deployments.WaitFor(ctx, "web", func(*appsv1.Deployment) (bool, error) { return true, nil })
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.ErrorContains(t, err, "did not exist")

	web, err := deployments.Create(t.Context(), webDeployment(), rest.CreateOptions{})
	require.NoError(t, err)
	web.Status.Replicas = 2
	_, err = deployments.UpdateStatus(t.Context(), web, rest.UpdateOptions{})
	require.NoError(t, err)
	ctx, cancel = context.WithCancel(t.Context())
	_, err = deployments.WaitFor(ctx, "web", func(*appsv1.Deployment) (bool, error) { cancel(); return false, nil })
	require.ErrorIs(t, err, context.Canceled)
	require.ErrorContains(t, err, `{"replicas":2}`)
}

func TestAWaitThatCannotSucceedFailsAtOnce(t *testing.T) {
	cfg, err := clustertest.Cluster(t).User("no-roles")
	require.NoError(t, err)
	configMaps := coreclient.New(clustertest.ClientFor(t, cfg)).ConfigMaps("default")
	require.True(t, apierrors.IsForbidden(configMaps.WaitGone(t.Context(), "counter", "")))
	require.ErrorContains(t, configMaps.WaitGone(t.Context(), "", ""), "name is empty")
}

func TestWaitGoneEndsWithTheObjectsCRD(t *testing.T) {
	ctx, client := t.Context(), clustertest.Client(t)
	resource := typed.Resource{Group: "example.com", Version: "v1", Kind: "Gone", Plural: "gones"}
	gones := typed.For[*lamp](client, resource)
	require.ErrorIs(t, gones.WaitGone(ctx, "desk", ""), rest.ErrNotServed, "the resource may be misspelt")
	require.NoError(t, gones.WaitGone(ctx, "desk", "1234"), "a UID shows that it was served")
}

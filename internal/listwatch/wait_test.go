package listwatch_test

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset/typed"
	coreclient "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

// putCounter creates or overwrites the ConfigMap "counter".
func putCounter(t *testing.T, configMaps coreclient.ConfigMapClient, count int) *corev1.ConfigMap {
	counter := &corev1.ConfigMap{Data: map[string]string{"count": strconv.Itoa(count)}}
	counter.Name = "counter"
	counter, err := configMaps.Apply(t.Context(), counter, rest.ApplyOptions{FieldManager: "test"})
	require.NoError(t, err)
	return counter
}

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
	replicas := coreclient.New(clustertest.Client(t)).ReplicationControllers(clustertest.Namespace(t))
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
	defer cancel()
	_, err := replicas.WaitFor(ctx, "web", func(*corev1.ReplicationController) (bool, error) { return true, nil })
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.ErrorContains(t, err, "did not exist")

	web := &corev1.ReplicationController{ObjectMeta: metav1.ObjectMeta{Name: "web"}}
	web.Spec.Template = &corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"app": "web"}},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "web", Image: "web"}}},
	}
	web, err = replicas.Create(t.Context(), web, rest.CreateOptions{})
	require.NoError(t, err)
	web.Status.Replicas = 2
	_, err = replicas.UpdateStatus(t.Context(), web, rest.UpdateOptions{})
	require.NoError(t, err)
	ctx, cancel = context.WithCancel(t.Context())
	_, err = replicas.WaitFor(ctx, "web", func(*corev1.ReplicationController) (bool, error) { cancel(); return false, nil })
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
	gones := typed.For[*corev1.ConfigMap](client, resource)
	require.ErrorIs(t, gones.WaitGone(ctx, "desk", ""), rest.ErrNotServed, "the resource may be misspelt")
	require.NoError(t, gones.WaitGone(ctx, "desk", "1234"), "a UID shows that it was served")
}

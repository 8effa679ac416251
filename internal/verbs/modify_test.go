package verbs_test

import (
	"context"
	"errors"
	"strconv"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	coreclient "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

// putCounter creates or overwrites the ConfigMap "counter".
func putCounter(t *testing.T, configMaps coreclient.ConfigMapClient, count int) *corev1.ConfigMap {
	obj, err := configMaps.Apply(t.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "counter"}, Data: map[string]string{"count": strconv.Itoa(count)},
	}, rest.ApplyOptions{FieldManager: "test", Force: true})
	require.NoError(t, err)
	return obj
}

func freshConfigMaps(t *testing.T, client *rest.Client) coreclient.ConfigMapClient {
	return coreclient.New(client).ConfigMaps(clustertest.Namespace(t))
}

func increment(obj *corev1.ConfigMap) error {
	count, err := strconv.Atoi(obj.Data["count"])
	obj.Data["count"] = strconv.Itoa(count + 1)
	return err
}

func TestFiftyConcurrentModifiesAllTakeEffect(t *testing.T) {
	configMaps := freshConfigMaps(t, clustertest.Client(t))
	putCounter(t, configMaps, 0)
	var calls sync.WaitGroup
	for range 50 {
		calls.Go(func() {
			_, err := configMaps.Modify(t.Context(), "counter", increment, rest.UpdateOptions{})
			assert.NoError(t, err)
		})
	}
	calls.Wait()
	got, err := configMaps.Get(t.Context(), "counter", rest.GetOptions{})
	require.NoError(t, err)
	require.Equal(t, "50", got.Data["count"])
}

func TestModifyWritesNothingWithoutAChange(t *testing.T) {
	client, tap := tapped(t, clustertest.Config(t))
	configMaps := freshConfigMaps(t, client)
	stored := putCounter(t, configMaps, 0)

	got, err := configMaps.Modify(t.Context(), "counter", func(obj *corev1.ConfigMap) error { obj.Data["count"] = "0"; return nil }, rest.UpdateOptions{})
	require.NoError(t, err)
	require.Equal(t, stored, got)

	own := apierrors.NewConflict(corev1.Resource("pods"), "other", errors.New("the caller's own"))
	_, err = configMaps.Modify(t.Context(), "counter", func(obj *corev1.ConfigMap) error { obj.Data = nil; return own }, rest.UpdateOptions{})
	require.ErrorIs(t, err, own)
	require.Equal(t, []string{"PATCH", "GET", "GET"}, tap.take())
}

func TestModifyLeavesARecreatedObjectAlone(t *testing.T) {
	ctx, configMaps := t.Context(), freshConfigMaps(t, clustertest.Client(t))
	putCounter(t, configMaps, 0)
	var successor *corev1.ConfigMap
	_, err := configMaps.Modify(ctx, "counter", func(obj *corev1.ConfigMap) error {
		require.NoError(t, configMaps.Delete(ctx, "counter", rest.DeleteOptions{}))
		successor = putCounter(t, configMaps, 7)
		*obj = corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "counter"}} // with no UID or version
		return nil
	}, rest.UpdateOptions{})
	require.True(t, apierrors.IsNotFound(err), err)
	got, err := configMaps.Get(ctx, "counter", rest.GetOptions{})
	require.NoError(t, err)
	require.Equal(t, successor, got)
}

func TestModifyRetriesUntilItsContextEnds(t *testing.T) {
	configMaps := freshConfigMaps(t, clustertest.Client(t))
	putCounter(t, configMaps, 0)
	ctx, cancel := context.WithCancel(t.Context())
	attempts := 0
	_, err := configMaps.Modify(ctx, "counter", func(obj *corev1.ConfigMap) error {
		if attempts++; attempts == 6 {
			cancel()
		}
		putCounter(t, configMaps, 100*attempts)
		return increment(obj)
	}, rest.UpdateOptions{})
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, 6, attempts)
}

func TestAModifyOfALabelChangesNothingElseAndTakesNoOtherField(t *testing.T) {
	client, tap := tapped(t, clustertest.Config(t))
	ctx := t.Context()
	databases, untyped := databasesOn(t, client)
	serial := 0
	rapid.Check(t, func(t *rapid.T) {
		serial++
		name := "db-" + strconv.Itoa(serial)
		wanted := withSpec(name, drawSpec(t))
		before := must(untyped.Apply(ctx, wanted, owner))
		must(databases.Modify(ctx, name, func(db *database) error { db.Labels = map[string]string{"a": "b"}; return nil }, rest.UpdateOptions{}))
		require.Equal(t, []string{"GET", "PUT"}, tap.take())

		after := must(untyped.Get(ctx, name, rest.GetOptions{}))
		managers := after.GetManagedFields()
		require.Len(t, managers, 2)
		require.Equal(t, before.GetManagedFields()[0], managers[0])
		require.JSONEq(t, `{"f:metadata":{"f:labels":{".":{},"f:a":{}}}}`, string(must(managers[1].FieldsV1.MarshalJSON())))
		before.SetLabels(map[string]string{"a": "b"})
		before.SetManagedFields(managers)
		before.SetResourceVersion(after.GetResourceVersion())
		require.Equal(t, before, after)
		require.NoError(t, errorOf(untyped.Apply(ctx, wanted, owner)))
	})
}

package controller_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/rest"
)

func TestFinalizersLeaveThoseOfOthersAlone(t *testing.T) {
	const ours, theirs = "example.com/ours", "example.com/theirs"
	w, ctx := newWorld(t), t.Context()
	client := w.owners.Namespace("")
	stale := w.owner("a")
	obj, err := controller.AddFinalizer(ctx, client, stale, theirs)
	require.NoError(t, err)
	_, err = controller.AddFinalizer(ctx, client, stale, ours)
	require.True(t, apierrors.IsConflict(err), "%v", err)
	for range 2 {
		obj, err = controller.AddFinalizer(ctx, client, obj, ours)
		require.NoError(t, err)
		require.Equal(t, []string{theirs, ours}, obj.Finalizers)
	}

	require.NoError(t, w.owners.Delete(ctx, "a", rest.DeleteOptions{}))
	for _, finalizer := range []string{ours, ours, theirs} {
		obj, err = w.owners.Get(ctx, "a", rest.GetOptions{})
		require.NoError(t, err)
		require.NoError(t, controller.RemoveFinalizer(ctx, client, obj, finalizer))
	}
	_, err = w.owners.Get(ctx, "a", rest.GetOptions{})
	require.True(t, apierrors.IsNotFound(err), "%v", err)
	assert.NoError(t, controller.RemoveFinalizer(ctx, client, obj, theirs))

	_, err = controller.AddFinalizer(ctx, client, &corev1.ConfigMap{}, ours)
	assert.ErrorContains(t, err, "no resourceVersion")
}

package controller_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/rest"
)

// Only a real server shows what becomes of managedFields that are cleared.
func TestAChildThatHasLostItsManagedFieldsIsTakenBack(t *testing.T) {
	w, elsewhere := newWorld(t), newWorld(t)
	w.owner("a")
	secrets := informers.Start(t.Context(), w.children.Namespace(""), informers.Options{LabelSelector: controller.ChildLabel})
	owners := w.ownerInformer()
	declare := func(in *world, name, value string, options ...controller.DeclareOption) error {
		require.NoError(t, owners.Sync(t.Context()))
		return reconcileOnce(t, owners, func(ctx context.Context, _ *corev1.ConfigMap) error {
			child := &corev1.Secret{ObjectMeta: named(in.namespace + "/" + name), StringData: map[string]string{value: ""}}
			live, err := controller.Declare(ctx, secrets, child, options...)
			if err == nil {
				assert.Contains(t, live.Data, value)
				assert.Equal(t, metav1.ManagedFieldsOperationApply, live.ManagedFields[0].Operation)
			}
			return err
		}, secrets)
	}
	clearFields := func(in *world, name string) {
		cleared, err := in.children.Patch(t.Context(), name, types.MergePatchType, []byte(`{"metadata":{"managedFields":[{}]}}`), rest.PatchOptions{})
		require.NoError(t, err)
		require.Empty(t, cleared.ManagedFields)
	}
	restore := func(in *world, name string) {
		saved, err := in.children.Get(t.Context(), name, rest.GetOptions{})
		require.NoError(t, err)
		require.NoError(t, in.children.Delete(t.Context(), name, rest.DeleteOptions{}))
		saved.ObjectMeta = metav1.ObjectMeta{Name: name, Labels: saved.Labels, Annotations: saved.Annotations, OwnerReferences: saved.OwnerReferences}
		_, err = in.children.Create(t.Context(), saved, rest.CreateOptions{FieldManager: "restorer"})
		require.NoError(t, err)
	}

	for name, c := range map[string]struct {
		in      *world
		options []controller.DeclareOption
	}{"near": {in: w}, "far": {in: elsewhere}, "kept": {w, []controller.DeclareOption{controller.Keep()}}} {
		require.NoError(t, declare(c.in, name, "1", c.options...))
		clearFields(c.in, name)
		assert.NoError(t, declare(c.in, name, "2", c.options...), name)
		restore(c.in, name)
		assert.NoError(t, declare(c.in, name, "2", c.options...), name)
	}

	// With another hash it may as well be a copy, until somebody follows the advice.
	restore(elsewhere, "far")
	assert.ErrorContains(t, declare(elsewhere, "far", "3"), "clear its managedFields")
	clearFields(elsewhere, "far")
	assert.NoError(t, declare(elsewhere, "far", "3"))

	clearFields(w, "kept")
	_, err := w.owners.Patch(t.Context(), "a", types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), rest.PatchOptions{})
	require.NoError(t, err)
	require.NoError(t, w.owners.Delete(t.Context(), "a", rest.DeleteOptions{}))
	w.owner("a")
	assert.ErrorContains(t, declare(w, "kept", "2", controller.Keep()), "to hand it over")
}

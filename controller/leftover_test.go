package controller_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	crdclient "github.com/kubeskiff/skiff/clientset/typed/apiextensions/v1"
	rbacclient "github.com/kubeskiff/skiff/clientset/typed/rbac/v1"
	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/rest"
)

// The tests here are of objects that would otherwise be left behind.

type timedGadget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Interval          metav1.Duration `json:"interval"`
}

func TestAControllerCanReleaseAnObjectThatDoesNotDecode(t *testing.T) {
	w := newWorld(t)
	gadgets, install := lateCRD(w)
	install()
	resource := gadgets.Collection().Resource
	create := func(name, interval string) {
		gadget := &unstructured.Unstructured{Object: map[string]any{"interval": interval}}
		gadget.SetName(name)
		gadget.SetFinalizers([]string{"example.com/cleanup"})
		_, err := gadgets.Create(t.Context(), gadget, rest.CreateOptions{})
		require.NoError(t, err)
	}
	create("born-bad", "soon")
	create("turns-bad", "1h")

	calls := make(chan string, 100)
	inf := informers.Start(t.Context(), typed.For[*timedGadget](w.client, resource).Namespace(w.namespace), informers.Options{})
	run(t, controller.New(inf, func(_ context.Context, gadget *timedGadget) (controller.Result, error) {
		calls <- "reconcile " + gadget.Name
		return controller.Result{}, nil
	}, controller.Options{OnUndecodable: func(ctx context.Context, gadget *metav1.PartialObjectMetadata, cause error) error {
		assert.ErrorContains(t, cause, "interval")
		calls <- "undecodable " + gadget.Name
		if gadget.DeletionTimestamp == nil {
			return nil
		}
		return controller.RemoveFinalizer(ctx, typed.For[*metav1.PartialObjectMetadata](w.client, resource), gadget, "example.com/cleanup")
	}}))
	require.ElementsMatch(t, []string{"undecodable born-bad", "reconcile turns-bad"}, receiveN(t, calls, 2))

	_, err := gadgets.Patch(t.Context(), "turns-bad", types.MergePatchType, []byte(`{"interval":"soon"}`), rest.PatchOptions{})
	require.NoError(t, err)
	require.Equal(t, "undecodable turns-bad", receive(t, calls))
	require.NoError(t, gadgets.DeleteCollection(t.Context(), rest.DeleteOptions{}, rest.ListOptions{}))
	eventually(t, func() bool {
		left, err := gadgets.List(t.Context(), rest.ListOptions{})
		return err == nil && len(left.Items) == 0
	})
}

func TestTheStartOfADeletionPassesThoughTheGenerationStays(t *testing.T) {
	w := newWorld(t)
	gadgets, install := lateCRD(w)
	install()
	name, crds := gadgets.Collection().Resource.GroupResource().String(), crdclient.New(w.client).CustomResourceDefinitions()
	inf := informers.StartMetadata(t.Context(), crds, informers.Options{FieldSelector: "metadata.name=" + name})
	_, err := crds.Patch(t.Context(), name, types.MergePatchType, []byte(`{"metadata":{"finalizers":["example.com/cleanup"]}}`), rest.PatchOptions{})
	require.NoError(t, err)

	terminating := make(chan bool, 100)
	run(t, controller.New(inf, func(_ context.Context, crd *metav1.PartialObjectMetadata) (controller.Result, error) {
		terminating <- crd.DeletionTimestamp != nil
		return controller.Result{}, nil
	}, controller.Options{Filter: controller.LabelsChanged}))
	require.False(t, receive(t, terminating))
	events := inf.Untyped().Events(t.Context())
	require.NoError(t, crds.Delete(t.Context(), name, rest.DeleteOptions{}))
	assert.True(t, receive(t, terminating))

	for change, err := range events {
		require.NoError(t, err)
		if change.Meta().Terminating() {
			assert.Equal(t, change.OldMeta().Generation(), change.Meta().Generation())
			assert.True(t, controller.GenerationChanged(change))
			break
		}
	}
}

func TestAChildThatItsOwnerCouldNotTakeAlongIsRefused(t *testing.T) {
	w := newWorld(t)
	role := &rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: w.namespace}}
	require.NoError(t, controller.SetOwner(role, w.owner("a")))
	roles := rbacclient.New(w.client).ClusterRoles()
	_, err := roles.Create(t.Context(), role, rest.CreateOptions{})
	assert.ErrorContains(t, err, "would outlive that owner")
	_, err = roles.Apply(t.Context(), role, rest.ApplyOptions{FieldManager: "test"})
	assert.ErrorContains(t, err, "would outlive that owner")
}

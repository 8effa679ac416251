package controller_test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func (w *world) modifyChild(name string, change func(*corev1.Secret)) {
	_, err := w.children.Modify(w.Context(), name, func(s *corev1.Secret) error {
		change(s)
		return nil
	}, rest.UpdateOptions{})
	require.NoError(w, err)
}

func TestOwnsFollowsChildren(t *testing.T) {
	w := newWorld(t)
	a, b := w.owner("a"), w.owner("b")
	child, err := w.createChild(t.Context(), a)
	require.NoError(t, err)
	c, calls := w.recorder(controller.Options{})
	c.Owns(informers.StartMetadata(t.Context(), w.children, informers.Options{}), controller.LabelsChanged)
	run(t, c)
	require.ElementsMatch(t, []string{"a", "b"}, receiveN(t, calls, 2))

	w.modifyChild(child.Name, func(s *corev1.Secret) { s.Labels = map[string]string{"new": "label"} })
	require.Equal(t, "a", receive(t, calls))

	w.modifyChild(child.Name, func(s *corev1.Secret) { s.StringData = map[string]string{"filtered": "out"} })
	namesake := a.DeepCopy()
	namesake.APIVersion = "other.example.com/v1"
	for _, owner := range []*corev1.ConfigMap{namesake, b} {
		_, err = w.createChild(t.Context(), owner)
		require.NoError(t, err)
	}
	require.Equal(t, "b", receive(t, calls))

	w.modifyChild(child.Name, func(s *corev1.Secret) {
		s.OwnerReferences = nil
		require.NoError(t, controller.SetOwner(s, b))
	})
	require.ElementsMatch(t, []string{"a", "b"}, receiveN(t, calls, 2))

	require.NoError(t, w.children.Delete(t.Context(), child.Name, rest.DeleteOptions{}))
	require.Equal(t, "b", receive(t, calls))
}

func TestMapSeesTheOldObjectAndTheNew(t *testing.T) {
	w := newWorld(t)
	w.owner("a")
	w.owner("b")
	c, calls := w.recorder(controller.Options{Logger: quiet})
	c.Watch(controller.Map(informers.Start(t.Context(), w.children, informers.Options{}), func(s *corev1.Secret) []types.NamespacedName {
		if s.Name == "poison" {
			panic("oops")
		}
		return []types.NamespacedName{w.key(s.Labels["for"])}
	}))
	run(t, c)
	receiveN(t, calls, 2)

	for _, name := range []string{"poison", "key"} {
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"for": "a"}}}
		_, err := w.children.Create(t.Context(), secret, rest.CreateOptions{})
		require.NoError(t, err)
	}
	require.Equal(t, "a", receive(t, calls))
	w.modifyChild("key", func(s *corev1.Secret) { s.Labels["for"] = "b" })
	assert.ElementsMatch(t, []string{"a", "b"}, receiveN(t, calls, 2))
	assert.Panics(t, func() { c.Owns(w.ownerInformer()) })
}

func TestAClusterScopedOwnerHearsFromAnyNamespace(t *testing.T) {
	w := newWorld(t)
	inf := informers.Start(t.Context(), w.namespaces(), informers.Options{FieldSelector: "metadata.name=" + w.namespace})
	calls := make(chan *corev1.Namespace, 10)
	c := controller.New(inf, func(_ context.Context, ns *corev1.Namespace) (controller.Result, error) {
		calls <- ns
		return controller.Result{}, nil
	}, controller.Options{})
	c.Owns(informers.Start(t.Context(), w.children, informers.Options{}))
	run(t, c)

	child := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "child"}}
	require.NoError(t, controller.SetOwner(child, receive(t, calls)))
	_, err := w.children.Create(t.Context(), child, rest.CreateOptions{})
	require.NoError(t, err)
	assert.Equal(t, w.namespace, receive(t, calls).Name)

	reversed, _ := w.recorder(controller.Options{})
	reversed.Owns(inf)
	assert.ErrorContains(t, reversed.Run(t.Context()), "cannot own the cluster-scoped namespaces")
}

// lateCRD returns a client for a custom resource, and a function that installs it.
func lateCRD(w *world) (client typed.Client[*unstructured.Unstructured], install func()) {
	r := typed.Resource{Group: w.namespace + ".example.com", Version: "v1", Kind: "Gadget", Plural: "gadgets", Namespaced: true}
	return typed.For[*unstructured.Unstructured](w.client, r).Namespace(w.namespace), func() {
		clustertest.InstallCRD(w, clustertest.Config(w), fmt.Sprintf(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.%[1]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Gadget, plural: gadgets}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`, r.Group))
	}
}

func TestAnOptionalInformerBlocksNothingAndJoinsLater(t *testing.T) {
	w := newWorld(t)
	owner := w.owner("a")
	gadgets, install := lateCRD(w)
	optional := informers.Start(t.Context(), gadgets, informers.Options{Optional: true})
	c, calls := w.recorder(controller.Options{})
	c.Owns(optional)
	run(t, c)
	receive(t, calls)
	assert.HTTPSuccess(t, controller.Readyz(optional).ServeHTTP, http.MethodGet, "/", nil)

	install()
	require.Equal(t, "a", receive(t, calls), "the reconcile that can now make its Gadget")
	gadget := &unstructured.Unstructured{}
	gadget.SetName("g")
	require.NoError(t, controller.SetOwner(gadget, owner))
	_, err := gadgets.Create(t.Context(), gadget, rest.CreateOptions{})
	require.NoError(t, err)
	assert.Equal(t, "a", receive(t, calls))
}

func TestAnOptionalInformerThatReturnsReconcilesEverything(t *testing.T) {
	w := newWorld(t)
	w.owner("a")
	gadgets, install := lateCRD(w)
	install()
	optional := informers.Start(t.Context(), gadgets, informers.Options{Optional: true})
	_, err := optional.Lister(t.Context())
	require.NoError(t, err)
	c, calls := w.recorder(controller.Options{})
	c.Owns(optional)
	run(t, c)
	receive(t, calls)

	crds := typed.For[*unstructured.Unstructured](w.client, typed.Resource{
		Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition", Plural: "customresourcedefinitions",
	})
	require.NoError(t, crds.Delete(t.Context(), optional.Resource().GroupResource().String(), rest.DeleteOptions{}))
	eventually(t, func() bool { return errors.Is(optional.Status().LastError, rest.ErrNotServed) })
	require.Never(t, func() bool { return len(calls) > 0 }, 2*time.Second, 50*time.Millisecond)
	install()
	assert.Equal(t, "a", receive(t, calls), "the reconcile that can make its Gadget again")
}

func TestASourceThatFallsBehindMissesNoShortLivedObject(t *testing.T) {
	w := newWorld(t)
	w.owner("a")
	c, calls := w.recorder(controller.Options{})
	children, resume := informers.Start(t.Context(), w.children, informers.Options{}), make(chan struct{})
	c.Watch(controller.Map(children, func(child *corev1.Secret) []types.NamespacedName {
		<-resume
		return []types.NamespacedName{w.key(child.Name)}
	}))
	run(t, c)
	receive(t, calls)

	create := func(name string, size int) {
		child := &corev1.Secret{Data: map[string][]byte{"noise": make([]byte, size)}}
		child.Name = name
		rand.Read(child.Data["noise"])
		_, err := w.children.Create(t.Context(), child, rest.CreateOptions{})
		require.NoError(t, err)
	}
	create("first", 1)
	create("a", 1)
	require.NoError(t, w.children.Delete(t.Context(), "a", rest.DeleteOptions{}))
	for i := range 20 { // a large backlog
		create(fmt.Sprint("bulk-", i), 1e6)
	}
	_, err := children.Lister(t.Context())
	close(resume)
	require.NoError(t, err)
	assert.Equal(t, "a", receive(t, calls))
}

package fake_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/rest"
)

// family turns "a b<a c<a<b!" into ConfigMaps: each name is followed by its
// owners, and by a mark if it has a finalizer.
func family(text string) (objects []typed.Object) {
	for word := range strings.FieldsSeq(text) {
		word, held := strings.CutSuffix(word, "!")
		names := strings.Split(word, "<")
		cm := configMap(names[0])
		cm.UID = types.UID(cm.Name)
		if held {
			cm.Finalizers = []string{"example.com/hold"}
		}
		for _, owner := range names[1:] {
			cm.OwnerReferences = append(cm.OwnerReferences, metav1.OwnerReference{
				APIVersion: "v1", Kind: "ConfigMap", Name: owner, UID: types.UID(owner), BlockOwnerDeletion: new(true),
			})
		}
		objects = append(objects, cm)
	}
	return objects
}

// survivors is the reverse of family, but marks what is being deleted.
func survivors(t testing.TB, cs *clientset.Clientset) string {
	var words []string
	for cm, err := range cs.CoreV1().ConfigMaps("").All(t.Context(), rest.ListOptions{}) {
		require.NoError(t, err)
		word := cm.Name
		for _, owner := range cm.OwnerReferences {
			word += "<" + owner.Name
		}
		if cm.DeletionTimestamp != nil {
			word += "?"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func release(t testing.TB, cs *clientset.Clientset, name string) {
	_, err := cs.CoreV1().ConfigMaps("web").Patch(t.Context(), name, types.MergePatchType, []byte(`{"metadata":{"finalizers":null}}`), rest.PatchOptions{})
	require.NoError(t, err)
}

func TestGarbageCollection(t *testing.T) {
	for name, c := range map[string]struct {
		policy        metav1.DeletionPropagation
		before, after string
	}{
		"goes down the generations":   {metav1.DeletePropagationBackground, "c<b b<a a d", "d"},
		"spares what has other owner": {metav1.DeletePropagationBackground, "a b c<a<b", "b c<b"},
		"waits for a held owner":      {metav1.DeletePropagationBackground, "a! b<a", "a? b<a"},
		"takes what never had one":    {metav1.DeletePropagationBackground, "a b<x", ""},
		"orphans":                     {metav1.DeletePropagationOrphan, "a b<a c<b", "b c<b"},
		"blocks in the foreground":    {metav1.DeletePropagationForeground, "a b<a c<b! d<a", "a? b<a? c<b?"},
		"breaks a cycle":              {metav1.DeletePropagationForeground, "a<c b<a c<b", ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := fake.NewServer(t)
			s.CollectGarbage()
			require.NoError(t, s.Add(family(c.before)...))
			cs := s.Clientset()
			require.NoError(t, cs.CoreV1().ConfigMaps("web").Delete(t.Context(), "a", rest.DeleteOptions{PropagationPolicy: &c.policy}))
			require.Equal(t, c.after, survivors(t, cs))
			if held, _, ok := strings.Cut(c.before, "!"); ok {
				words := strings.Fields(held)
				release(t, cs, words[len(words)-1][:1])
				require.Empty(t, survivors(t, cs))
			}
		})
	}
}

func TestGarbageStaysUntilCollectionIsOn(t *testing.T) {
	s := fake.NewServer(t)
	require.NoError(t, s.Add(family("a b<a")...))
	cs := s.Clientset()
	require.NoError(t, cs.CoreV1().ConfigMaps("web").Delete(t.Context(), "a", rest.DeleteOptions{}))
	require.Equal(t, "b<a", survivors(t, cs))
	s.CollectGarbage()
	require.Empty(t, survivors(t, cs))
}

func TestDeletedNamespaceIsEmptied(t *testing.T) {
	s := fake.NewServer(t)
	s.CollectGarbage()
	require.NoError(t, s.Add(append(family("a b!"), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "web"}})...))
	cs := s.Clientset()
	require.NoError(t, cs.CoreV1().Namespaces().Delete(t.Context(), "web", rest.DeleteOptions{}))
	require.Equal(t, "b?", survivors(t, cs))
	namespace, err := cs.CoreV1().Namespaces().Get(t.Context(), "web", rest.GetOptions{})
	require.NoError(t, err)
	require.Equal(t, corev1.NamespaceTerminating, namespace.Status.Phase)

	release(t, cs, "b")
	_, err = cs.CoreV1().Namespaces().Get(t.Context(), "web", rest.GetOptions{})
	require.True(t, apierrors.IsNotFound(err), err)
}

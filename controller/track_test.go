package controller

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/internal/cache"
	"github.com/kubeskiff/skiff/rest"
)

// countingSelector counts how often it is tried.
type countingSelector struct {
	labels.Selector
	tries *int
}

func (s countingSelector) Matches(l labels.Labels) bool {
	*s.tries++
	return s.Selector.Matches(l)
}

func TestAChangeTriesFewOfManySelections(t *testing.T) {
	var (
		index selectionIndex
		tries int
	)
	set := func(i int) labels.Set { return labels.Set{"app": "same", "instance": fmt.Sprint(i), "zone": "same"} }
	for i := range 10_000 {
		index.add(&target{selector: countingSelector{labels.SelectorFromSet(set(i)), &tries}})
	}
	assert.Len(t, index.matching("web", []labels.Set{set(7000)}), 1)
	assert.LessOrEqual(t, tries, 3)
}

func TestADeletedObjectHoldsNoMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cs := fake.NewClientset(t, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a"}})
		secrets := informers.Start(t.Context(), cs.CoreV1().Secrets(""), informers.Options{})
		c := New(informers.Start(t.Context(), cs.CoreV1().ConfigMaps(""), informers.Options{}), func(ctx context.Context, _ *corev1.ConfigMap) (Result, error) {
			_, _ = Get(ctx, secrets, "default", "missing")
			_, _ = List(ctx, secrets, "", labels.SelectorFromSet(labels.Set{"a": "b"}))
			_, err := Declare(ctx, secrets, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "other", Name: "a"}})
			return Result{}, err
		}, Options{Name: "test"})
		c.Owns(secrets)
		go func() { assert.NoError(t, c.Run(t.Context())) }()
		kept := func() []int {
			synctest.Wait()
			f := c.tracker.informers[cache.Of(secrets)]
			return []int{len(c.tracker.reads), len(f.targets), len(f.selections.byAnchor), len(c.history.records), len(c.history.causes), len(c.deletions.byUID)}
		}
		assert.Equal(t, []int{1, 2, 1, 1, 0, 0}, kept())
		require.NoError(t, cs.CoreV1().ConfigMaps("default").Delete(t.Context(), "a", rest.DeleteOptions{}))
		assert.Equal(t, make([]int, 6), kept())
	})
}

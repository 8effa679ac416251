package store

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/kubeskiff/skiff/internal/codec"
)

func putIn(s *Store, namespace, name int) *Entry {
	return put(s, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: fmt.Sprint(namespace), Name: fmt.Sprint(name)}})
}

func oneKey(codec.Object) []string { return []string{"key"} }

func TestALargeBucketIsRightInEachNamespace(t *testing.T) {
	const namespaces = 40
	rapid.Check(t, func(t *rapid.T) {
		s := newStore[*corev1.ConfigMap]("configmaps", 0)
		ix := NewIndex(s, oneKey)
		for name := range rapid.IntRange(maxUnsplit-5, maxUnsplit+50).Draw(t, "objects") {
			putIn(s, name%namespaces, name)
		}
		for _, namespace := range rapid.SliceOfN(rapid.IntRange(0, 5), 0, 40).Draw(t, "changes") {
			if entries := s.Select(fmt.Sprint(namespace), nil); len(entries) > 0 && rapid.Bool().Draw(t, "delete") {
				s.Delete(entries[rapid.IntRange(0, len(entries)-1).Draw(t, "which")].Key(), nil)
			} else {
				putIn(s, namespace, rapid.IntRange(0, 5).Draw(t, "name"))
			}
		}
		for namespace := range namespaces {
			want, got := s.Select(fmt.Sprint(namespace), nil), ix.Select(fmt.Sprint(namespace), "key")
			require.Len(t, got, len(want))
			require.False(t, slices.ContainsFunc(want, func(e *Entry) bool { return !slices.Contains(got, e) }))
		}
		require.Equal(t, []string{"key"}, ix.Keys())
		s.Replace("", Snapshot{})
		require.Empty(t, ix.Keys())
	})
}

func TestALookupInANamespaceCostsWhatItReturns(t *testing.T) {
	s := newStore[*corev1.ConfigMap]("configmaps", 0)
	ix := NewIndex(s, oneKey)
	for namespace := range 3000 {
		putIn(s, namespace, 0)
	}
	require.Equal(t, 1, cap(ix.Select("7", "key")))
}

package store

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var pods = schema.GroupResource{Resource: "pods"}

func TestHistoryIsBoundedAndNeverHasAGap(t *testing.T) {
	s := New()
	start := s.Revision()
	for range 2*MinHistory + 1 {
		s.Put(Key{Resource: pods, Name: "a"}, &unstructured.Unstructured{})
	}
	for revision := start; revision <= s.Revision(); revision++ {
		if changes, ok := s.Since(pods, revision); ok {
			require.Len(t, changes, int(s.Revision()-revision))
		} else {
			require.Less(t, revision, s.Revision()-MinHistory)
		}
	}
	_, ok := s.At(pods, start)
	require.False(t, ok)
	_, ok = s.Since(schema.GroupResource{Resource: "nodes"}, start)
	require.True(t, ok, "a quiet resource has lost nothing")
}

func TestAtRewindsAndOrdersAsEtcdDoes(t *testing.T) {
	s := New()
	a, ab := Key{pods, "a", "x"}, Key{pods, "a-b", "x"}
	first, second := &unstructured.Unstructured{}, &unstructured.Unstructured{}
	s.Put(a, first)
	then := s.Put(ab, second).Revision
	s.Put(a, &unstructured.Unstructured{})
	s.Put(a, nil)
	s.Put(Key{pods, "b", "x"}, &unstructured.Unstructured{})

	snapshot, ok := s.At(pods, then)
	require.True(t, ok)
	require.Equal(t, []Entry{{ab, second}, {a, first}}, slices.Collect(snapshot.Scan("", "", Key{Resource: pods})))
}

func TestAWriteWakesItsScopesAndAQuietOneKeepsUp(t *testing.T) {
	s, key := New(), Key{pods, "a", "x"}
	woken := func(scope Key, writes int) bool {
		changed := s.Changed(scope)
		for range writes {
			s.Put(key, &unstructured.Unstructured{})
		}
		select {
		case <-changed:
			return true
		default:
			return false
		}
	}
	for _, scope := range []Key{key, {pods, "a", ""}, {pods, "", "x"}, {pods, "", ""}} {
		require.True(t, woken(scope, 1), scope)
	}
	for _, scope := range []Key{{pods, "a", "y"}, {pods, "b", ""}, {pods, "", "y"}} {
		require.False(t, woken(scope, 1), scope)
		require.True(t, woken(scope, MinHistory), "before its place in the history is forgotten")
	}
}

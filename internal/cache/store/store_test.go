package store

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"pgregory.net/rapid"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/testing/samples"
	"github.com/kubeskiff/skiff/internal/verbs"
	"github.com/kubeskiff/skiff/rest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newStore[T codec.Object](resource string, viewBytes int64) *Store {
	client := must(rest.NewClient(&rest.Config{Host: "http://127.0.0.1:1"})) // it sends nothing
	t := codec.TypeOf(reflect.TypeFor[T]())
	return New(Config{Endpoint: verbs.New(client, verbs.Resource{Plural: resource}, "", t), ViewBytes: viewBytes})
}

func pack(s *Store, obj codec.Object, protobuf bool) *Entry {
	w := must(s.config.Endpoint.ToWire(obj, protobuf))
	return must(s.Admit(must(w.Meta()), w, nil))
}

func put(s *Store, obj codec.Object) *Entry {
	e := pack(s, obj, true)
	s.Put(e)
	return e
}

// follower rebuilds the store from a subscription, and fails on a change that
// does not follow from the ones before it.
type follower struct {
	*Subscription
	state map[types.NamespacedName]*Entry
}

func (f follower) follow(t *rapid.T, limit int) {
	for range limit {
		change, ok := f.Take()
		if !ok {
			return
		}
		if change.Entry == nil {
			continue
		}
		key := change.Entry.Key()
		switch known := f.state[key]; change.Type {
		case watch.Added:
			require.Nil(t, known)
		case watch.Modified:
			require.Same(t, known, change.Old)
			fallthrough
		default:
			require.Equal(t, known.UID, change.Entry.UID)
		}
		f.state[key] = change.Entry
		if change.Type == watch.Deleted {
			delete(f.state, key)
		}
	}
}

func TestStoreIndexesAndSubscribersAgreeWithAModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newStore[*corev1.ConfigMap]("configmaps", rapid.SampledFrom([]int64{1, 4000, 1 << 30}).Draw(t, "budget"))
		s.MarkSynced()
		var (
			model     = map[types.NamespacedName]*corev1.ConfigMap{}
			followers []follower
			indexes   []*Index[string]
			version   int
			letter    = rapid.SampledFrom([]string{"a", "b", "c"})
		)
		key := func(t *rapid.T) types.NamespacedName {
			return types.NamespacedName{Namespace: letter.Draw(t, "namespace"), Name: letter.Draw(t, "name")}
		}
		draw := func(t *rapid.T, key types.NamespacedName) *Entry {
			version++
			model[key] = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{
				Namespace: key.Namespace, Name: key.Name, UID: types.UID(letter.Draw(t, "uid")), ResourceVersion: fmt.Sprint(version),
				Labels: map[string]string{"app": letter.Draw(t, "app")}, Finalizers: rapid.SliceOfN(letter, 1, 3).Draw(t, "keys"),
			}}
			return pack(s, model[key], rapid.Bool().Draw(t, "protobuf"))
		}
		expect := func(entries []*Entry, access Access, wanted func(*corev1.ConfigMap) bool) {
			want, got := maps.Clone(model), map[types.NamespacedName]*corev1.ConfigMap{}
			maps.DeleteFunc(want, func(_ types.NamespacedName, cm *corev1.ConfigMap) bool { return !wanted(cm) })
			for _, e := range entries {
				got[e.Key()] = s.Object(e, access).(*corev1.ConfigMap)
			}
			require.Equal(t, want, got)
			require.Len(t, entries, len(want))
		}
		everything := func(*corev1.ConfigMap) bool { return true }

		t.Repeat(map[string]func(*rapid.T){
			"put": func(t *rapid.T) { s.Put(draw(t, key(t))) },
			"delete": func(t *rapid.T) {
				key := key(t)
				delete(model, key)
				s.Delete(key, nil)
			},
			"replace": func(t *rapid.T) {
				key := key(t)
				maps.DeleteFunc(model, func(k types.NamespacedName, _ *corev1.ConfigMap) bool { return k.Namespace == key.Namespace })
				s.Replace(key.Namespace, Snapshot{Entries: []*Entry{draw(t, key)}})
			},
			"index": func(*rapid.T) {
				indexes = append(indexes, NewIndex(s, func(obj codec.Object) []string { return obj.GetFinalizers() }))
			},
			"subscribe": func(*rapid.T) {
				followers = append(followers, follower{s.Subscribe(), map[types.NamespacedName]*Entry{}})
			},
			"take": func(t *rapid.T) {
				for _, f := range followers {
					f.follow(t, rapid.IntRange(0, 2).Draw(t, "taken"))
				}
			},
			"": func(t *rapid.T) {
				access, pick := Access(rapid.IntRange(0, 7).Draw(t, "access")), letter.Draw(t, "pick")
				expect(s.Select(pick, nil), access, func(cm *corev1.ConfigMap) bool { return cm.Namespace == pick })
				expect(s.Select("", labels.Set{"app": pick}.AsSelector()), access, func(cm *corev1.ConfigMap) bool { return cm.Labels["app"] == pick })
				for _, ix := range indexes {
					expect(ix.Select("", pick), access, func(cm *corev1.ConfigMap) bool { return slices.Contains(cm.Finalizers, pick) })
				}
				require.LessOrEqual(t, s.Stats().ViewBytes, s.config.ViewBytes)
			},
		})
		for _, f := range followers {
			f.follow(t, 1<<20)
			expect(slices.Collect(maps.Values(f.state)), 0, everything)
		}
		s.Replace("", Snapshot{})
		stats := s.Stats()
		require.Equal(t, [3]int64{}, [3]int64{int64(stats.Objects), stats.Bytes, stats.ViewBytes})
	})
}

func TestLabelsSurviveAnyText(t *testing.T) {
	text := rapid.OneOf(rapid.String(), rapid.Just(strings.Repeat("x", 300)))
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.MapOfN(text, text, 1, 5).Draw(t, "labels")
		e := put(newStore[*corev1.Pod]("pods", 0), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Labels: want}})
		require.Equal(t, want, e.Labels.Map())
		for key, value := range want {
			require.True(t, e.Labels.Has(key))
			require.Equal(t, value, e.Labels.Get(key))
		}
	})
}

func fill(s *Store, n int) (entries []*Entry) {
	for i := range n {
		entries = append(entries, put(s, samples.StoredPod("web", i, i)))
	}
	return entries
}

func TestTheDictionaryFollowsTheObjects(t *testing.T) {
	s := newStore[*corev1.Pod]("pods", 0)
	var packed, raw int
	for _, e := range fill(s, 200)[100:] {
		packed, raw = packed+len(e.packed), raw+e.wireSize()
	}
	require.Less(t, packed, raw/4)

	var first, last *Entry
	for i := range 600 {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(i), Annotations: samples.ConfigMap(0, 8000).Data}}
		last = put(s, pod)
		if i == 0 {
			first = last
		}
	}
	require.Less(t, len(last.packed), len(first.packed)/10)
	require.Equal(t, "0", s.Object(first, 0).GetName(), "old entries keep their dictionary")
}

func TestSecretsEnterNoDictionary(t *testing.T) {
	s := newStore[*corev1.Secret]("secrets", 0)
	for i := range 200 {
		secret := samples.Secret(i)
		secret.Data["padding"] = bytes.Repeat([]byte("x"), 1000)
		require.Nil(t, put(s, secret).dictionary)
	}
}

func TestContentDecidesWhetherTheSameVersionIsAChange(t *testing.T) {
	s := newStore[*corev1.ConfigMap]("configmaps", 0)
	s.config.Endpoint.Kind = corev1.SchemeGroupVersion.WithKind("ConfigMap")
	s.MarkSynced()
	sub := s.Subscribe()
	relist := func(members string) (changes int) {
		w := codec.Wire{Data: []byte(`{` + members + `,"metadata":{"name":"a","uid":"1","resourceVersion":"7"}}`)}
		before := sub.Backlog()
		s.Replace("", Snapshot{Entries: []*Entry{must(s.Admit(must(w.Meta()), w, nil))}})
		return sub.Backlog() - before
	}
	require.Equal(t, 1, relist(`"data":{"a":"1"}`))
	require.Equal(t, 0, relist(`"data":{"a":"1"}`))
	require.Equal(t, 0, relist(`"kind":"ConfigMap","apiVersion":"v1","data":{"a":"1"}`))
	require.Equal(t, 1, relist(`"data":{"a":"1","default":"2"}`))

	stored := must(s.Get("", "a"))
	obj := s.Object(stored, 0).(*corev1.ConfigMap)
	require.Equal(t, "2", obj.Data["default"])
	require.Same(t, stored, pack(s, obj, true), "the encoding does not count")
}

func TestAnEntryTellsWhetherItsObjectIsTerminating(t *testing.T) {
	s := newStore[*corev1.Pod]("pods", 0)
	for _, protobuf := range []bool{false, true} {
		pod := samples.StoredPod("web", 0, 0)
		require.False(t, pack(s, pod, protobuf).Terminating)
		pod.DeletionTimestamp = new(metav1.Now())
		require.True(t, pack(s, pod, protobuf).Terminating)
	}
}

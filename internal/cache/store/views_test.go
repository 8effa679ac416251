package store

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"pgregory.net/rapid"

	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/testing/samples"
)

const noCap = math.MaxInt64

func scan(s *Store) {
	for _, e := range s.Select("", nil) {
		s.Object(e, Shared|Scan)
	}
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func update(s *Store, e *Entry, version int) *Entry {
	obj := s.Object(e, Passing)
	obj.SetResourceVersion(fmt.Sprint(version))
	obj.SetAnnotations(map[string]string{"changed": fmt.Sprintf("%02000d", version)})
	e = pack(s, obj, e.protobuf)
	s.Put(e)
	return e
}

// scribble changes everything that can be reached from v.
func scribble(v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		scribble(v.Elem())
	case reflect.Struct:
		for _, field := range v.Fields() {
			scribble(field)
		}
	case reflect.Slice:
		for i := range v.Len() {
			scribble(v.Index(i))
		}
	case reflect.Map:
		v.Clear()
	default:
		if v.CanSet() {
			v.SetZero()
		}
	}
}

// appendToAll appends to every slice that can be reached from v, and drops the results.
func appendToAll(t *rapid.T, v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		appendToAll(t, v.Elem())
	case reflect.Struct:
		for member, field := range v.Fields() {
			if member.IsExported() {
				appendToAll(t, field)
			}
		}
	case reflect.Slice:
		if longer := reflect.Append(v, reflect.Zero(v.Type().Elem())); longer.Pointer() == v.Pointer() {
			t.Errorf("an append wrote into a view's %s", v.Type())
		}
		for i := 0; i < v.Len() && v.Type().Elem().Kind() == reflect.Struct; i++ {
			appendToAll(t, v.Index(i))
		}
	default:
	}
}

func TestViewsEqualUpstreamsDecodeWhateverOtherReadersDo(t *testing.T) {
	var pods []*corev1.Pod
	for i := range 12 {
		pods = append(pods, samples.StoredPod("web", i%4, i%3))
		pods[i].Name, pods[i].ResourceVersion = fmt.Sprint(i%4), fmt.Sprint(i)
		pods[i].Spec.Containers[0].Args = make([]string, 17) // the allocator rounds this size up
	}
	rapid.Check(t, func(t *rapid.T) {
		resource := rapid.SampledFrom([]string{"pods", "secrets"}).Draw(t, "compressed or verbatim")
		s := newStore[*corev1.Pod](resource, rapid.SampledFrom([]int64{1, 40 << 10, noCap}).Draw(t, "cap"))
		s.MarkSynced()
		if rapid.Bool().Draw(t, "indexed") {
			NewIndex(s, oneKey)
		}
		var readers sync.WaitGroup
		var checks []func()
		for _, pod := range rapid.SliceOfN(rapid.SampledFrom(pods), 1, 6).Draw(t, "versions") {
			w := must(s.config.Endpoint.ToWire(pod, rapid.Bool().Draw(t, "protobuf")))
			var decoded codec.Object
			if rapid.Bool().Draw(t, "comes decoded") {
				decoded = must(s.config.Endpoint.Decode(w))
			}
			want, e := new(corev1.Pod), must(s.Admit(codec.MetaOf(pod), w, decoded))
			if e.protobuf {
				require.NoError(t, want.Unmarshal(must(pod.Marshal())))
			} else {
				require.NoError(t, kjson.Unmarshal(must(json.Marshal(pod)), want))
			}
			s.Put(e)
			for _, access := range rapid.SliceOfN(rapid.SampledFrom([]Access{0, Passing, Shared, Shared | Scan, Shared | Passing}), 0, 4).Draw(t, "reads") {
				var got codec.Object
				readers.Go(func() {
					got = s.Object(e, access)
					assert.True(t, reflect.DeepEqual(want, got))
					if access&Shared == 0 {
						scribble(reflect.ValueOf(got))
					} else {
						appendToAll(t, reflect.ValueOf(got))
					}
				})
				if access&Shared != 0 {
					checks = append(checks, func() { require.Equal(t, want, got) })
				}
			}
		}
		readers.Wait()
		for _, check := range checks {
			check()
		}
	})
}

func TestViewsSharePartsButNotTheContainersThatCarelessCodeChanges(t *testing.T) {
	for _, protobuf := range []bool{true, false} {
		s := newStore[*corev1.Pod]("pods", noCap)
		pod := samples.StoredPod("web", 0, 0)
		pod.Finalizers = []string{"example.com/hold"}
		first := pack(s, pod, protobuf)
		s.Put(first)
		table := s.keeper.borrowTable(false) // so that no collection takes it
		s.keeper.returnTable(table)
		one := s.Object(first, Shared).(*corev1.Pod)

		for _, name := range []string{pod.Name, "replica"} {
			pod.Name, pod.ResourceVersion = name, "next"
			other := s.Object(pack(s, pod, protobuf), Shared|Passing).(*corev1.Pod)
			require.Same(t, &one.Spec.Containers[0], &other.Spec.Containers[0])
			require.Same(t, one.Spec.SecurityContext, other.Spec.SecurityContext)
			other.Labels["a"], other.Annotations["a"], other.Finalizers[0], other.Status.Conditions[0].Reason = "b", "b", "b", "b"
		}
		require.Equal(t, s.decode(first), one)
		runtime.KeepAlive(table)
	}
}

func TestSecretsShareNothing(t *testing.T) {
	s := newStore[*corev1.Secret]("secrets", noCap)
	secret := samples.Secret(0)
	secret.Annotations = map[string]string{"last-applied": fmt.Sprintf("%0100d", 0)}
	put(s, secret)
	scan(s)
	scan(s)
	require.NotZero(t, s.Stats().ViewBytes)
	require.Zero(t, s.keeper.pinnedSize.Load())
}

func TestMemoryFollowsUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore[*corev1.Pod]("pods", noCap)
		entries := fill(s, 300)
		packed := liveHeap()
		requireNothingKept := func(why string) {
			t.Helper()
			require.Zero(t, s.Stats().ViewBytes, why)
			require.Less(t, liveHeap()-packed, int64(200<<10), why)
		}
		for range 3 {
			for _, e := range entries {
				s.Object(e, Shared|Passing)
			}
		}
		requireNothingKept("events and indexes keep nothing")
		for range 2 {
			scan(s)
			requireNothingKept("one pass keeps nothing, and nor do passes that are far apart")
			time.Sleep(10 * time.Minute)
		}

		scan(s)
		scan(s)
		view := weak.Make(s.Object(entries[0], Shared).(*corev1.Pod))
		for range 10 {
			time.Sleep(2 * time.Minute)
			runtime.GC()
			require.NotNil(t, view.Value(), "what is scanned again and again stays decoded")
			for _, e := range entries {
				require.NotNil(t, s.Kept(e))
			}
		}

		for i := range 4 { // changes alone keep nothing alive
			for _, e := range s.Select("", nil)[:3] {
				s.Object(update(s, e, i), Shared|Passing)
			}
			added := put(s, samples.StoredPod("web", 1000+i, 0))
			if i == 0 {
				require.Len(t, s.keeper.ring, 301, "the next scan has nothing to decode")
				require.NotNil(t, added.kept.Load())
			}
			time.Sleep(time.Minute)
		}
		requireNothingKept("the scans have stopped")
	})
}

func TestAnObjectThatChangesBetweenReadsIsKeptToo(t *testing.T) {
	s := newStore[*corev1.Pod]("pods", noCap)
	e := fill(s, 1)[0]
	s.Object(e, Shared)
	e = update(s, e, 1)
	require.Same(t, s.Object(e, Shared), s.Kept(e))
}

func TestViewBytesIsWhatViewsHold(t *testing.T) {
	pods := make([]*corev1.Pod, 150)
	for i := range pods {
		pods[i] = samples.StoredPod("web", i, min(i, 50+i/20)) // some are replicas, and some are not
	}
	var stores []*Store // an earlier one that went during a measurement would spoil it
	for _, c := range []struct {
		name     string
		store    func(string, int64) *Store
		protobuf bool
	}{
		{"protobuf", newStore[*corev1.Pod], true},
		{"JSON", newStore[*corev1.Pod], false},
		{"unstructured", newStore[*unstructured.Unstructured], false},
	} {
		for _, limit := range []int64{noCap, 1 << 20} {
			t.Run(fmt.Sprint(c.name, " within ", limit), func(t *testing.T) {
				s := c.store("pods", limit)
				stores = append(stores, s)
				for _, pod := range pods {
					s.Put(pack(s, pod, c.protobuf))
				}
				unpacked := func() int64 { return liveHeap() - s.Stats().Bytes }
				before := unpacked()
				for round := range 2 {
					for range 2 {
						scan(s)
						runtime.GC()
					}
					held, counted := unpacked()-before, s.Stats().ViewBytes
					require.InEpsilon(t, held, counted, 0.3)
					require.LessOrEqual(t, counted, limit)
					for _, e := range s.Select("", nil) {
						if round == 0 {
							update(s, e, round)
						}
					}
				}
			})
		}
	}
	runtime.KeepAlive(pods)
	runtime.KeepAlive(stores)
}

func TestOldVersionsDoNotPileUpInTheTable(t *testing.T) {
	s := newStore[*corev1.ConfigMap]("configmaps", noCap)
	cm := samples.ConfigMap(0, 1)
	put(s, cm)
	scan(s)
	scan(s)
	before := liveHeap()
	for version := range 500 {
		cm.Data["settings"] = fmt.Sprintf("%020000d", version)
		put(s, cm)
	}
	require.Less(t, liveHeap()-before, int64(1<<20))
	require.NotNil(t, s.Kept(s.Select("", nil)[0]))
}

func TestUnderACapAScanEvictsNothingButAGetMay(t *testing.T) {
	s := newStore[*corev1.Pod]("pods", 200<<10)
	entries := fill(s, 100)
	twice := func(e *Entry, access Access) {
		s.Object(e, access)
		s.Object(e, access)
	}
	hot := entries[99]
	twice(hot, Shared)
	for _, e := range entries[:99] {
		twice(e, Shared|Scan)
	}
	require.NotNil(t, s.Kept(hot))
	require.Nil(t, s.Kept(entries[98]))
	for _, e := range entries[50:99] {
		twice(e, Shared)
		require.NotNil(t, e.kept.Load())
	}
	require.Nil(t, s.Kept(entries[0]))
}

func TestReadersOfAnEventShareOneView(t *testing.T) {
	s := newStore[*corev1.Pod]("pods", noCap)
	e := fill(s, 1)[0]
	first := s.Object(e, Shared|Passing)
	update(s, e, 1)
	runtime.GC()
	require.Same(t, first, s.Object(e, Shared|Passing))
	require.NotSame(t, first, s.Object(e, Passing))
}

func TestAnObjectThatCameDecodedLastsUntilSubscribersHaveHadIt(t *testing.T) {
	s := newStore[*corev1.Pod]("pods", noCap)
	sub, pod := s.Subscribe(), samples.StoredPod("web", 0, 0)
	e := must(s.Admit(codec.MetaOf(pod), codec.Wire{Data: must(json.Marshal(pod))}, pod))
	s.Put(e)
	runtime.GC()
	s.MarkSynced()
	for range 2 { // the add, and the mark
		runtime.GC()
		require.NotNil(t, e.recent.Value())
		sub.Take()
	}
	runtime.GC()
	require.Nil(t, e.recent.Value())
	runtime.KeepAlive(sub)
	runtime.KeepAlive(s)
}

func TestACustomKindThatKeepsBeingCopiedIsCopiedFromAView(t *testing.T) {
	s := newStore[*corev1.Pod]("pods", noCap)
	e := pack(s, samples.StoredPod("web", 0, 0), false)
	s.Put(e)
	for range freeCopies {
		s.Object(e, 0)
	}
	require.Nil(t, s.Kept(e))
	require.NotSame(t, s.Object(e, 0), s.Kept(e))
	require.NotNil(t, s.Kept(e))
}

func TestCopiesOfALargeConfigMapShareItsTextAndNothingElse(t *testing.T) {
	s := newStore[*corev1.ConfigMap]("configmaps", 1)
	want := samples.ConfigMap(0, 1<<20)
	want.BinaryData = map[string][]byte{"key": samples.Secret(0).Data["key"]}
	e := put(s, want)

	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	own := s.Object(e, 0)
	runtime.ReadMemStats(&after)
	require.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(100<<10))

	clear(own.(*corev1.ConfigMap).BinaryData["key"])
	scribble(reflect.ValueOf(own))
	s.Delete(e.Key(), nil)
	require.Equal(t, want, s.Object(e, 0), "an event may be read after its entry has left the store")
}

func TestObjectsAreDecodedAheadOnlyForASubscriberThatViewsAndKeepsUp(t *testing.T) {
	s := newStore[*corev1.ConfigMap]("configmaps", noCap)
	s.MarkSynced()
	sub := s.Subscribe()
	sub.Take() // the mark
	added := 0
	decodedAhead := func() bool {
		added++
		return put(s, samples.ConfigMap(added, 1)).recent != weak.Pointer[view]{}
	}
	viewNext := func() {
		change, _ := sub.Take()
		s.ViewOf(change)
	}

	require.False(t, decodedAhead())
	viewNext()
	require.True(t, decodedAhead())
	for range maxExpected {
		require.False(t, decodedAhead(), "the subscriber has stopped viewing")
	}
	viewNext()
	require.False(t, decodedAhead(), "the subscriber is far behind")
}

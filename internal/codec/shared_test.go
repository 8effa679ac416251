package codec

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubeskiff/skiff/internal/codec/pb"
	"github.com/kubeskiff/skiff/internal/codec/share"
	"github.com/kubeskiff/skiff/internal/testing/samples"
)

// spareCapacity returns the path to a slice that an append would write into, or "".
func spareCapacity(v reflect.Value) string {
	within := func(step any, inner reflect.Value) string {
		if path := spareCapacity(inner); path != "" {
			return fmt.Sprint(step, ".", path)
		}
		return ""
	}
	var paths []string
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return spareCapacity(v.Elem())
	case reflect.Struct:
		for member, value := range v.Fields() {
			if member.IsExported() {
				paths = append(paths, within(member.Name, value))
			}
		}
	case reflect.Slice, reflect.Map:
		if v.Kind() == reflect.Slice && v.Cap() > v.Len() {
			return "here"
		}
		for key, value := range v.Seq2() {
			paths = append(paths, within(key, value))
		}
	default:
	}
	return slices.Max(append(paths, ""))
}

// One table serves all kinds and encodings here, so a part that passed for one of
// another type would show. Objects are compared at the end, after all that could
// have written to them.
func TestSharedObjectsAgreeWithUpstreamForEveryKind(t *testing.T) {
	table := &share.Table{Limit: 1 << 12}
	for _, kind := range upstreamKinds() {
		var want, got []any
		for _, seed := range []int64{0, 1, 2, 0, 1, 2} {
			original := randomObject(kind, seed)
			data, text := must(original.Marshal()), must(json.Marshal(original))
			upstream, ours := zero(kind), zero(kind)
			require.NoError(t, upstream.Unmarshal(data))
			must(must(pb.Describe(kind)).DecodeWith(data, ours, pb.Options{Builder: share.NewBuilder(table)}))
			clear(data)
			want, got = append(want, upstream), append(got, ours)

			upstream, ours = zero(kind), zero(kind)
			var upstreamFields, ourFields unstructured.Unstructured
			require.NoError(t, kjson.Unmarshal(text, upstream))
			require.NoError(t, kjson.Unmarshal(text, &upstreamFields.Object))
			require.NoError(t, UnmarshalJSON(text, ours))
			require.NoError(t, UnmarshalJSON(text, &ourFields))
			share.NewBuilder(table).Share(ours)
			share.NewBuilder(table).Share(&ourFields)
			want, got = append(want, upstream, &upstreamFields), append(got, ours, &ourFields)
		}
		requireSame(t, want, got)
		require.Empty(t, spareCapacity(reflect.ValueOf(slices.Clip(got))), kindName(kind))
	}
}

// Protobuf merges messages that are joined, so their fields come twice.
func TestAScatteredFieldChangesNoSharedPart(t *testing.T) {
	table := &share.Table{Limit: 1 << 10}
	one, other := must(samples.Pod(1, 1).Marshal()), must(samples.Pod(2, 2).Marshal())
	packedGroups := pb.AppendField(nil, 2, pb.AppendField(nil, 14, pb.AppendField(nil, 4, []byte{1, 2, 3})))
	var want, got []any
	for _, data := range [][]byte{one, slices.Concat(one, other), packedGroups, one} {
		upstream, ours := new(corev1.Pod), new(corev1.Pod)
		require.NoError(t, upstream.Unmarshal(data))
		require.NoError(t, podType.ReadShared(Wire{Data: data, Protobuf: true}, ours, share.NewBuilder(table)))
		require.Empty(t, spareCapacity(reflect.ValueOf(ours)))
		want, got = append(want, upstream), append(got, ours)
	}
	requireSame(t, want, got)
}

func TestAnUnknownFieldIsNoticedInASharedPartToo(t *testing.T) {
	table, message := &share.Table{Limit: 1 << 10}, must(pb.Describe(reflect.TypeFor[corev1.PodSpec]()))
	unknownIn := func(data []byte) bool {
		return must(message.DecodeWith(data, new(corev1.PodSpec), pb.Options{Builder: share.NewBuilder(table)}))
	}
	newer, known := pb.AppendField(nil, 2, pb.AppendField(nil, 900, "newer")), pb.AppendField(nil, 20, pb.AppendField(nil, 1, "init"))
	require.True(t, unknownIn(slices.Concat(newer, known)))
	require.True(t, unknownIn(newer))
	require.False(t, unknownIn(known))
}

package codec

import (
	"encoding/json"
	"reflect"
	"runtime"
	"testing"
	"weak"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubeskiff/skiff/internal/codec/pb"
	"github.com/kubeskiff/skiff/internal/testing/samples"
)

const objectsPerKind = 25

var podType = TypeOf(reflect.TypeFor[*corev1.Pod]())

// requireSame is as strict as reflect.DeepEqual: nil differs from empty.
func requireSame(t testing.TB, want, got any) {
	t.Helper()
	if !reflect.DeepEqual(want, got) {
		t.Fatalf("%T differs (-upstream +ours):\n%s", want, cmp.Diff(want, got, cmp.Exporter(func(reflect.Type) bool { return true })))
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func zero(t reflect.Type) generated { return reflect.New(t).Interface().(generated) }

func TestProtobufAgreesWithUpstreamForEveryKind(t *testing.T) {
	for _, kind := range upstreamKinds() {
		message, err := pb.Describe(kind)
		require.NoError(t, err, kindName(kind))
		if _, isObject := zero(kind).(Object); isObject {
			require.True(t, TypeOf(reflect.PointerTo(kind)).Protobuf(), kindName(kind))
		}
		if _, isList := zero(kind).(metav1.ListInterface); isList {
			require.Equal(t, [2]int{metadataField, itemsField}, [2]int{message.Number("ListMeta"), message.Number("Items")}, kindName(kind))
		}
		for seed := range int64(objectsPerKind) {
			original := randomObject(kind, seed)
			data, want, got := must(original.Marshal()), zero(kind), zero(kind)
			require.NoError(t, want.Unmarshal(data))
			require.False(t, must(message.Check(data)), "%s has a field that the table lacks", kindName(kind))
			require.False(t, must(message.Decode(data, got)))
			clear(data)
			requireSame(t, want, got)

			reread := zero(kind)
			require.NoError(t, reread.Unmarshal(must(message.Encode(original))))
			requireSame(t, want, reread)
		}
	}
}

func TestJSONAgreesWithUpstreamForEveryKind(t *testing.T) {
	for _, kind := range upstreamKinds() {
		codec := TypeOf(reflect.PointerTo(kind))
		for seed := range int64(objectsPerKind) {
			original := randomObject(kind, seed)
			data, want, got := must(json.Marshal(original)), zero(kind), zero(kind)
			require.NoError(t, kjson.Unmarshal(data, want))
			require.Zero(t, must(codec.json().decodeObject(data, got, Lacks|Respells|RespellsStatus)), "%s would not write back what it wrote", kindName(kind))

			var wantFields, encodedFields map[string]any
			var gotFields unstructured.Unstructured
			require.NoError(t, kjson.Unmarshal(data, &wantFields))
			require.NoError(t, UnmarshalJSON(data, &gotFields))
			require.NoError(t, kjson.Unmarshal(must(MarshalJSON(original)), &encodedFields))
			clear(data)
			requireSame(t, want, got)
			requireSame(t, wantFields, gotFields.Object)
			requireSame(t, wantFields, encodedFields)
		}
	}
}

func TestUntypedFieldsKeepWholeNumbersExact(t *testing.T) {
	var v struct {
		Values map[string]any `json:"values"`
	}
	require.NoError(t, UnmarshalJSON([]byte(`{"values":{"big":9007199254740993,"list":[1.5,null]},"Values":1}`), &v))
	requireSame(t, map[string]any{"big": int64(9007199254740993), "list": []any{1.5, nil}}, v.Values)
}

func TestDecodeErrorNamesTheFieldButNotItsValue(t *testing.T) {
	err := UnmarshalJSON([]byte(`{"data":{"key":"hunter2!"}}`), &corev1.Secret{})
	require.ErrorContains(t, err, "/data/key")
	require.NotContains(t, err.Error(), "hunter2")
}

func TestDecodedObjectsShareNothingThatCanChange(t *testing.T) {
	pod := samples.StoredPod("web", 1, 1)
	pod.Spec.Overhead = corev1.ResourceList{"big": resource.MustParse("1.00000000000000000001e30")}
	w := Wire{Data: must(pod.Marshal()), Protobuf: true}
	var first, second corev1.Pod
	require.NoError(t, podType.Decode(w, &first))
	amount := first.Spec.Overhead["big"]
	amount.Add(amount)
	require.NoError(t, podType.Decode(w, &second))
	require.True(t, second.Spec.Overhead["big"].Equal(pod.Spec.Overhead["big"]))
}

func TestAStringKeptFromAnObjectHoldsNoBuffer(t *testing.T) {
	data := must(samples.StoredPod("web", 1, 1).Marshal())
	buffer := weak.Make(&data[0])
	var pod corev1.Pod
	require.NoError(t, podType.Decode(Wire{Data: data, Protobuf: true}, &pod))
	runtime.GC()
	require.Nil(t, buffer.Value())
	runtime.KeepAlive(&pod)
}

func TestEncodeStatesTheKindWithoutChangingTheObject(t *testing.T) {
	for _, media := range []string{MediaJSON, MediaYAML, MediaProtobuf} {
		pod := samples.Pod(1, 1)
		w, kind, err := Unwrap(media, must(podType.Encode(pod, corev1.SchemeGroupVersion.WithKind("Pod"), media)))
		require.NoError(t, err)
		var got corev1.Pod
		require.NoError(t, podType.Decode(w, &got))
		require.Equal(t, "Pod", kind+got.Kind, media)
		require.Empty(t, pod.Kind)
		require.Empty(t, cmp.Diff(pod.Spec, got.Spec), media)
	}
}

func BenchmarkPod(b *testing.B) {
	var pods []*corev1.Pod
	var wires []Wire
	for i := range 300 {
		pods = append(pods, samples.StoredPod("web", i, i))
		wires = append(wires, Wire{Data: must(pods[i].Marshal()), Protobuf: true})
	}
	for name, run := range map[string]func(i int) error{
		"upstream": func(i int) error { return new(corev1.Pod).Unmarshal(wires[i].Data) },
		"DeepCopy": func(i int) error { pods[i].DeepCopy(); return nil },
		"Decode":   func(i int) error { return podType.Decode(wires[i], new(corev1.Pod)) },
		"Check":    func(i int) error { return podType.Check(wires[i]) },
		"Meta":     func(i int) error { _, err := wires[i].Meta(); return err },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if err := run(i % len(pods)); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(len(wires[0].Data)+len(wires[1].Data)+len(wires[2].Data))/3, "wire-B")
		})
	}
}

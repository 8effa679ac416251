package codec

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/internal/testing/samples"
)

func wiresOf(pod *corev1.Pod) []Wire {
	return []Wire{{Data: must(pod.Marshal()), Protobuf: true}, {Data: must(json.Marshal(pod))}, {Data: must(json.MarshalIndent(pod, "", " "))}}
}

func TestMetaAgreesWithTheDecodedObject(t *testing.T) {
	for seed := range int64(100) {
		pod := randomObject(reflect.TypeFor[corev1.Pod](), seed).(*corev1.Pod)
		for _, w := range wiresOf(pod) {
			meta := must(w.Meta())
			require.Equal(t, Identity{pod.Name, pod.Namespace, pod.UID, pod.ResourceVersion}, meta.Identity)
			require.Equal(t, pod.Generation, meta.Generation)
			require.Equal(t, meta, MetaOf(pod))
			require.Len(t, meta.Labels, len(pod.Labels))
			for _, label := range meta.Labels {
				require.Equal(t, pod.Labels[label.Key], label.Value)
			}
			if owner := metav1.GetControllerOf(pod); owner != nil {
				require.Equal(t, &Owner{owner.APIVersion, owner.Kind, owner.Name, owner.UID, true}, meta.Owner)
			} else {
				require.Nil(t, meta.Owner)
			}
		}
	}
}

func TestFaultyMetadataStillNamesTheObject(t *testing.T) {
	meta, err := Wire{Data: []byte(`{"metadata":{"labels":[1],"name":"a","resourceVersion":"7"}}`)}.Meta()
	require.ErrorContains(t, err, "labels")
	require.Equal(t, Identity{Name: "a", Version: "7"}, meta.Identity)
}

func TestWithoutManagedFieldsRemovesOnlyThose(t *testing.T) {
	pod := samples.StoredPod("web", 1, 1)
	for _, w := range wiresOf(pod) {
		var want, got corev1.Pod
		require.NoError(t, podType.Decode(w, &want))
		want.ManagedFields = nil
		require.NoError(t, podType.Decode(must(w.WithoutManagedFields(nil)), &got))
		requireSame(t, want, got)
	}
	for in, want := range map[string]string{
		`{"metadata":{"managedFields":[{}]}}`:                         `{"metadata":{}}`,
		`{"metadata":{ "managedFields" : [] , "name":"a"}}`:           `{"metadata":{"name":"a"}}`,
		`{"metadata":{"uid":"u","managedFields":null,"name":"a"}}`:    `{"metadata":{"uid":"u","name":"a"}}`,
		`{"metadata":{"name":"a"},"spec":{"managedFields":["stay"]}}`: `{"metadata":{"name":"a"},"spec":{"managedFields":["stay"]}}`,
	} {
		require.JSONEq(t, want, string(must(Wire{Data: []byte(in)}.WithoutManagedFields(nil)).Data))
	}
}

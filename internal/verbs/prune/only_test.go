package prune

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

func TestOnlySendsTheNamedPathsOfAnyType(t *testing.T) {
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "web", Labels: map[string]string{"a.io/b": "1", "c": "2"}},
		Spec: corev1.PodSpec{NodeName: "n", Containers: []corev1.Container{
			{Name: "a", Image: "a", Ports: []corev1.ContainerPort{{ContainerPort: 53, Protocol: "UDP", HostPort: 1, Name: "dns"}}},
			{Name: "b", Image: "b"},
		}},
	}
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(pod)
	require.NoError(t, err)
	const name = `{"metadata":{"name":"web"}`
	for path, want := range map[string]string{
		"spec.nodeName":            name + `,"spec":{"nodeName":"n"}}`,
		"metadata.labels[a.io/b]":  `{"metadata":{"name":"web","labels":{"a.io/b":"1"}}}`,
		"metadata.labels.c":        `{"metadata":{"name":"web","labels":{"c":"2"}}}`,
		"spec.containers.image":    name + `,"spec":{"containers":[{"name":"a","image":"a"},{"name":"b","image":"b"}]}}`,
		"spec.containers[1].image": name + `,"spec":{"containers":[{"name":"b","image":"b"}]}}`,
	} {
		for _, obj := range []any{pod, &unstructured.Unstructured{Object: fields}} {
			body, err := Of(obj, ZeroValues, nil, []string{path})
			require.NoError(t, err)
			assert.JSONEq(t, want, string(body.JSON), "%s of %T", path, obj)
		}
	}
	for path, want := range map[string]string{
		"spec.hostNetwork":               name + `,"spec":{"hostNetwork":false}}`,
		"spec.priority":                  name + `}`,
		"spec.securityContext.runAsUser": name + `}`,
		"spec.containers.ports.hostPort": name + `,"spec":{"containers":[{"name":"a","ports":[{"containerPort":53,"protocol":"UDP","hostPort":1}]}]}}`,
	} {
		body, err := Of(pod, ZeroValues, nil, []string{path})
		require.NoError(t, err)
		assert.JSONEq(t, want, string(body.JSON), path)
	}
	_, err = Of(&unstructured.Unstructured{Object: fields}, ZeroValues, nil, []string{"spec.nodename"})
	require.ErrorContains(t, err, "has nothing there")
}

// tagged encodes itself, as a generated type that keeps unknown fields does.
type tagged struct {
	Size   int  `json:"size"`
	Count  int  `json:"count"`
	Paused bool `json:"paused,omitempty"`
}

func (v tagged) MarshalJSON() ([]byte, error) {
	type plain tagged
	return json.Marshal(struct {
		plain
		Extra string `json:"extra"`
	}{plain(v), "kept"})
}

func TestPathsReachIntoATypeThatEncodesItself(t *testing.T) {
	obj := &struct {
		Spec tagged `json:"spec"`
	}{tagged{Size: 1}}
	body, err := Of(obj, Tags, []string{"spec.paused"}, nil)
	require.NoError(t, err)
	require.JSONEq(t, `{"spec":{"size":1,"count":0,"paused":false,"extra":"kept"}}`, string(body.JSON))
	require.Equal(t, paths{{"spec", "count"}}, body.zeros)

	body, err = Of(obj, Tags, nil, []string{"spec.size", "spec.extra"})
	require.NoError(t, err)
	require.JSONEq(t, `{"spec":{"size":1,"extra":"kept"}}`, string(body.JSON))
	require.False(t, body.HasZeros())
}

func TestAZeroIsImplicitUnlessAPathNamesIt(t *testing.T) {
	obj := &custom{Required: 1, List: []custom{{}}, Next: &custom{}}
	for _, c := range []struct {
		zero, only []string
		want       paths
	}{
		{want: paths{{"list", "0", "required"}, {"next", "required"}}},
		{zero: []string{"list"}, want: paths{{"next", "required"}}},
		{only: []string{"list"}, want: paths{{"list", "0", "required"}}},
		{only: []string{"next.required"}},
	} {
		body, err := Of(obj, Tags, c.zero, c.only)
		require.NoError(t, err)
		assert.ElementsMatch(t, c.want, body.zeros, "%v", c)
	}
}

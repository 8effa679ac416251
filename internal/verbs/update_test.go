package verbs_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset/typed"
	coreclient "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestAnUpdateIsOnePutUntilAnUnknownFieldIsSeen(t *testing.T) {
	client, tap := tapped(t, clustertest.Config(t))
	ctx, lamps := t.Context(), lampsOn(t, client)
	desk, err := lamps.Apply(ctx, &lamp{ObjectMeta: metav1.ObjectMeta{Name: "desk"}}, rest.ApplyOptions{FieldManager: "me"})
	require.NoError(t, err)
	desk.Spec.Level = 1
	_, err = lamps.Update(ctx, desk, rest.UpdateOptions{})
	require.NoError(t, err)
	require.Equal(t, []string{"PATCH", "PUT"}, tap.take())

	desk, err = lamps.Patch(ctx, "desk", types.MergePatchType,
		[]byte(`{"extra": "kept", "spec": {"bulbs": [{"socket": 1, "watts": 40}, {"socket": 2, "watts": 60}]}}`), rest.PatchOptions{})
	require.NoError(t, err)
	desk.Spec.Bulbs = []bulb{{Socket: 3}, {Socket: 2, Lit: true}}
	_, err = lamps.Update(ctx, desk, rest.UpdateOptions{})
	require.NoError(t, err)
	require.Equal(t, []string{"PATCH", "GET", "PUT"}, tap.take())

	stored, err := client.Read(ctx, rest.Request{Path: "/apis/example.com/v1/namespaces/" + desk.Namespace + "/lamps/desk"})
	require.NoError(t, err)
	require.Contains(t, string(stored), `"extra":"kept"`)
	require.Contains(t, string(stored), `"bulbs":[{"lit":false,"socket":3},{"lit":true,"socket":2,"watts":60}]`)
}

func TestASubresourceUpdateKeepsUnknownFields(t *testing.T) {
	type container struct {
		Name      string                      `json:"name"`
		Resources corev1.ResourceRequirements `json:"resources"`
	}
	type oldPod struct {
		metav1.TypeMeta   `json:",inline"`
		metav1.ObjectMeta `json:"metadata"`

		Spec struct {
			Containers []container `json:"containers"`
		} `json:"spec"`
	}
	ctx, client, namespace := t.Context(), clustertest.Client(t), clustertest.Namespace(t)
	pods := coreclient.New(client).Pods(namespace)
	policy := []corev1.ContainerResizePolicy{{ResourceName: "cpu", RestartPolicy: corev1.RestartContainer}}
	_, err := pods.Create(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: corev1.PodSpec{Containers: []corev1.Container{{
		Name: "web", Image: "web", ResizePolicy: policy, Resources: corev1.ResourceRequirements{Requests: cpu("1")},
	}}}}, rest.CreateOptions{})
	require.NoError(t, err)

	resize := typed.SubresourceOf[*oldPod](typed.Bind[*oldPod](client, coreclient.PodResource, namespace), "resize", coreclient.PodResource.GroupVersionKind())
	old, err := resize.Get(ctx, "web", rest.GetOptions{})
	require.NoError(t, err)
	old.Spec.Containers[0].Resources.Requests = cpu("2")
	_, err = resize.Update(ctx, "web", old, rest.UpdateOptions{})
	require.NoError(t, err)

	pod, err := pods.Get(ctx, "web", rest.GetOptions{})
	require.NoError(t, err)
	require.Equal(t, "2", pod.Spec.Containers[0].Resources.Requests.Cpu().String())
	require.Equal(t, policy, pod.Spec.Containers[0].ResizePolicy)
}

func cpu(amount string) corev1.ResourceList {
	return corev1.ResourceList{"cpu": resource.MustParse(amount)}
}

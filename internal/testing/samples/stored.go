package samples

import (
	"encoding/json"
	"fmt"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// StoredPod is Pod with the metadata that a server would add, for where going
// through one would take too long.
func StoredPod(namespace string, i, workload int) *corev1.Pod {
	pod := Pod(i, workload)
	var parts struct{ Metadata, Spec, Status map[string]any }
	data, _ := json.Marshal(pod) // plain data cannot fail
	_ = json.Unmarshal(data, &parts)
	delete(parts.Metadata, "name")

	entry := func(manager, subresource string, fields map[string]any) metav1.ManagedFieldsEntry {
		set, _ := json.Marshal(fieldSet(fields))
		return metav1.ManagedFieldsEntry{
			Manager: manager, Operation: metav1.ManagedFieldsOperationUpdate, APIVersion: "v1", Subresource: subresource,
			Time: pod.Status.StartTime.DeepCopy(), FieldsType: "FieldsV1", FieldsV1: metav1.NewFieldsV1(string(set)),
		}
	}
	pod.ManagedFields = []metav1.ManagedFieldsEntry{
		entry("kube-controller-manager", "", map[string]any{"metadata": parts.Metadata, "spec": parts.Spec}),
		entry("kubelet", "status", map[string]any{"status": parts.Status}),
	}
	pod.Namespace, pod.UID, pod.ResourceVersion = namespace, newDice(3, i).uid(), strconv.Itoa(1000+i)
	pod.Generation, pod.CreationTimestamp = 1, *pod.Status.StartTime
	return pod
}

// listKeys names the field that identifies an item, for lists that have one.
var listKeys = map[string]string{
	"containers": "name", "env": "name", "volumes": "name", "volumeMounts": "mountPath", "ports": "containerPort",
	"conditions": "type", "podIPs": "ip", "ownerReferences": "uid",
}

func fieldSet(object map[string]any) map[string]any {
	set := map[string]any{".": struct{}{}}
	for name, value := range object {
		children := map[string]any{}
		if nested, ok := value.(map[string]any); ok {
			children = fieldSet(nested)
		} else if items, ok := value.([]any); ok && listKeys[name] != "" {
			for _, item := range items {
				item, key := item.(map[string]any), listKeys[name]
				children[fmt.Sprintf(`k:{%q:%#v}`, key, item[key])] = fieldSet(item)
			}
		}
		set["f:"+name] = children
	}
	return set
}

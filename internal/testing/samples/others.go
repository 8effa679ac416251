package samples

import (
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Node returns node number i, with conditions and thirty images.
func Node(i int) *corev1.Node {
	d, name := newDice(4, i), fmt.Sprint("node-", i)
	capacity := corev1.ResourceList{
		corev1.ResourceCPU: resource.MustParse("16"), corev1.ResourcePods: resource.MustParse("110"),
		corev1.ResourceMemory: resource.MustParse(fmt.Sprint(64_000_000+d.IntN(9999), "Ki")),
	}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{
			corev1.LabelHostname: name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64",
			corev1.LabelTopologyZone: fmt.Sprint("zone-", i%3), corev1.LabelInstanceTypeStable: "standard-16",
		}},
		Spec: corev1.NodeSpec{ProviderID: "cloud://" + d.hex(17), PodCIDR: fmt.Sprintf("10.%d.%d.0/24", i/256%256, i%256)},
		Status: corev1.NodeStatus{
			Capacity: capacity, Allocatable: capacity,
			Addresses: []corev1.NodeAddress{{Type: corev1.NodeHostName, Address: name}},
			NodeInfo:  corev1.NodeSystemInfo{MachineID: d.hex(32), SystemUUID: string(d.uid()), BootID: string(d.uid()), KubeletVersion: "v1.37.2"},
		},
	}
	for _, condition := range []corev1.NodeConditionType{corev1.NodeMemoryPressure, corev1.NodeDiskPressure, corev1.NodePIDPressure, corev1.NodeReady} {
		at := metav1.NewTime(time.Date(2026, 1, 1, 0, 0, d.IntN(86400), 0, time.UTC))
		node.Status.Conditions = append(node.Status.Conditions, corev1.NodeCondition{
			Type: condition, Status: corev1.ConditionFalse, LastHeartbeatTime: at, LastTransitionTime: at,
			Reason: "KubeletHasNo" + string(condition), Message: "kubelet reports no " + string(condition),
		})
	}
	for range 30 {
		image := newDice(5, d.IntN(300))
		repository := image.word() + "/" + image.word()
		node.Status.Images = append(node.Status.Images, corev1.ContainerImage{
			Names: []string{repository + "@sha256:" + image.hex(64), repository + ":" + image.hex(7)}, SizeBytes: image.Int64N(1 << 30),
		})
	}
	return node
}

// Secret returns secret number i, with the size and entropy of a TLS key pair.
func Secret(i int) *corev1.Secret {
	d := newDice(6, i)
	noise := func(n int) []byte {
		data := make([]byte, n)
		for i := range data {
			data[i] = byte(d.Uint32())
		}
		return base64.StdEncoding.AppendEncode(nil, data)
	}
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(d.word(), "-", i), Labels: map[string]string{"app": d.word()}},
		Data:       map[string][]byte{"certificate": noise(900), "key": noise(1200)},
	}
}

// ConfigMap returns config map number i, with about size bytes of settings.
func ConfigMap(i, size int) *corev1.ConfigMap {
	d := newDice(7, i)
	words := make([]string, 200)
	for i := range words {
		words[i] = d.word()
	}
	var text strings.Builder
	for text.Len() < size {
		fmt.Fprintf(&text, "%s.%s: %d\n", words[d.IntN(len(words))], words[d.IntN(len(words))], d.IntN(1000))
	}
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint(d.word(), "-", i), Labels: map[string]string{"app": d.word()}},
		Data:       map[string]string{"settings": text.String()},
	}
}

// HTTPRoute returns Gateway API route number i, as a gateway's controller leaves it.
func HTTPRoute(i int) *unstructured.Unstructured {
	type object = map[string]any
	d := newDice(8, i)
	name, parent := d.word(), object{"name": fmt.Sprint("gateway-", i%4), "namespace": "gateways"}
	var rules, conditions []any
	for range 1 + i%3 {
		rules = append(rules, object{
			"matches":     []any{object{"path": object{"type": "PathPrefix", "value": "/" + d.word()}}},
			"backendRefs": []any{object{"name": d.word(), "port": 8000 + d.Int64N(100)}},
		})
	}
	for _, condition := range []string{"Accepted", "ResolvedRefs"} {
		conditions = append(conditions, object{
			"type": condition, "status": "True", "reason": condition, "message": "the route is " + condition, "observedGeneration": int64(1),
			"lastTransitionTime": time.Date(2026, 1, 1, 0, 0, d.IntN(86400), 0, time.UTC).Format(time.RFC3339),
		})
	}
	return &unstructured.Unstructured{Object: object{
		"metadata": object{"name": fmt.Sprint(name, "-", i), "labels": object{"app": name}},
		"spec":     object{"parentRefs": []any{parent}, "hostnames": []any{name + ".example.com"}, "rules": rules},
		"status":   object{"parents": []any{object{"parentRef": parent, "controllerName": "example.com/gateway", "conditions": conditions}}},
	}}
}

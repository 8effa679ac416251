package listers_test

import (
	"context"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/listers"
)

func ExampleNewIndex() {
	server, err := fake.Start()
	if err != nil {
		log.Fatal(err)
	}
	defer server.Close()
	for name, node := range map[string]string{"web-0": "node-1", "web-1": "node-2"} {
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: name}, Spec: corev1.PodSpec{NodeName: node}}
		if err := server.Add(pod); err != nil {
			log.Fatal(err)
		}
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	lister, err := informers.Start(ctx, server.Clientset().CoreV1().Pods(""), informers.Options{}).Lister(ctx)
	if err != nil {
		log.Fatal(err)
	}

	byNode := listers.NewIndex(lister, func(pod *corev1.Pod) []string { return []string{pod.Spec.NodeName} })
	for pod := range byNode.All("node-1") {
		fmt.Println(pod.Name)
	}
	fmt.Println(byNode.Namespace("default").Keys("node-2"))
	// Output:
	// web-0
	// [default/web-1]
}

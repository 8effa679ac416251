// Pods prints the pods in the namespace of the current context.
package main

import (
	"context"
	"fmt"
	"log"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/rest"
)

func main() {
	cfg, err := rest.LoadConfig(rest.LoadOptions{}) // as kubectl does, or in-cluster
	if err != nil {
		log.Fatal(err)
	}
	cs, err := clientset.NewForConfig(cfg)
	if err != nil {
		log.Fatal(err)
	}
	for pod, err := range cs.CoreV1().Pods(cfg.Namespace).All(context.Background(), rest.ListOptions{}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(pod.Name, pod.Status.Phase) // a *corev1.Pod of k8s.io/api
	}
}

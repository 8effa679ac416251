package informers_test

import (
	"context"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/clientset/fake"
	"github.com/kubeskiff/skiff/informers"
)

// connect stands in for rest.LoadConfig and clientset.NewForConfig.
func connect() (ctx context.Context, cs *clientset.Clientset, disconnect func()) {
	server, err := fake.Start()
	if err != nil {
		log.Fatal(err)
	}
	err = server.Add(&corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: "default", Name: "web-0", Labels: map[string]string{"app": "web"}},
		Spec:       corev1.PodSpec{NodeName: "node-1"},
	})
	if err != nil {
		log.Fatal(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	return ctx, server.Clientset(), func() { cancel(); server.Close() }
}

func Example() {
	ctx, cs, disconnect := connect()
	defer disconnect()

	inf := informers.Start(ctx, cs.CoreV1().Pods(""), informers.Options{LabelSelector: "app=web"})
	lister, err := inf.Lister(ctx)
	if err != nil {
		log.Fatal(err)
	}
	pod, err := lister.Namespace("default").Get("web-0") // the caller's own copy
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(pod.Spec.NodeName)

	for pod := range lister.View().All(labels.Everything()) { // shared and read-only
		fmt.Println(pod.Name)
	}
	// Output:
	// node-1
	// web-0
}

func ExampleInformer_Events() {
	ctx, cs, disconnect := connect()
	defer disconnect()
	inf := informers.Start(ctx, cs.CoreV1().Pods(""), informers.Options{})

	for event, err := range inf.Events(ctx) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(event.Type, event.Key, event.Initial)
		if event.View().Spec.NodeName != "" {
			break
		}
	}
	// Output: ADDED default/web-0 true
}

func ExampleInformer_AddHandler() {
	ctx, cs, disconnect := connect()
	defer disconnect()
	inf := informers.Start(ctx, cs.CoreV1().Pods(""), informers.Options{})

	handler := inf.AddHandler(ctx, informers.Handler[*corev1.Pod]{
		OnAdd:    func(pod *corev1.Pod) { fmt.Println("added", pod.Name) },
		OnDelete: func(pod *corev1.Pod) { fmt.Println("deleted", pod.Name) },
	})
	if err := handler.WaitSynced(ctx); err != nil {
		log.Fatal(err)
	}
	// Output: added web-0
}

func ExampleShared() {
	ctx, cs, disconnect := connect()
	defer disconnect()

	factory := new(informers.Factory)
	first := informers.Shared(ctx, factory, cs.CoreV1().Pods(""), informers.Options{})
	second := informers.Shared(ctx, factory, cs.CoreV1().Pods(""), informers.Options{}) // the same watch

	if _, err := first.Lister(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(second.Status().Objects)
	// Output: 1
}

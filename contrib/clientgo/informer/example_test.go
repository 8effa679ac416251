package informer_test

import (
	"context"
	"fmt"
	"log"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/kubeskiff/skiff/contrib/clientgo/informer"
)

func Example() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	config, err := rest.InClusterConfig()
	if err != nil {
		log.Fatal(err)
	}
	client, err := informer.NewClient(config, nil)
	if err != nil {
		log.Fatal(err)
	}
	inf := informer.New(client, informer.Options{Resource: corev1.SchemeGroupVersion.WithResource("pods"), Object: &corev1.Pod{}})
	go inf.RunWithContext(ctx)
	cache.WaitFor(ctx, "pods", inf.HasSyncedChecker())

	selector := labels.SelectorFromSet(labels.Set{"app": "web"})
	web, err := informer.List[*corev1.Pod](inf.GetIndexer(), "default", selector)
	fmt.Println(len(web), err)
}

// Command clientgo-core prints how many pods an informer finds, linking one of client-go's groups.
// Its arguments are a kubeconfig and a namespace.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/fields"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

func main() {
	ctx := context.Background()
	config, err := clientcmd.BuildConfigFromFlags("", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	source := cache.NewListWatchFromClient(corev1client.NewForConfigOrDie(config).RESTClient(), "pods", os.Args[2], fields.Everything())
	pods := cache.NewSharedIndexInformer(source, &corev1.Pod{}, 0, nil)
	go pods.RunWithContext(ctx)
	cache.WaitFor(ctx, "", pods.HasSyncedChecker())
	fmt.Println(len(pods.GetStore().List()))
}

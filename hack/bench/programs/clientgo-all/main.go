// Command clientgo-all prints how many pods an informer finds, with client-go's informer factory.
// Its arguments are a kubeconfig and a namespace.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

func main() {
	ctx := context.Background()
	config, err := clientcmd.BuildConfigFromFlags("", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	factory := informers.NewSharedInformerFactoryWithOptions(kubernetes.NewForConfigOrDie(config), 0, informers.WithNamespace(os.Args[2]))
	pods := factory.Core().V1().Pods().Informer()
	factory.Start(ctx.Done())
	cache.WaitFor(ctx, "", pods.HasSyncedChecker())
	fmt.Println(len(pods.GetStore().List()))
}

// Command skiff-core prints how many pods an informer finds, linking one of Skiff's groups.
// Its arguments are a kubeconfig and a namespace.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	corev1client "github.com/kubeskiff/skiff/clientset/typed/core/v1"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/rest"
)

func main() {
	ctx := context.Background()
	config, err := rest.LoadConfig(rest.LoadOptions{Path: os.Args[1]})
	if err != nil {
		log.Fatal(err)
	}
	client, err := rest.NewClient(config)
	if err != nil {
		log.Fatal(err)
	}
	pods, err := informers.Start(ctx, corev1client.New(client).Pods(os.Args[2]), informers.Options{}).Lister(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(pods.List(nil)))
}

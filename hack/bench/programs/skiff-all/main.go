// Command skiff-all prints how many pods an informer finds, linking Skiff's whole clientset.
// Its arguments are a kubeconfig and a namespace.
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/rest"
)

func main() {
	ctx := context.Background()
	config, err := rest.LoadConfig(rest.LoadOptions{Path: os.Args[1]})
	if err != nil {
		log.Fatal(err)
	}
	cs, err := clientset.NewForConfig(config)
	if err != nil {
		log.Fatal(err)
	}
	pods, err := informers.Start(ctx, cs.CoreV1().Pods(os.Args[2]), informers.Options{}).Lister(ctx)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(len(pods.List(nil)))
}

package discovery_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/clientset/discovery"
	"github.com/kubeskiff/skiff/rest"
	"github.com/kubeskiff/skiff/testcluster"
)

// connect returns a client of a control plane that ends with the process.
var connect = sync.OnceValue(func() *rest.Client {
	cluster, err := testcluster.Launch(context.Background(), testcluster.Options{})
	if err != nil {
		log.Fatal(err)
	}
	client, err := rest.NewClient(cluster.Config())
	if err != nil {
		log.Fatal(err)
	}
	return client
})

func ExampleClient_ServerPreferredResources() {
	ctx := context.Background()
	client := connect()
	server := discovery.New(client)

	lists, err := server.ServerPreferredResources(ctx)
	if down, ok := errors.AsType[*discovery.UnavailableError](err); ok {
		log.Print(down) // lists has all the other groups
	} else if err != nil {
		log.Panic(err)
	}
	for _, list := range lists {
		if list.GroupVersion == "batch/v1" {
			for _, r := range list.APIResources {
				fmt.Println(r.Name, r.Kind, r.Namespaced)
			}
		}
	}
	// Output:
	// cronjobs CronJob true
	// jobs Job true
}

func ExampleClient_ResourceFor() {
	ctx := context.Background()
	client := connect()
	server := discovery.New(client)

	r, err := server.ResourceFor(ctx, "deploy")
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(r.Group, r.Version, r.Plural)

	_, err = server.ResourceForKind(ctx, schema.GroupVersionKind{Group: "cert-manager.io", Kind: "Certificate"})
	if errors.Is(err, rest.ErrNotServed) {
		fmt.Println("cert-manager is not installed")
	}
	// Output:
	// apps v1 deployments
	// cert-manager is not installed
}

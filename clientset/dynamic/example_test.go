package dynamic_test

import (
	"context"
	"fmt"
	"log"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeskiff/skiff/clientset/dynamic"
	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/informers"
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

func ExampleClient_ResourceFor() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	client := connect()
	dyn := dynamic.New(client)

	configMaps, err := dyn.ResourceFor(ctx, "configmaps")
	if err != nil {
		log.Panic(err)
	}
	configMaps = configMaps.Namespace("default")
	_, err = configMaps.Create(ctx, &unstructured.Unstructured{Object: map[string]any{
		"metadata": map[string]any{"name": "settings"},
		"data":     map[string]any{"mode": "fast"},
	}}, rest.CreateOptions{})
	if err != nil {
		log.Panic(err)
	}

	lister, err := informers.Start(ctx, configMaps, informers.Options{}).Lister(ctx)
	if err != nil {
		log.Panic(err)
	}
	settings, err := lister.Namespace("default").Get("settings")
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(settings.Object["data"])
	// Output: map[mode:fast]
}

func ExampleClient_Table() {
	ctx := context.Background()
	client := connect()
	dyn := dynamic.New(client)

	r, err := dyn.Discovery().ResourceFor(ctx, "ns")
	if err != nil {
		log.Panic(err)
	}
	table, err := dyn.Table(r).Get(ctx, "default", rest.GetOptions{})
	if err != nil {
		log.Panic(err)
	}
	for i, column := range table.ColumnDefinitions[:2] {
		fmt.Println(column.Name, table.Rows[0].Cells[i])
	}
	// Output:
	// Name default
	// Status Active
}

func Example_metadataOnly() {
	ctx := context.Background()
	client := connect()
	r := typed.Resource{Version: "v1", Kind: "Namespace", Plural: "namespaces"}

	obj, err := typed.For[*metav1.PartialObjectMetadata](client, r).Get(ctx, "default", rest.GetOptions{})
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(obj.Kind, obj.Labels)
	// Output: Namespace map[kubernetes.io/metadata.name:default]
}

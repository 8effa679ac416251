package dynamic_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/kubeskiff/skiff/clientset/dynamic"
	"github.com/kubeskiff/skiff/rest"
)

func ExampleClient_Apply() {
	cfg, err := rest.LoadConfig(rest.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	client, err := rest.NewClient(cfg)
	if err != nil {
		log.Fatal(err)
	}
	ctx, dyn := context.Background(), dynamic.New(client)

	manifests, err := dynamic.ReadPath("deploy")
	if err != nil {
		log.Fatal(err)
	}
	results, err := dyn.Apply(ctx, manifests, dynamic.ApplyOptions{FieldManager: "deployer", Namespace: cfg.Namespace})
	for _, r := range results {
		fmt.Println(r) // deployment.apps/web in shop: created
	}
	if err == nil {
		err = dyn.WaitReady(ctx, results, dynamic.WaitOptions{})
	}
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleWriteYAML() {
	const saved = `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "uid": "1f3a"}, "status": {"phase": "Active"}}`
	manifests, err := dynamic.Read(strings.NewReader(saved), "saved.json")
	if err != nil {
		log.Fatal(err)
	}
	if err := dynamic.WriteYAML(os.Stdout, manifests[0].Object); err != nil {
		log.Fatal(err)
	}
	// Output:
	// ---
	// apiVersion: v1
	// kind: Namespace
	// metadata:
	//   name: shop
}

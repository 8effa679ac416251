package dynamic_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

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

func ExampleResult_Diff() {
	ctx, dyn, manifests := context.Background(), dynamic.New(ambientClient()), readDeploy()

	results, err := dyn.Apply(ctx, manifests, dynamic.ApplyOptions{
		FieldManager: "deployer",
		Prune:        dynamic.PruneOptions{Set: "shop"},
		DryRun:       true,
	})
	for _, r := range results {
		fmt.Print(r.Diff())
	}
	if err != nil {
		log.Fatal(err)
	}
}

func ExampleClient_WaitReady() {
	ctx, dyn, manifests := context.Background(), dynamic.New(ambientClient()), readDeploy()

	var objects []dynamic.Result
	for _, m := range manifests {
		objects = append(objects, dynamic.Result{Manifest: m}) // somebody else has applied it
	}
	err := dyn.WaitReady(ctx, objects, dynamic.WaitOptions{Rules: map[schema.GroupKind]dynamic.Rule{
		{Group: "example.com", Kind: "Site"}: func(site *unstructured.Unstructured) dynamic.Readiness {
			url, _, _ := unstructured.NestedString(site.Object, "status", "url")
			return dynamic.Readiness{Ready: url != "", Detail: "its URL is " + strconv.Quote(url)}
		},
	}})
	if err != nil {
		log.Fatal(err)
	}
}

func ambientClient() *rest.Client {
	cfg, err := rest.LoadConfig(rest.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	client, err := rest.NewClient(cfg)
	if err != nil {
		log.Fatal(err)
	}
	return client
}

func readDeploy() []dynamic.Manifest {
	manifests, err := dynamic.ReadPath("deploy")
	if err != nil {
		log.Fatal(err)
	}
	return manifests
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

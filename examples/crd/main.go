// Crd goes from a CustomResourceDefinition to a running informer. The package
// under api is what skiffgen makes of crd.yaml. The program starts a control
// plane of its own.
package main

import (
	"context"
	_ "embed"
	"fmt"
	"log"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/yaml"

	apiextensionsv1 "github.com/kubeskiff/skiff/apis/apiextensions/v1"
	apiextensionsclient "github.com/kubeskiff/skiff/clientset/typed/apiextensions/v1"
	harborv1 "github.com/kubeskiff/skiff/examples/crd/api/harbor/v1"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/rest"
	"github.com/kubeskiff/skiff/testcluster"
)

//go:generate go run github.com/kubeskiff/skiff/cmd/skiffgen -out api crd.yaml

//go:embed crd.yaml
var manifest []byte

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	cluster, err := testcluster.Launch(ctx, testcluster.Options{})
	if err != nil {
		return err
	}
	defer func() { _ = cluster.Close() }()
	client, err := rest.NewClient(cluster.Config())
	if err != nil {
		return err
	}
	defer client.Close()
	if err := install(ctx, client); err != nil {
		return err
	}
	return sail(ctx, client)
}

// install does what "kubectl apply -f crd.yaml" and "kubectl wait" would.
func install(ctx context.Context, client *rest.Client) error {
	crd := new(apiextensionsv1.CustomResourceDefinition)
	if err := yaml.UnmarshalStrict(manifest, crd); err != nil {
		return err
	}
	crds := apiextensionsclient.New(client).CustomResourceDefinitions()
	if _, err := crds.Create(ctx, crd, rest.CreateOptions{}); err != nil {
		return err
	}
	_, err := crds.WaitFor(ctx, crd.Name, func(crd *apiextensionsv1.CustomResourceDefinition) (bool, error) {
		return slices.ContainsFunc(crd.Status.Conditions, func(c apiextensionsv1.CustomResourceDefinitionCondition) bool {
			return c.Type == apiextensionsv1.Established && c.Status == apiextensionsv1.ConditionTrue
		}), nil
	})
	return err
}

func sail(ctx context.Context, client *rest.Client) error {
	ferries := harborv1.New(client).Ferries("default")
	informer := informers.Start(ctx, ferries, informers.Options{Optional: true}) // waits for the CRD

	_, err := ferries.Create(ctx, &harborv1.Ferry{
		ObjectMeta: metav1.ObjectMeta{Name: "puffin"},
		Spec:       harborv1.FerrySpec{Route: []string{"Oban", "Mull"}},
	}, rest.CreateOptions{})
	if err != nil {
		return err
	}

	for event, err := range informer.Events(ctx) {
		if err != nil {
			return err
		}
		ferry := event.Object() // a *harborv1.Ferry
		if event.Type == watch.Modified {
			fmt.Println(event.Type, ferry.Name, "is", ferry.Status.Phase)
			break
		}
		fmt.Println(event.Type, ferry.Name, "sails", ferry.Spec.Route, "with", *ferry.Spec.Cars, "cars")
		ferry.Status = &harborv1.FerryStatus{Phase: harborv1.FerryPhaseSailing, DepartedAt: new(metav1.Now())}
		if _, err := ferries.UpdateStatus(ctx, ferry, rest.UpdateOptions{}); err != nil {
			return err
		}
	}

	lister, err := informer.Lister(ctx)
	if err != nil {
		return err
	}
	fmt.Println("ferries in the cache:", lister.Len())
	return nil
}

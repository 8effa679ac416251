package typed_test

import (
	"context"
	"fmt"
	"log"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset/typed"
	appsv1client "github.com/kubeskiff/skiff/clientset/typed/apps/v1"
	"github.com/kubeskiff/skiff/rest"
)

func shopDeployments() typed.Client[*appsv1.Deployment] {
	cfg, err := rest.LoadConfig(rest.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	client, err := rest.NewClient(cfg)
	if err != nil {
		log.Fatal(err)
	}
	return typed.For[*appsv1.Deployment](client, appsv1client.DeploymentResource).Namespace("shop")
}

func ExamplePatcher_Apply() {
	ctx, deployments := context.Background(), shopDeployments()

	wanted := &appsv1.Deployment{
		ObjectMeta: metav1.ObjectMeta{Name: "web", Labels: map[string]string{"team": "shop"}},
		Spec:       appsv1.DeploymentSpec{Replicas: new(int32(0))},
	}
	web, err := deployments.Apply(ctx, wanted, rest.ApplyOptions{FieldManager: "night-shift", Zero: []string{"spec.paused"}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(web.Generation)
}

func ExamplePatcher_Apply_only() {
	ctx, deployments := context.Background(), shopDeployments()
	wanted := &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: appsv1.DeploymentSpec{Replicas: new(int32(5))}}

	opts := rest.ApplyOptions{FieldManager: "autoscaler", Force: true, Only: []string{"spec.replicas", "spec.paused"}}
	web, err := deployments.Apply(ctx, wanted, opts)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(web.Generation)
}

func ExampleUpdater_Modify() {
	ctx, deployments := context.Background(), shopDeployments()

	web, err := deployments.Modify(ctx, "web", func(d *appsv1.Deployment) error {
		*d.Spec.Replicas++
		return nil
	}, rest.UpdateOptions{})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(*web.Spec.Replicas)
}

func ExampleWatcher_WaitFor() {
	ctx, deployments := context.Background(), shopDeployments()

	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	_, err := deployments.WaitFor(ctx, "web", func(d *appsv1.Deployment) (bool, error) {
		return d.Status.AvailableReplicas > 0, nil
	})
	fmt.Println(err)
}

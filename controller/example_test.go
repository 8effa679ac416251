package controller_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"runtime/trace"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/controller"
	"github.com/kubeskiff/skiff/informers"
	"github.com/kubeskiff/skiff/listers"
)

var cs *clientset.Clientset

func reconcile(context.Context, *appsv1.ReplicaSet) (controller.Result, error) {
	return controller.Result{}, nil
}

func Example() {
	ctx := context.Background()

	sets := informers.Start(ctx, cs.AppsV1().ReplicaSets(""), informers.Options{})
	pods := informers.Start(ctx, cs.CoreV1().Pods(""), informers.Options{})
	http.Handle("/healthz", controller.Healthz(sets, pods))
	http.Handle("/readyz", controller.Readyz(sets, pods))

	c := controller.New(sets, reconcile, controller.Options{Workers: 4, Filter: controller.GenerationChanged})
	c.Owns(pods)
	if err := c.Run(ctx); err != nil {
		log.Fatal(err)
	}
}

// This is the second of three replicas.
func Example_sharded() {
	ctx, index := context.Background(), 1

	sets := informers.Start(ctx, cs.AppsV1().ReplicaSets(""), informers.Options{
		Shard: informers.Shard{Index: index, Count: 3, By: informers.ByUID},
	})
	pods := informers.Start(ctx, cs.CoreV1().Pods(""), informers.Options{
		Shard: informers.Shard{Index: index, Count: 3, By: informers.ByOwner},
	})
	c := controller.New(sets, reconcile, controller.Options{})
	c.Owns(pods)

	if err := c.Run(ctx); err != nil {
		log.Fatal(err)
	}
}

func ExampleFilter() {
	ctx := context.Background()
	sets := informers.Start(ctx, cs.AppsV1().ReplicaSets(""), informers.Options{})
	pods := informers.Start(ctx, cs.CoreV1().Pods(""), informers.Options{})
	c := controller.New(sets, reconcile, controller.Options{})

	phaseChanged := func(change controller.Change) bool {
		return change.OldView().(*corev1.Pod).Status.Phase != change.View().(*corev1.Pod).Status.Phase
	}
	c.Owns(pods, controller.AnyOf(controller.LabelsChanged, phaseChanged))
}

func ExampleMap() {
	ctx := context.Background()
	sets := informers.Start(ctx, cs.AppsV1().ReplicaSets(""), informers.Options{})
	accounts := informers.Start(ctx, cs.CoreV1().ServiceAccounts(""), informers.Options{})
	c := controller.New(sets, reconcile, controller.Options{})
	cached, err := sets.Lister(ctx)
	if err != nil {
		log.Fatal(err)
	}

	byAccount := listers.NewIndex(cached, func(set *appsv1.ReplicaSet) []string { return []string{set.Spec.Template.Spec.ServiceAccountName} })
	c.Watch(controller.Map(accounts, func(account *corev1.ServiceAccount) []types.NamespacedName {
		return byAccount.Namespace(account.Namespace).Keys(account.Name)
	}))
}

func ExampleRunAll() {
	ctx := context.Background()
	sets := informers.Start(ctx, cs.AppsV1().ReplicaSets(""), informers.Options{})
	audit := controller.New(sets, reconcile, controller.Options{Name: "audit"})
	backup := controller.New(sets, reconcile, controller.Options{Name: "backup"})

	http.Handle("/explain", controller.ExplainHandler(audit, backup))
	if err := controller.RunAll(ctx, audit, backup); err != nil {
		log.Fatal(err)
	}
}

func ExampleOptions_wrap() {
	sets := informers.Start(context.Background(), cs.AppsV1().ReplicaSets(""), informers.Options{})

	traced := func(ctx context.Context, key types.NamespacedName, next func(context.Context) error) error {
		ctx, task := trace.NewTask(ctx, "reconcile")
		defer task.End()
		trace.Log(ctx, key.String(), controller.ReconcileID(ctx))
		return next(ctx)
	}
	controller.New(sets, reconcile, controller.Options{Wrap: traced})
}

func ExampleQueue() {
	var queue controller.Queue[string]
	queue.AddBackground("old")
	queue.Add("new")
	queue.Add("new")

	for queue.Status().Waiting > 0 {
		key, err := queue.Get(context.Background())
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(key)
		queue.Done(key)
	}
	// Output:
	// new
	// old
}

package clientgo_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	skiffclientset "github.com/kubeskiff/skiff/clientset"
	"github.com/kubeskiff/skiff/contrib/clientgo"
	skiffrest "github.com/kubeskiff/skiff/rest"
)

func ExampleNewSharedInformerFactory() {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	config, err := rest.InClusterConfig()
	if err != nil {
		log.Fatal(err)
	}

	// This was informers.NewSharedInformerFactory(clientset, time.Hour).
	factory, err := clientgo.NewSharedInformerFactory(config, clientgo.Options{Resync: time.Hour})
	if err != nil {
		log.Fatal(err)
	}

	pods := factory.Core().V1().Pods().Lister()
	factory.Start(ctx.Done())
	factory.WaitForCacheSync(ctx.Done())
	web, err := pods.Pods("default").List(labels.SelectorFromSet(labels.Set{"app": "web"}))
	fmt.Println(len(web), err)
}

func ExampleNewDynamicSharedInformerFactory() {
	config, err := rest.InClusterConfig()
	if err != nil {
		log.Fatal(err)
	}
	factory, err := clientgo.NewDynamicSharedInformerFactory(config, clientgo.Options{Namespace: "web"})
	if err != nil {
		log.Fatal(err)
	}
	sites := factory.ForResource(schema.GroupVersionResource{Group: "example.com", Version: "v1", Resource: "sites"})
	fmt.Println(sites.Informer().HasSynced())
}

func ExampleFromConfig() {
	config, err := rest.InClusterConfig() // or a kubectl plugin's flags.ToRESTConfig()
	if err != nil {
		log.Fatal(err)
	}
	cfg, err := clientgo.FromConfig(config)
	if err != nil {
		log.Fatal(err)
	}
	cs, err := skiffclientset.NewForConfig(cfg)
	if err != nil {
		log.Fatal(err)
	}
	defer cs.Close()
}

func ExampleToConfig() {
	cfg, err := skiffrest.LoadConfig(skiffrest.LoadOptions{})
	if err != nil {
		log.Fatal(err)
	}
	config, err := clientgo.ToConfig(cfg)
	if err != nil {
		log.Fatal(err)
	}
	clientset, err := kubernetes.NewForConfig(config)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(clientset.Discovery().ServerVersion())
}

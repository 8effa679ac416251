package rest_test

import (
	"context"
	"errors"
	"expvar"
	"flag"
	"fmt"
	"log"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeskiff/skiff/rest"
)

func ExampleLoadConfig() {
	var options rest.LoadOptions
	options.AddFlags(flag.CommandLine) // --kubeconfig, --context, --namespace
	flag.Parse()

	config, err := rest.LoadConfig(options)
	if err != nil {
		log.Fatal(err)
	}
	client, err := rest.NewClient(config)
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	version, err := client.Read(context.Background(), rest.Request{Path: "/version"})
	fmt.Println(string(version), err)
}

func ExampleParseKubeconfig() {
	data := []byte(`
clusters: [{name: eu, cluster: {server: "https://eu.example.com"}}]
users:    [{name: ci, user: {token: abc123}}]
contexts: [{name: staging, context: {cluster: eu, user: ci, namespace: web}}]
`)
	kubeconfig, err := rest.ParseKubeconfig(data)
	if err != nil {
		log.Fatal(err)
	}
	for _, c := range kubeconfig.Contexts() {
		config, err := kubeconfig.Config(c.Name)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(c.Name, config)
	}
	// Output: staging rest.Config[BearerToken=[redacted] Host=https://eu.example.com Namespace=web]
}

func ExampleAttempt() {
	requests := new(expvar.Map)
	config := &rest.Config{Host: "https://cluster.example.com", Timeout: 30 * time.Second}
	config.Observe = func(_ context.Context, a rest.Attempt) {
		requests.Add(fmt.Sprint(a.Verb, " ", a.Resource, " ", a.StatusCode), 1)
	}
	config.Transport = script(func(*http.Request) (*http.Response, error) { return reply(200, "{}") })

	client, err := rest.NewClient(config)
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()
	_, err = client.Read(context.Background(), rest.Request{Path: "/api/v1/pods", Verb: "list", Resource: "pods"})
	fmt.Println(requests, err)
	// Output: {"list pods 200": 1} <nil>
}

func ExampleClient_Read() {
	client, err := rest.NewClient(&rest.Config{Host: "https://cluster.example.com"})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	_, err = client.Read(context.Background(), rest.Request{Method: http.MethodDelete, Path: "/apis/example.com/v1/widgets/a"})
	switch {
	case errors.Is(err, rest.ErrNotServed): // before IsNotFound, which it also satisfies
		fmt.Println("the CRD is not installed")
	case apierrors.IsNotFound(err):
		fmt.Println("already gone")
	case errors.Is(err, rest.ErrOutcomeUnknown):
		fmt.Println("perhaps deleted; look before trying again")
	case err != nil:
		fmt.Println(err)
	}
}

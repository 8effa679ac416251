package testcluster_test

import (
	"context"
	"fmt"
	"log"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubeskiff/skiff/rest"
	"github.com/kubeskiff/skiff/testcluster"
)

func ExampleLaunch() {
	ctx := context.Background()
	cluster, err := testcluster.Launch(ctx, testcluster.Options{
		APIServerFlags: []string{"--watch-cache=false"},
	})
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = cluster.Close() }()

	cfg, err := cluster.User("deployer", "team-web") // no rights until a RoleBinding grants some
	if err != nil {
		log.Panic(err)
	}
	client, err := rest.NewClient(cfg)
	if err != nil {
		log.Panic(err)
	}
	defer client.Close()

	_, err = client.Read(ctx, rest.Request{Path: "/api/v1/secrets"})
	fmt.Println("forbidden:", apierrors.IsForbidden(err))
	// Output: forbidden: true
}

// Contexts lists a resource in every context of a kubeconfig. Each cluster's
// answer is printed as it comes, so one that is down delays no other.
//
//	go run ./examples/contexts [-selector app=web] [-timeout 10s] deployments
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"path"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubeskiff/skiff/clientset/discovery"
	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/rest"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	flags := flag.NewFlagSet("contexts", flag.ExitOnError)
	file := flags.String("kubeconfig", "", "the kubeconfig `file` to use, instead of $KUBECONFIG or ~/.kube/config")
	selector := flags.String("selector", "", "a label selector, such as app=web")
	timeout := flags.Duration("timeout", 10*time.Second, "how long each cluster may take")
	_ = flags.Parse(args)
	if flags.NArg() != 1 {
		return errors.New("name one resource, such as pods or deploy, after any flags")
	}
	kubeconfig, err := rest.LoadKubeconfig(*file)
	if err != nil {
		return err
	}
	contexts := kubeconfig.Contexts()
	if len(contexts) == 0 {
		return rest.ErrNoConfig
	}
	ctx, cancel := context.WithTimeout(ctx, *timeout)
	defer cancel()

	var (
		queries  sync.WaitGroup
		mu       sync.Mutex // keeps a cluster's lines together
		failures = make([]error, len(contexts))
	)
	for i, c := range contexts {
		queries.Go(func() {
			objects, err := query(ctx, kubeconfig, c.Name, flags.Arg(0), *selector)
			if err != nil {
				failures[i] = fmt.Errorf("%s: %w", c.Name, err)
				return
			}
			mu.Lock()
			defer mu.Unlock()
			for _, obj := range objects.Items {
				fmt.Fprintf(out, "%s\t%s\n", c.Name, path.Join(obj.Namespace, obj.Name))
			}
		})
	}
	queries.Wait()
	return errors.Join(failures...)
}

// object makes the server send metadata only.
type object = *metav1.PartialObjectMetadata

func query(ctx context.Context, kubeconfig *rest.Kubeconfig, contextName, resourceName, selector string) (*typed.List[object], error) {
	cfg, err := kubeconfig.Config(contextName)
	if err != nil {
		return nil, err
	}
	client, err := rest.NewClient(cfg)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	resource, err := discovery.New(client).ResourceFor(ctx, resourceName)
	if err != nil {
		return nil, err
	}
	return typed.For[object](client, resource).List(ctx, rest.ListOptions{LabelSelector: selector})
}

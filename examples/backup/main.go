// Backup saves a cluster's objects as YAML in a new folder, one file for each
// resource. The files hold Secrets, so only their owner may read them.
//
//	go run ./examples/backup [-namespace shop] [-skip-owned] backup/
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/clientset/dynamic"
	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/rest"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:], os.Stdout)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, args []string, out io.Writer) error {
	var load rest.LoadOptions
	flags := flag.NewFlagSet("backup", flag.ExitOnError)
	load.AddFlags(flags)
	skipOwned := flags.Bool("skip-owned", false, "leave out objects that a controller would make again")
	_ = flags.Parse(args)
	if flags.NArg() != 1 {
		return errors.New("name one new folder, after any flags")
	}

	cfg, err := rest.LoadConfig(load)
	if err != nil {
		return err
	}
	client, err := rest.NewClient(cfg)
	if err != nil {
		return err
	}
	defer client.Close()

	// One API that is down or forbidden does not stop the rest, but it is an error.
	dyn := dynamic.New(client)
	lists, failures := dyn.Discovery().ServerPreferredResources(ctx)
	if len(lists) == 0 {
		return failures
	}
	if err := os.Mkdir(flags.Arg(0), 0o700); err != nil {
		return err
	}
	folder, err := os.OpenRoot(flags.Arg(0)) // the server chooses the files' names
	if err != nil {
		return err
	}
	defer folder.Close()

	resources := restorable(lists, load.Namespace != "")
	for i, r := range resources {
		file := r.GroupResource().String() + ".yaml"
		count, err := save(ctx, dyn.Resource(r).Namespace(load.Namespace), folder, file, *skipOwned)
		if failures = errors.Join(failures, err); ctx.Err() != nil {
			break
		}
		if count > 0 {
			fmt.Fprintf(out, "[%d/%d] %s: %d saved\n", i+1, len(resources), file, count)
		}
	}
	return failures
}

// restorable returns the resources that can be both listed and created, but for Events.
func restorable(lists []*metav1.APIResourceList, namespacedOnly bool) (resources []typed.Resource) {
	for _, list := range lists {
		for _, r := range list.APIResources {
			kind := schema.FromAPIVersionAndKind(list.GroupVersion, r.Kind)
			isEvent := r.Kind == "Event" && (kind.Group == "" || kind.Group == "events.k8s.io")
			if slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "create") && !isEvent && (r.Namespaced || !namespacedOnly) {
				resources = append(resources, typed.Resource{Group: kind.Group, Version: kind.Version, Kind: r.Kind, Plural: r.Name, Namespaced: r.Namespaced})
			}
		}
	}
	return resources
}

// save leaves a file only if it has objects and is complete.
func save(ctx context.Context, objects dynamic.ResourceClient, folder *os.Root, name string, skipOwned bool) (count int, err error) {
	file, err := folder.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return 0, err
	}
	defer func() {
		if err = errors.Join(err, file.Close()); err != nil || count == 0 {
			count, err = 0, errors.Join(err, folder.Remove(name))
		}
	}()
	w := bufio.NewWriter(file)
	for obj, err := range objects.All(ctx, rest.ListOptions{}) {
		if err != nil {
			return 0, err
		}
		if skipOwned && metav1.GetControllerOf(obj) != nil {
			continue
		}
		if err := dynamic.WriteYAML(w, obj); err != nil {
			return 0, err
		}
		count++
	}
	return count, w.Flush()
}

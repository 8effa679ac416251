// Backup saves a cluster's objects as YAML in a new folder, one file for each
// resource. The files hold Secrets, so only their owner may read them.
// To restore them, give the folder to examples/apply.
//
// It leaves out what a cluster makes for itself, such as a workload's pods. The
// backup of a namespace also has the Namespace, and the volumes bound to its claims.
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
	"iter"
	"log"
	"os"
	"os/signal"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubeskiff/skiff/clientset/dynamic"
	"github.com/kubeskiff/skiff/clientset/typed"
	corev1 "github.com/kubeskiff/skiff/clientset/typed/core/v1"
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
	var load rest.LoadOptions
	flags := flag.NewFlagSet("backup", flag.ExitOnError)
	load.AddFlags(flags)
	skipOwned := flags.Bool("skip-owned", false, "also leave out all that has a controller, but for claims and volumes")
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

	b := backup{dyn: dyn, folder: folder, namespace: load.Namespace, skipOwned: *skipOwned}
	resources := b.restorable(lists)
	for i, r := range resources {
		file := r.GroupResource().String() + ".yaml"
		count, err := b.save(ctx, r, file)
		failures = errors.Join(failures, err)
		if ctx.Err() != nil {
			break
		}
		if count > 0 {
			fmt.Fprintf(out, "[%d/%d] %s: %d saved\n", i+1, len(resources), file, count)
		}
	}
	return failures
}

type backup struct {
	dyn       *dynamic.Client
	folder    *os.Root
	namespace string // empty for the whole cluster
	skipOwned bool
}

// restorable returns the resources that can be both listed and created, but for Events.
func (b backup) restorable(lists []*metav1.APIResourceList) (resources []typed.Resource) {
	for _, list := range lists {
		for _, r := range list.APIResources {
			kind := schema.FromAPIVersionAndKind(list.GroupVersion, r.Kind)
			resource := typed.Resource{Group: kind.Group, Version: kind.Version, Kind: r.Kind, Plural: r.Name, Namespaced: r.Namespaced}
			isEvent := r.Kind == "Event" && (kind.Group == "" || kind.Group == "events.k8s.io")
			inScope := b.namespace == "" || r.Namespaced || resource == corev1.NamespaceResource || resource == corev1.PersistentVolumeResource
			if slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "create") && !isEvent && inScope {
				resources = append(resources, resource)
			}
		}
	}
	return resources
}

// save leaves a file only if it has objects and is complete.
func (b backup) save(ctx context.Context, r typed.Resource, name string) (count int, err error) {
	file, err := b.folder.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return 0, err
	}
	defer func() {
		err = errors.Join(err, file.Close())
		if err != nil || count == 0 {
			count, err = 0, errors.Join(err, b.folder.Remove(name))
		}
	}()
	holdsData := r == corev1.PersistentVolumeResource || r == corev1.PersistentVolumeClaimResource
	w := bufio.NewWriter(file)
	for obj, err := range b.objects(ctx, r) {
		if err != nil {
			return 0, err
		}
		if dynamic.MadeByCluster(obj) || b.skipOwned && !holdsData && metav1.GetControllerOf(obj) != nil {
			continue
		}
		if err := dynamic.WriteYAML(w, obj); err != nil {
			return 0, err
		}
		count++
	}
	return count, w.Flush()
}

// objects yields those of a resource that belong to the backup.
func (b backup) objects(ctx context.Context, r typed.Resource) iter.Seq2[*unstructured.Unstructured, error] {
	client := b.dyn.Resource(r)
	switch {
	case b.namespace == "" || r.Namespaced:
		return client.Namespace(b.namespace).All(ctx, rest.ListOptions{})
	case r == corev1.NamespaceResource:
		return func(yield func(*unstructured.Unstructured, error) bool) {
			yield(client.Get(ctx, b.namespace, rest.GetOptions{}))
		}
	}
	return func(yield func(*unstructured.Unstructured, error) bool) {
		for claim, err := range b.objects(ctx, corev1.PersistentVolumeClaimResource) {
			if err != nil {
				yield(nil, err)
				return
			}
			volume, _, _ := unstructured.NestedString(claim.Object, "spec", "volumeName")
			phase, _, _ := unstructured.NestedString(claim.Object, "status", "phase")
			if phase == "Bound" && !dynamic.MadeByCluster(claim) && !yield(client.Get(ctx, volume, rest.GetOptions{})) {
				return
			}
		}
	}
}

// Apply applies files and folders of manifests, and waits for the rollout.
//
//	go run ./examples/apply [-dry-run] [-force] [-timeout 5m] deploy/
//
// With -diff it prints what would change, and stores nothing. With -prune NAME it
// applies the set of that name, and then deletes what has left it.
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
	"time"

	"github.com/kubeskiff/skiff/clientset/dynamic"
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
	var (
		load  rest.LoadOptions
		opts  dynamic.ApplyOptions
		flags = flag.NewFlagSet("apply", flag.ExitOnError)
	)
	load.AddFlags(flags)
	flags.StringVar(&opts.FieldManager, "field-manager", "skiff-apply", "the `name` that owns the applied fields")
	flags.BoolVar(&opts.Force, "force", false, "take fields from other managers")
	flags.BoolVar(&opts.DryRun, "dry-run", false, "report what would happen, and store nothing")
	flags.StringVar(&opts.Prune.Set, "prune", "", "delete what has left the set of this `name`")
	flags.BoolVar(&opts.Prune.Namespaces, "prune-namespaces", false, "also prune namespaces, with all that is in them")
	flags.BoolVar(&opts.Prune.CRDs, "prune-crds", false, "also prune CRDs, with all their objects")
	flags.BoolVar(&opts.Prune.Volumes, "prune-volumes", false, "also prune volumes and claims, with their data")
	diff := flags.Bool("diff", false, "print what would change, and store nothing")
	timeout := flags.Duration("timeout", 5*time.Minute, "how long all of it may take")
	wait := flags.Bool("wait", true, "wait until the objects are ready")
	_ = flags.Parse(args)
	if flags.NArg() == 0 {
		return errors.New("name the files or folders to apply")
	}
	manifests, err := dynamic.ReadPath(flags.Args()...)
	if err != nil {
		return err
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
	ctx, cancel := context.WithTimeout(ctx, *timeout)
	defer cancel()

	dyn := dynamic.New(client)
	opts.Namespace = cfg.Namespace
	opts.DryRun = opts.DryRun || *diff
	if !*diff {
		opts.Progress = func(r dynamic.Result) { fmt.Fprintln(out, r) }
	}
	results, err := dyn.Apply(ctx, manifests, opts)
	for _, r := range results {
		if r.Outcome == dynamic.Skipped || *diff && r.Note != "" {
			fmt.Fprintln(out, r)
		}
		if *diff {
			fmt.Fprint(out, r.Diff())
		}
	}
	if err != nil || opts.DryRun || !*wait {
		return err
	}
	return dyn.WaitReady(ctx, results, dynamic.WaitOptions{
		Progress: func(m dynamic.Manifest, state dynamic.Readiness) { fmt.Fprintf(out, "%s: %s\n", m, state.Detail) },
	})
}

package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"

	"github.com/kubeskiff/skiff/internal/gen"
)

const usage = `Usage:
  skiffgen -out DIR [flags] INPUT...
  skiffgen -out DIR -kubeconfig FILE -group GROUP
  skiffgen [-out DIR] -types PACKAGES [INPUT...]

Skiffgen writes Go types and typed clients. An INPUT is a file, a folder, or - for
standard input, and holds CRDs, OpenAPI documents or JSON Schema.

Flags:
`

func main() { os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr)) }

// run returns the exit status: 1 for a failure, and 2 for a wrong command line.
func run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	job := gen.Job{Stdin: stdin, Stdout: stdout}
	noted := map[string]bool{} // the versions of a kind often change alike
	job.Note = func(note string) {
		if !noted[note] {
			fmt.Fprintln(stderr, "skiffgen:", note)
		}
		noted[note] = true
	}

	flags := flag.NewFlagSet("skiffgen", flag.ContinueOnError)
	flags.SetOutput(stderr)
	flags.Usage = func() {
		fmt.Fprint(stderr, usage)
		flags.PrintDefaults()
	}
	flags.StringVar(&job.Out, "out", "", "the `folder` to write to; with -types, the default is beside the types")
	flags.BoolVar(&job.Check, "check", false, "write nothing, and fail if the files are out of date")
	flags.StringVar(&job.Group, "group", "", "generate only this `group`, and assume it where the input has none; core for the core group")
	flags.StringVar(&job.Version, "version", "", "generate only this `version`, and assume it where the input has none")
	flags.StringVar(&job.Kind, "kind", "", "generate only this `kind`, and assume it where the input has none")
	flags.Var(&job.Scopes, "scope", "`[KIND=]SCOPE`, Namespaced or Cluster, where the input has none; KIND may hold a *; repeatable")
	flags.Var(&job.Plurals, "plural", "`KIND=PLURAL`, where the input has none; repeatable")
	flags.StringVar(&job.Cluster.Path, "kubeconfig", "", "read -group from the cluster in this kubeconfig `file`")
	flags.StringVar(&job.Cluster.Context, "context", "", "read -group from the cluster of this kubeconfig `context`")
	flags.Func("types", "write only clients, for the Go types in these `packages`, such as ./api/...; repeatable", func(pattern string) error {
		job.Types = append(job.Types, pattern)
		return nil
	})
	flags.Var(&job.Pins, "name", "`KIND.PATH=NAME` names the type of a field, as in Pipeline.spec.tasks=PipelineTask; repeatable")
	flags.BoolVar(&job.CoreTypes, "core-types", false, "replace the types in earlier output that are types of Kubernetes, such as corev1.Toleration")
	flags.BoolVar(&job.TypesOnly, "no-client", false, "write only types")
	flags.BoolVar(&job.Clientset, "clientset", false, "write Skiff's own clientset; the inputs are tables of resources")

	// Flags may follow inputs.
	for len(args) > 0 {
		if err := flags.Parse(args); errors.Is(err, flag.ErrHelp) {
			return 0
		} else if err != nil {
			return 2
		}
		args = flags.Args()
		if len(args) > 0 {
			job.Inputs, args = append(job.Inputs, args[0]), args[1:]
		}
	}
	if err := job.Validate(); err != nil {
		job.Note(err.Error() + `; see "skiffgen -help"`)
		return 2
	}
	if err := job.Run(context.Background()); err != nil {
		job.Note(err.Error())
		return 1
	}
	return 0
}

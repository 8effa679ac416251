package gen

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/kubeskiff/skiff/internal/codec/documents"
	"github.com/kubeskiff/skiff/internal/gen/builtin"
	"github.com/kubeskiff/skiff/internal/gen/input"
	"github.com/kubeskiff/skiff/internal/gen/model"
	"github.com/kubeskiff/skiff/internal/gen/output"
	"github.com/kubeskiff/skiff/rest"
)

// A Job is one run of skiffgen. Its fields are the command's flags.
type Job struct {
	input.Options
	Inputs    []string
	Cluster   rest.LoadOptions // no cluster is read when this is zero
	Types     []string         // patterns of Go packages
	Pins      model.Pins
	CoreTypes bool
	Clientset bool
	Out       string
	Check     bool

	Stdin  io.Reader
	Stdout io.Writer // receives the import path of each package
}

func (j Job) live() bool { return j.Cluster != rest.LoadOptions{} }

// Validate returns an error if the flags do not go together.
func (j Job) Validate() error {
	switch {
	case j.Out == "" && j.Types == nil:
		return errors.New("-out is missing")
	case len(j.Inputs) == 0 && !j.live() && j.Types == nil:
		return errors.New("there is no input: name files or folders, - for standard input, or -kubeconfig and -group")
	case j.live() && j.Group == "":
		return errors.New("-group must say what to read from the cluster")
	case j.Types != nil && j.TypesOnly:
		return errors.New("-types and -no-client together leave nothing to write")
	case j.Types != nil && (j.Pins != nil || j.CoreTypes):
		return errors.New("-name and -core-types are for generated types, and -types writes none")
	}
	return nil
}

// A folder is a place on disk with the files that it is to have.
type folder struct {
	dir  string
	tree *output.Tree
}

// Run generates the files, and writes or checks them.
func (j Job) Run(ctx context.Context) error {
	folders, err := j.generate(ctx)
	if err != nil {
		return err
	}
	var outdated []error
	for _, f := range folders {
		if j.Check {
			outdated = append(outdated, f.tree.Check(f.dir))
			continue
		}
		if err := f.tree.Write(f.dir); err != nil {
			return err
		}
		j.report(f)
	}
	return errors.Join(outdated...)
}

func (j Job) generate(ctx context.Context) ([]folder, error) {
	if j.Clientset {
		tree, err := builtin.Generate(j.Out, j.Inputs)
		return []folder{{j.Out, tree}}, err
	}
	var kinds []input.Kind
	if len(j.Inputs) > 0 || j.live() {
		docs, err := j.read(ctx)
		if err != nil {
			return nil, err
		}
		kinds, err = input.Read(docs, j.Options)
		if err != nil {
			return nil, err
		}
	}
	if j.Types != nil {
		return j.clientsForTypes(ctx, kinds)
	}
	tree, err := j.packages(kinds)
	return []folder{{j.Out, tree}}, err
}

func (j Job) read(ctx context.Context) (docs []documents.Document, err error) {
	if j.live() {
		docs, err = j.fetch(ctx)
		if err != nil {
			return nil, fmt.Errorf("read group %q from the cluster: %w", j.Group, err)
		}
	}
	for _, name := range j.Inputs {
		var more []documents.Document
		if name == "-" {
			more, err = documents.Read(j.Stdin, "standard input")
		} else {
			more, err = documents.ReadPath(name)
		}
		if err != nil {
			return nil, err
		}
		docs = append(docs, more...)
	}
	return docs, nil
}

func (j Job) fetch(ctx context.Context) ([]documents.Document, error) {
	config, err := rest.LoadConfig(j.Cluster)
	if err != nil {
		return nil, err
	}
	config.Timeout, config.MaxObjectBytes = time.Minute, documents.MaxBytes
	client, err := rest.NewClient(config)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	return input.Fetch(ctx, client, j.Group)
}

package gen

import (
	"context"
	"fmt"
	"go/build"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kubeskiff/skiff/internal/gen/client"
	"github.com/kubeskiff/skiff/internal/gen/input"
	"github.com/kubeskiff/skiff/internal/gen/naming"
	"github.com/kubeskiff/skiff/internal/gen/output"
	"github.com/kubeskiff/skiff/internal/gen/source"
)

// existingTypesFile differs from client.FileName, so that a run for schemas in
// a folder above does not take it for a stale file of its own.
const existingTypesFile = "skiff_gen.go"

// clientForTypes generates a client for Go types that exist. Their resources
// come from the kinds if there are any, and else from the package's markers.
func (j Job) clientForTypes(ctx context.Context, kinds []input.Kind) (*output.Tree, error) {
	types, err := input.LoadGoPackage(ctx, j.Types, existingTypesFile)
	if err != nil {
		return nil, err
	}
	clients, err := j.matchTypes(types, kinds)
	if err != nil {
		return nil, err
	}
	name, scope, importPath := types.Name, naming.NewScope(types.Declared...), ""
	if !sameFolder(j.Out, types.Dir) {
		if name, err = packageName(j.Out); err != nil {
			return nil, err
		}
		scope, importPath = naming.NewScope(), types.ImportPath
	}
	for i, k := range clients {
		clients[i].Type = source.Name{Path: importPath, Name: k.Kind}
		if types.HasList(k.Kind) {
			clients[i].List = source.Name{Path: importPath, Name: k.Kind + "List"}
		}
	}
	tree := output.NewTree()
	return tree, tree.Add(existingTypesFile, j.clientFile(name, scope, clients))
}

func (j Job) matchTypes(types *input.GoPackage, kinds []input.Kind) ([]client.Kind, error) {
	var clients []client.Kind
	if len(kinds) == 0 {
		resources, err := types.Resources(j.Options)
		for _, r := range resources {
			clients = append(clients, client.Kind{Resource: r})
		}
		return clients, err
	}
	for _, k := range kinds {
		if types.IsKind(k.Kind) && (j.Version != "" || types.Version() == "" || types.Version() == k.Version) {
			clients = append(clients, client.Kind{Resource: k.Resource, Views: k.Views})
		}
	}
	if len(clients) == 0 {
		return nil, fmt.Errorf("package %s has no type for any kind and version in the input", types.ImportPath)
	}
	first := clients[0].APIVersion()
	if i := slices.IndexFunc(clients, func(k client.Kind) bool { return k.APIVersion() != first }); i >= 0 {
		return nil, fmt.Errorf("the types in %s fit both %s and %s; choose with -group and -version", types.ImportPath, first, clients[i].APIVersion())
	}
	return clients, nil
}

func sameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

var notInName = regexp.MustCompile(`[^a-z0-9]`)

// packageName returns the name of the package in dir, or a name for a new one.
func packageName(dir string) (string, error) {
	if pkg, err := build.ImportDir(dir, 0); err == nil {
		return pkg.Name, nil
	}
	dir, err := filepath.Abs(dir)
	return naming.Package(notInName.ReplaceAllString(strings.ToLower(filepath.Base(dir)), "")), err
}

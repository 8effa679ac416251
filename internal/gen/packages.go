package gen

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kubeskiff/skiff/internal/gen/api"
	"github.com/kubeskiff/skiff/internal/gen/client"
	"github.com/kubeskiff/skiff/internal/gen/earlier"
	"github.com/kubeskiff/skiff/internal/gen/gotypes"
	"github.com/kubeskiff/skiff/internal/gen/input"
	"github.com/kubeskiff/skiff/internal/gen/model"
	"github.com/kubeskiff/skiff/internal/gen/naming"
	"github.com/kubeskiff/skiff/internal/gen/output"
	"github.com/kubeskiff/skiff/internal/gen/source"
)

// packages generates a package of types and clients for each group and version.
func (j Job) packages(kinds []input.Kind) (*output.Tree, error) {
	before, err := earlier.Read(j.Out, gotypes.TypesFile, client.FileName)
	if err != nil {
		return nil, err
	}
	var groups []string
	earlierFolders, dirs := map[string]string{}, naming.NewScope()
	for _, k := range kinds {
		groups = append(groups, k.Group)
		dirs.Hold(before[k.APIVersion()].Dir)
	}
	for _, apiVersion := range slices.Sorted(maps.Keys(before)) {
		group, _ := path.Split(apiVersion)
		earlierFolders[strings.TrimSuffix(group, "/")] = path.Dir(before[apiVersion].Dir)
	}
	folders := naming.GroupFolders(groups, earlierFolders)
	tree := output.NewTree("*/*/"+gotypes.TypesFile, "*/*/"+gotypes.MethodsFile, "*/*/"+client.FileName)
	for _, kinds := range api.ByVersion(kinds, func(k input.Kind) api.Resource { return k.Resource }) {
		was := before[kinds[0].APIVersion()]
		dir := was.Dir
		if dir == "" {
			dir = dirs.Claim(path.Join(folders[kinds[0].Group], naming.Package(kinds[0].Version)))
		}
		if err := j.addPackage(tree, dir, kinds, was); err != nil {
			return nil, err
		}
	}
	return tree, j.Pins.Check()
}

func (j Job) addPackage(tree *output.Tree, dir string, kinds []input.Kind, was earlier.Package) error {
	name, scope := path.Base(dir), naming.NewScope()
	scope.Hold(was.ClientNames...)
	pkg, err := model.Build(kinds, scope, model.Options{Earlier: was, Pins: j.Pins, CoreTypes: j.CoreTypes, Note: j.Note})
	if err != nil {
		return err
	}
	types, methods := source.NewFile(name), source.NewFile(name)
	types.Doc = fmt.Sprintf("Package %s holds the types of API version %s.", name, kinds[0].APIVersion())
	if !j.TypesOnly {
		types.Doc += "\nIt also holds their typed clients."
		var clients []client.Kind
		for i, k := range kinds {
			t := pkg.Kinds[i]
			clients = append(clients, client.Kind{Resource: k.Resource, Views: k.Views, Type: t.Name, List: source.Name{Name: t.Kind.List}})
		}
		if err := tree.Add(path.Join(dir, client.FileName), j.clientFile(name, scope, clients)); err != nil {
			return err
		}
	}
	pkg.NameTypes(scope)
	gotypes.Declare(types, pkg)
	gotypes.Methods(methods, pkg)
	return errors.Join(tree.Add(path.Join(dir, gotypes.TypesFile), types), tree.Add(path.Join(dir, gotypes.MethodsFile), methods))
}

func (j Job) clientFile(pkg string, scope *naming.Scope, kinds []client.Kind) *source.File {
	for _, k := range kinds {
		if names := k.Unsupported(); len(names) > 0 {
			j.Note(fmt.Sprintf("%s gets no methods for subresources %q, whose bodies are not its own kind", k.Kind, names))
		}
	}
	f := source.NewFile(pkg)
	client.Write(f, scope, kinds)
	return f
}

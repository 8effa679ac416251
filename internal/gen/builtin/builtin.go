package builtin

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/kubeskiff/skiff/internal/gen/api"
	"github.com/kubeskiff/skiff/internal/gen/client"
	"github.com/kubeskiff/skiff/internal/gen/naming"
	"github.com/kubeskiff/skiff/internal/gen/output"
	"github.com/kubeskiff/skiff/internal/gen/source"
)

// Generate returns the files for the resources in the given tables. Root is the
// root of Skiff's module: a kind that is declared under apis there takes its
// type from that folder, and any other from k8s.io/api.
func Generate(root string, tables []string) (*output.Tree, error) {
	versions, err := load(root, tables)
	if err != nil {
		return nil, err
	}
	tree := output.NewTree("clientset/typed/*/*/" + client.FileName)
	tree.Files["docs/resources.md"] = manualPage(versions)
	errs := []error{
		tree.Add("clientset/fake/internal/catalog/kinds_gen.go", catalogFile(versions)),
		tree.Add("clientset/groups_gen.go", accessorsFile(versions)),
	}
	for _, v := range versions {
		f := source.NewFile(v.kinds[0].Version)
		f.Doc = fmt.Sprintf("Package %s is the typed client for API version %s.\nA program that needs no other group can use [New] in place of the clientset.", v.kinds[0].Version, v.apiVersion())
		client.Write(f, naming.NewScope(), v.kinds)
		errs = append(errs, tree.Add(path.Join(v.folder(), client.FileName), f))
	}
	return tree, errors.Join(errs...)
}

// A version is one version of one group.
type version struct{ kinds []client.Kind }

func (v version) apiVersion() string { return v.kinds[0].APIVersion() }

func (v version) folder() string { return "clientset/typed/" + folder(v.kinds[0].Resource) }

func (v version) accessor() string {
	return naming.Capital(firstLabel(v.kinds[0].Group)) + naming.Capital(v.kinds[0].Version)
}

// folder returns the place of a resource under k8s.io/api, apis and clientset/typed.
func folder(r api.Resource) string {
	if r.Group == "internal.apiserver.k8s.io" {
		return path.Join("apiserverinternal", r.Version)
	}
	return path.Join(firstLabel(r.Group), r.Version)
}

func firstLabel(group string) string {
	label, _, _ := strings.Cut(group, ".")
	return cmp.Or(label, "core")
}

func load(root string, tables []string) ([]version, error) {
	var kinds []client.Kind
	seen := map[string]bool{}
	for _, table := range tables {
		text, err := os.ReadFile(table)
		if err != nil {
			return nil, err
		}
		resources, err := api.ParseTable(string(text))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", table, err)
		}
		for _, r := range resources {
			name := r.APIVersion() + " " + r.Plural
			if seen[name] {
				return nil, fmt.Errorf("%s: %s is listed twice", table, name)
			}
			seen[name] = true
			pkg, err := typesPackage(root, r)
			if err != nil {
				return nil, err
			}
			kinds = append(kinds, client.Kind{
				Resource: r, Type: source.Name{Path: pkg, Name: r.Kind}, List: source.Name{Path: pkg, Name: r.Kind + "List"},
			})
		}
	}
	var versions []version
	for _, run := range api.ByVersion(kinds, func(k client.Kind) api.Resource { return k.Resource }) {
		versions = append(versions, version{run})
	}
	return versions, nil
}

func typesPackage(root string, r api.Resource) (string, error) {
	code, err := os.ReadFile(filepath.Join(root, "apis", folder(r), "types_gen.go"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if strings.Contains(string(code), "\ntype "+r.Kind+" struct {") {
		return source.Module + "/apis/" + folder(r), nil
	}
	return "k8s.io/api/" + folder(r), nil
}

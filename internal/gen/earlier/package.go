package earlier

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kubeskiff/skiff/internal/gen/output"
	"github.com/kubeskiff/skiff/internal/gen/source"
)

// A Package is the earlier output for one API version. The zero value stands for none.
type Package struct {
	// Dir is its folder, with slashes, below the output folder.
	Dir string
	// Kinds holds the struct of each kind, by the Go name that the kind has
	// unless something else came first.
	Kinds map[string]*Type
	// ClientNames holds what its client declares.
	ClientNames []string
}

var statedVersion = regexp.MustCompile(`holds\s+the\s+types\s+of\s+API\s+version\s+(\S+)\.\s`)

// Read returns the packages in an output folder, by apiVersion.
func Read(out, typesFile, clientFile string) (map[string]Package, error) {
	names, err := fs.Glob(os.DirFS(out), "*/*/"+typesFile)
	if err != nil {
		return nil, err
	}
	packages := map[string]Package{}
	for _, name := range names {
		dir := path.Dir(name)
		types, err := parse(filepath.Join(out, name))
		if err != nil {
			return nil, err
		}
		client, err := parse(filepath.Join(out, dir, clientFile))
		if err != nil {
			return nil, err
		}
		if m := statedVersion.FindStringSubmatch(types.Doc.Text()); m != nil {
			packages[m[1]] = Package{Dir: dir, Kinds: readKinds(types), ClientNames: source.Declared(client)}
		}
	}
	return packages, nil
}

// parse returns an empty file in place of one that skiffgen did not write.
func parse(name string) (*ast.File, error) {
	code, err := os.ReadFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if !output.IsGenerated(code) {
		return &ast.File{}, nil
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, code, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		first, _, _ := strings.Cut(err.Error(), " (and ")
		return nil, fmt.Errorf("read the names in earlier output: %s; restore the file, or delete it to choose new names", first)
	}
	return file, nil
}

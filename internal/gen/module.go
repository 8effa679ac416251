package gen

import (
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"golang.org/x/mod/modfile"
)

// importPath returns the import path of a folder in the module that encloses it.
func importPath(dir string) (_ string, found bool) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", false
	}
	for below := ""; ; dir, below = filepath.Dir(dir), path.Join(filepath.Base(dir), below) {
		goMod, _ := os.ReadFile(filepath.Join(dir, "go.mod")) // most folders have none
		if module := modfile.ModulePath(goMod); module != "" {
			return path.Join(module, below), true
		}
		if dir == filepath.Dir(dir) {
			return "", false
		}
	}
}

// report prints the import path of each package that the run wrote for the user.
func (j Job) report(f folder) {
	if j.Clientset {
		return
	}
	root, found := importPath(f.dir)
	if !found {
		j.Note(fmt.Sprintf(`%s is in no Go module; run "go mod init" to import the code`, f.dir))
		root = filepath.ToSlash(f.dir)
	}
	packages := map[string]bool{}
	for name := range f.tree.Files {
		packages[path.Join(root, path.Dir(name))] = true
	}
	for _, pkg := range slices.Sorted(maps.Keys(packages)) {
		fmt.Fprintln(j.Stdout, pkg)
	}
}

package documents

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// ReadPath returns the objects in a file, or in a folder as ReadFS reads it.
func ReadPath(name string) ([]Document, error) {
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	if info.IsDir() {
		return readFolder(os.DirFS(name), ".", func(file string) string { return filepath.Join(name, file) })
	}
	file, err := os.Open(name)
	return readFile(file, err, name)
}

// ReadFS returns the objects in a file or folder of fsys. Of a folder it reads
// the .yaml, .yml and .json files at every depth, in order of name, and skips
// whatever starts with a dot. A folder with no such file is an error.
func ReadFS(fsys fs.FS, name string) ([]Document, error) {
	return readFolder(fsys, name, func(file string) string { return file })
}

func readFolder(fsys fs.FS, root string, display func(string) string) ([]Document, error) {
	var objects []Document
	found := false
	err := fs.WalkDir(fsys, root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("read %s: %w", display(root), err)
		}
		hidden := name != root && strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if hidden || entry.IsDir() || name != root && !isManifest(name) {
			return nil
		}
		file, err := fsys.Open(name)
		more, err := readFile(file, err, display(name))
		objects, found = append(objects, more...), true
		return err
	})
	if err != nil {
		return nil, err
	}
	if !found {
		return nil, fmt.Errorf("%s holds no .yaml, .yml or .json file", display(root))
	}
	return objects, nil
}

func isManifest(name string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}

func readFile(file io.ReadCloser, openErr error, name string) ([]Document, error) {
	if openErr != nil {
		return nil, openErr
	}
	defer file.Close()
	return Read(file, name)
}

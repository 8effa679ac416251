package repotest

import (
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const (
	root   = "../.."
	module = "github.com/kubeskiff/skiff"
)

// find returns the files of all modules that end in suffix, as paths from the
// root. Like the go command, it leaves out testdata and names that start with . or _.
func find(t *testing.T, suffix string) (names []string) {
	t.Helper()
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		ignored := entry.Name() == "testdata" || strings.ContainsAny(entry.Name()[:1], "._")
		if ignored && entry.IsDir() {
			return fs.SkipDir
		}
		if !ignored && !entry.IsDir() && strings.HasSuffix(name, suffix) {
			names = append(names, name)
		}
		return nil
	}))
	require.NotEmpty(t, names, "no file ends in %s", suffix)
	return names
}

func read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(root, name))
	require.NoError(t, err)
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// A source is a Go file.
type source struct {
	name, text string
	syntax     *ast.File
}

func sources(t *testing.T) (all []source) {
	t.Helper()
	for _, name := range find(t, ".go") {
		text := read(t, name)
		syntax, err := parser.ParseFile(token.NewFileSet(), name, text, parser.ParseComments|parser.SkipObjectResolution)
		require.NoError(t, err)
		all = append(all, source{name, text, syntax})
	}
	return all
}

func (s source) folder() string { return path.Dir(s.name) }

func (s source) isTest() bool { return strings.HasSuffix(s.name, "_test.go") }

// isCompiled reports whether the file's build constraints hold on this platform.
func (s source) isCompiled() bool {
	match, _ := build.Default.MatchFile(filepath.Join(root, s.folder()), path.Base(s.name))
	return match
}

func (s source) imports() (paths []string) {
	for _, spec := range s.syntax.Imports {
		imported, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
		paths = append(paths, imported)
	}
	return paths
}

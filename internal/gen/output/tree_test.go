package output

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/internal/gen/source"
)

func treeOf(text string, names ...string) *Tree {
	tree := NewTree("*/*.go")
	for _, name := range names {
		tree.Files[name] = []byte("// " + source.Marker + "\n" + text)
	}
	return tree
}

func TestWriteStaysInsideItsFolder(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	require.Error(t, treeOf("", "../"+filepath.Base(outside)+"/a.go").Write(dir))
	if runtime.GOOS != "windows" {
		require.NoError(t, os.Symlink(outside, filepath.Join(dir, "link")))
		require.Error(t, treeOf("", "link/a.go").Write(dir))
	}
	entries, err := os.ReadDir(outside)
	require.NoError(t, err)
	require.Empty(t, entries)
}

func TestAFailedWriteLeavesTheOldFiles(t *testing.T) {
	dir, old := t.TempDir(), treeOf("old", "a/a.go")
	require.NoError(t, old.Write(dir))
	// This name is legal, but leaves no room for the suffix of a temporary file.
	require.Error(t, treeOf("new", "a/a.go", "a/"+strings.Repeat("z", 250)).Write(dir))
	require.NoError(t, old.Check(dir))
	entries, err := os.ReadDir(filepath.Join(dir, "a"))
	require.NoError(t, err)
	require.Len(t, entries, 1)
}

func TestCheckAcceptsWindowsLineEnds(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, treeOf("a\r\n", "a/a.go").Write(dir))
	require.NoError(t, treeOf("a\n", "a/a.go").Check(dir))
	require.ErrorContains(t, treeOf("b\n", "a/a.go").Check(dir), "a.go")
}

package documents

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

func TestFoldersAreReadInOrderAtEveryDepth(t *testing.T) {
	fsys := fstest.MapFS{
		"b.YML":          {Data: []byte("b: 1")},
		"a/c.json":       {Data: []byte(`{"c":1}`)},
		"notes/plain":    {Data: []byte("d: 1")},
		".git/x.yaml":    {Data: []byte("[")},
		"a/._c.json":     {Data: []byte("[")},
		"notes/read.txt": {Data: []byte("[")},
	}
	got, err := ReadFS(fsys, ".")
	require.NoError(t, err)
	require.Equal(t, []string{`a/c.json:1: document 1 {"c":1}`, `b.YML:1: document 1 {"b":1}`}, summary(got))

	got, err = ReadFS(fsys, "notes/plain")
	require.NoError(t, err)
	require.Len(t, got, 1, "a file that is named is read whatever its extension")
	_, err = ReadFS(fsys, "notes")
	require.ErrorContains(t, err, "notes holds no .yaml")
	_, err = ReadFS(fsys, "missing")
	require.ErrorIs(t, err, fs.ErrNotExist)

	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, fsys))
	for _, name := range []string{dir, filepath.Join(dir, "a", "c.json")} {
		got, err = ReadPath(name)
		require.NoError(t, err)
		require.Equal(t, filepath.Join(dir, "a", "c.json"), got[0].Source)
	}
}

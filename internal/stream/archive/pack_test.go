//go:build unix

package archive

import (
	"bytes"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

func TestUnpackUndoesPack(t *testing.T) {
	source := t.TempDir()
	require.NoError(t, os.CopyFS(source, fstest.MapFS{
		"a/b/file": {Data: []byte("content")},
		"link":     {Data: []byte("a/b"), Mode: os.ModeSymlink},
	}))
	require.NoError(t, syscall.Mkfifo(filepath.Join(source, "pipe"), 0o600))
	for _, name := range []string{"top", "."} {
		var archive bytes.Buffer
		var skipped error
		require.NoError(t, Pack(&archive, source, name, map[string]bool{}, func(err error) { skipped = err }))
		require.ErrorContains(t, skipped, "pipe is not a file")

		destination := t.TempDir()
		require.NoError(t, Unpack(&archive, name, destination, nil))
		content, err := os.ReadFile(filepath.Join(destination, "link", "file"))
		require.NoError(t, err)
		require.Equal(t, "content", string(content))
	}
}

//go:build unix

package archive

import (
	"archive/tar"
	"bytes"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// archiveOf gives each file the content "new".
func archiveOf(t require.TestingT, headers ...tar.Header) *bytes.Buffer {
	var buf bytes.Buffer
	w := tar.NewWriter(&buf)
	for _, h := range headers {
		h.Mode = 0o4755
		if h.Typeflag == tar.TypeReg {
			h.Size = 3
		}
		require.NoError(t, w.WriteHeader(&h))
		_, err := w.Write([]byte("new")[:h.Size])
		require.NoError(t, err)
	}
	require.NoError(t, w.Close())
	return &buf
}

var top = tar.Header{Typeflag: tar.TypeDir, Name: "./top/"}

func TestNoArchiveReachesOutsideItsDestination(t *testing.T) {
	base, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	segments := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "a", "b", "b", "..", ".", "outside"}), 1, 3)
	rapid.Check(t, func(t *rapid.T) {
		// Deep enough that even a failure of this test stays in its own folder.
		sandbox := filepath.Join(base, "sandbox")
		defer os.RemoveAll(sandbox)
		parent := filepath.Join(sandbox, "1", "2", "3", "4")
		destination, outside := filepath.Join(parent, "copy"), filepath.Join(parent, "outside")
		require.NoError(t, os.MkdirAll(parent, 0o755))
		require.NoError(t, os.WriteFile(outside, []byte("old"), 0o644))
		name := func(prefixes ...string) string {
			return rapid.SampledFrom(prefixes).Draw(t, "prefix") + strings.Join(segments.Draw(t, "path"), "/")
		}
		headers := []tar.Header{top}
		for range rapid.IntRange(1, 6).Draw(t, "entries") {
			headers = append(headers, tar.Header{
				Typeflag: rapid.SampledFrom([]byte{tar.TypeSymlink, tar.TypeSymlink, tar.TypeReg, tar.TypeDir, tar.TypeLink}).Draw(t, "type"),
				Name:     name("top/", "top/", "top/", "top/", parent+"/"),
				Linkname: name("", "", "top/", parent+"/"),
			})
		}

		_ = Unpack(archiveOf(t, headers...), "top", destination, func(error) {})

		require.NoError(t, filepath.WalkDir(sandbox, func(path string, _ fs.DirEntry, err error) error {
			if !strings.HasPrefix(path, destination) {
				require.True(t, path == outside || strings.HasPrefix(parent, path), "%s appeared", path)
			} else if target, err := filepath.EvalSymlinks(path); err == nil {
				require.True(t, strings.HasPrefix(target, destination), "%s leads to %s", path, target)
			}
			return err
		}))
		content, err := os.ReadFile(outside)
		require.NoError(t, err)
		require.Equal(t, "old", string(content))
	})
}

func TestUnpackReportsWhatItLeavesOut(t *testing.T) {
	dir := t.TempDir()
	var skipped []error
	require.NoError(t, Unpack(archiveOf(t, top,
		tar.Header{Typeflag: tar.TypeReg, Name: "top/deep/file"},
		tar.Header{Typeflag: tar.TypeLink, Name: "top/twin", Linkname: "top/deep/file"},
		tar.Header{Typeflag: tar.TypeSymlink, Name: "top/out", Linkname: "../sibling"},
		tar.Header{Typeflag: tar.TypeFifo, Name: "top/pipe"},
	), "top", dir, func(err error) { skipped = append(skipped, err) }))

	require.Len(t, skipped, 2)
	twin, err := os.Stat(filepath.Join(dir, "twin"))
	require.NoError(t, err)
	require.EqualValues(t, 3, twin.Size())
	require.Zero(t, twin.Mode()&fs.ModeSetuid)
}

func TestUnpackRefusesWhatWasNotAskedFor(t *testing.T) {
	file := func(name string) tar.Header { return tar.Header{Typeflag: tar.TypeReg, Name: name} }
	for want, headers := range map[string][]tar.Header{
		"is empty":           nil,
		`"other", not "top"`: {file("other")},
		`also holds "other"`: {file("top"), file("other")},
		"lies outside":       {top, file("top/../other")},
	} {
		dir := t.TempDir()
		require.ErrorContains(t, Unpack(archiveOf(t, headers...), "top", filepath.Join(dir, "copy"), nil), want)
		require.NoFileExists(t, filepath.Join(dir, "other"))
	}
}

func TestABrokenTransferKeepsTheOldFile(t *testing.T) {
	dir := t.TempDir()
	destination := filepath.Join(dir, "copy")
	require.NoError(t, os.WriteFile(destination, []byte("old"), 0o644))
	cut := io.LimitReader(archiveOf(t, tar.Header{Typeflag: tar.TypeReg, Name: "top"}), 513)

	require.ErrorIs(t, Unpack(cut, "top", destination, nil), io.ErrUnexpectedEOF)

	content, err := os.ReadFile(destination)
	require.NoError(t, err)
	require.Equal(t, "old", string(content))
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Len(t, entries, 1)
}

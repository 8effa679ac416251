package dynamic_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/clientset/dynamic"
)

// manifests reads text, with NS standing for the namespace.
func manifests(t *testing.T, namespace, text string) []dynamic.Manifest {
	t.Helper()
	read, err := dynamic.Read(strings.NewReader(strings.ReplaceAll(text, "NS", namespace)), "app.yaml")
	require.NoError(t, err)
	return read
}

func lines[T interface{ String() string }](items []T) (all []string) {
	for _, item := range items {
		all = append(all, item.String())
	}
	return all
}

func TestFilesFoldersAndStreamsGiveTheSameObjects(t *testing.T) {
	files := fstest.MapFS{
		"a.yaml":     {Data: []byte("\uFEFF# none\r\n---\r\n---\r\n{apiVersion: apps/v1, kind: Deployment, metadata: {name: a, namespace: shop}}\r\n")},
		"sub/b.json": {Data: []byte(`{"apiVersion": "v1", "kind": "List", "items": [{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "b"}}]}`)},
		"README.md":  {Data: []byte("not a manifest")},
	}
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, files))
	want := []string{"deployment.apps/a in shop", "pod/b"}

	for _, paths := range [][]string{{folder}, {filepath.Join(folder, "a.yaml"), filepath.Join(folder, "sub")}} {
		read, err := dynamic.ReadPath(paths...)
		require.NoError(t, err)
		require.Equal(t, want, lines(read))
	}
	read, err := dynamic.ReadFS(files, ".")
	require.NoError(t, err)
	require.Equal(t, want, lines(read))
	require.Equal(t, "sub/b.json:1: document 1, item 1", read[1].Source)
}

func TestInputWithoutObjectsIsAnError(t *testing.T) {
	_, err := dynamic.Read(strings.NewReader("# nothing\n---\n"), "app.yaml")
	require.ErrorIs(t, err, dynamic.ErrNoObjects)
}

func TestABadDocumentIsNamedByFileAndLine(t *testing.T) {
	const good = "{apiVersion: v1, kind: Pod, metadata: {name: a}}\n---\n"
	for bad, want := range map[string]string{
		"apiVersion: v1":                   "app.yaml:3: document 2: the object has no kind",
		"kind: Pod":                        "app.yaml:3: document 2: the object has no apiVersion",
		"{kind: Pod, apiVersion: a/b/c}":   `app.yaml:3: document 2: the apiVersion "a/b/c"`,
		"metadata: {labels: {version: 1}}": "/metadata/labels/version",
		"metadata: {namespace: no}":        "need quotes",
	} {
		read, err := dynamic.Read(strings.NewReader(good+bad), "app.yaml")
		require.ErrorContains(t, err, want)
		require.Nil(t, read)
	}
}

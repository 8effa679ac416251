package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
)

func TestEmbeddedSchemasAreCurrent(t *testing.T) {
	lines := func(path string) []string {
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		return strings.Fields(string(data))
	}
	fresh := filepath.Join(t.TempDir(), "schemas.json")
	require.NoError(t, run(t.Context(), fresh))
	diff := cmp.Diff(lines("../../clientset/fake/internal/openapi/schemas.json"), lines(fresh))
	require.Empty(t, diff, "run go generate ./clientset/fake/...")
}

package testcluster

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestClaimFolderRemovesOnlyThoseOfDeadOwners(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	t.Setenv("TMP", temp)
	claim := func() (dir string, die func() error) {
		dir, lock, err := claimFolder()
		require.NoError(t, err)
		t.Cleanup(func() { lock.Close() })
		require.NoError(t, writeFiles(dir, map[string][]byte{tokensFile: nil}))
		return dir, lock.Close
	}
	alive, _ := claim()
	dead, die := claim()
	require.NoError(t, die())

	claim()

	require.DirExists(t, alive)
	require.NoDirExists(t, dead)
}

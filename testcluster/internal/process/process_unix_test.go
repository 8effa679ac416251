//go:build unix

package process

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestKillReachesGrandchildren(t *testing.T) {
	r, w, err := os.Pipe()
	require.NoError(t, err)
	defer r.Close()
	cmd := exec.Command("/bin/sh", "-c", "sleep 3600 & echo; wait")
	cmd.Stdout = w
	scratch := t.TempDir()
	p, err := Start(cmd, scratch)
	require.NoError(t, err)
	w.Close()
	_, err = r.Read(make([]byte, 1))
	require.NoError(t, err)

	p.Kill()

	require.Error(t, p.Wait())
	_, err = io.ReadAll(r) // ends only when sleep has let go of the pipe
	require.NoError(t, err)
	require.DirExists(t, scratch, "it is removed only when the parent dies")
}

func TestLockIsExclusiveUntilClosed(t *testing.T) {
	path := filepath.Join(t.TempDir(), "lock")
	lock, err := TryLock(path)
	require.NoError(t, err)
	_, err = TryLock(path)
	require.ErrorIs(t, err, ErrLocked)
	require.NoError(t, lock.Close())
	lock, err = TryLock(path)
	require.NoError(t, err)
	require.NoError(t, lock.Close())
}

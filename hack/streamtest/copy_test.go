package streamtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/hack/streamtest/node"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestCopyRoundTripsAFolder(t *testing.T) {
	clustertest.EachVersion(t, func(t *testing.T, cfg *rest.Config) {
		r := newRig(t, cfg)
		pod := r.run(t, node.Container{})
		source, remote, back := t.TempDir(), filepath.Join(t.TempDir(), "--help; $x"), filepath.Join(t.TempDir(), "back")
		require.NoError(t, os.CopyFS(source, fstest.MapFS{
			"run.sh":                          {Data: []byte("echo"), Mode: 0o755},
			"empty":                           {Mode: os.ModeDir},
			"a/é " + strings.Repeat("n", 120): {Data: []byte(strings.Repeat("data", 1<<18))},
			"a/link":                          {Data: []byte("../run.sh"), Mode: os.ModeSymlink},
		}))

		require.NoError(t, r.pods.CopyTo(patient(t), pod, source, remote, rest.CopyOptions{}))
		require.NoError(t, r.pods.CopyFrom(patient(t), pod, remote, back, rest.CopyOptions{}))

		differences, err := exec.Command("diff", "-r", source, back).CombinedOutput()
		require.NoError(t, err, "%s", differences)
		script, err := os.Stat(filepath.Join(back, "run.sh"))
		require.NoError(t, err)
		require.NotZero(t, script.Mode()&0o100)
		target, err := os.Readlink(filepath.Join(back, "a/link"))
		require.NoError(t, err)
		require.Equal(t, "../run.sh", target)
	})
}

func TestCopyOfOneFile(t *testing.T) {
	r := newRig(t, clustertest.Config(t))
	pod, dir := r.run(t, node.Container{}), t.TempDir()
	at := func(name string) string { return filepath.Join(dir, name) }
	to := func(local, remote string) error {
		return r.pods.CopyTo(patient(t), pod, local, remote, rest.CopyOptions{})
	}
	from := func(remote, local string) error {
		return r.pods.CopyFrom(patient(t), pod, remote, local, rest.CopyOptions{})
	}
	require.NoError(t, os.WriteFile(at("local"), []byte("content"), 0o600))
	require.NoError(t, os.Symlink("remote", at("link")))

	require.NoError(t, to(at("local"), at("remote")))
	require.NoError(t, from(at("link"), at("back")))

	require.ErrorContains(t, from(at("absent"), at("back")), "No such file")
	require.ErrorContains(t, from(at("remote"), dir), "the name of the copy itself")
	require.ErrorContains(t, to(at("local"), dir+"/"), "the name of the copy itself")
	require.ErrorContains(t, to(at("local"), at("absent/remote")), "absent")
	require.ErrorIs(t, to(at("absent"), at("remote")), os.ErrNotExist)

	content, err := os.ReadFile(at("back"))
	require.NoError(t, err)
	require.Equal(t, "content", string(content))
}

package streamtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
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
	require.ErrorContains(t, to(at("local"), at("absent")+"/"), "absent")
	require.ErrorContains(t, to(at("local"), at("absent/remote")), "absent")
	require.ErrorIs(t, to(at("absent"), at("remote")), os.ErrNotExist)

	content, err := os.ReadFile(at("back"))
	require.NoError(t, err)
	require.Equal(t, "content", string(content))
}

func modeOf(t *testing.T, path ...string) os.FileMode {
	info, err := os.Lstat(filepath.Join(path...))
	require.NoError(t, err)
	return info.Mode() &^ os.ModeDir
}

func TestCopyToLeavesExistingFoldersAsTheyAre(t *testing.T) {
	// The second container's tar cannot say what exists.
	basicTar := node.Container{Run: func(ctx context.Context, p node.Process) error {
		if slices.Contains(p.Command, "--no-recursion") {
			return node.Exit(1)
		}
		tar := exec.CommandContext(ctx, p.Command[0], p.Command[1:]...)
		tar.Stdin = p.Stdin
		return tar.Run()
	}}
	r := newRig(t, clustertest.Config(t))
	for i, container := range []node.Container{{}, basicTar} {
		source, remote, elsewhere := t.TempDir(), t.TempDir(), t.TempDir()
		folders := []string{".", "new", "linked", "z-shared"}
		for n := range 60 {
			folders = append(folders, fmt.Sprint("many-", n))
		}
		for _, folder := range folders {
			require.NoError(t, os.MkdirAll(filepath.Join(source, folder), 0o700))
			require.NoError(t, os.WriteFile(filepath.Join(source, folder, "file"), nil, 0o600))
		}
		require.NoError(t, errors.Join(
			os.Chmod(source, 0o700), os.Mkdir(filepath.Join(source, "empty"), 0o700),
			os.Chmod(remote, 0o777|os.ModeSticky), os.Mkdir(filepath.Join(remote, "z-shared"), 0o750),
			os.Symlink(elsewhere, filepath.Join(remote, "linked")),
		))

		require.NoError(t, r.pods.CopyTo(patient(t), r.run(t, container), source, remote, rest.CopyOptions{}))
		require.Equal(t, 0o777|os.ModeSticky, modeOf(t, remote))
		require.Equal(t, os.FileMode(0o750), modeOf(t, remote, "z-shared"))
		require.Equal(t, os.FileMode(0o700), modeOf(t, remote, "empty"))
		require.FileExists(t, filepath.Join(elsewhere, "file"))
		if i == 0 {
			require.Equal(t, os.FileMode(0o700), modeOf(t, remote, "new"), "a private folder stays private")
		}
	}
}

func TestCopyFromTakesAGrowingFileButNotAMissingOne(t *testing.T) {
	r, log := newRig(t, clustertest.Config(t)), filepath.Join(t.TempDir(), "log")
	const size = 4 << 20 // more than a pipe holds, so tar is still reading at its first output
	require.NoError(t, os.WriteFile(log, make([]byte, size), 0o600))
	growing := r.run(t, node.Container{Run: func(ctx context.Context, p node.Process) error {
		tar := exec.CommandContext(ctx, p.Command[0], p.Command[1:]...)
		tar.Stdout, tar.Stderr = io.MultiWriter(p.Stdout, onWrite(func() { _ = os.Truncate(log, 2*size) })), p.Stderr
		_ = tar.Run()
		return node.Exit(tar.ProcessState.ExitCode())
	}})
	local := filepath.Join(t.TempDir(), "log")
	require.NoError(t, r.pods.CopyFrom(patient(t), growing, log, local, rest.CopyOptions{}))
	info, err := os.Stat(local)
	require.NoError(t, err)
	require.EqualValues(t, size, info.Size())

	incomplete := r.run(t, node.Container{Run: func(ctx context.Context, p node.Process) error {
		tar := exec.CommandContext(ctx, p.Command[0], p.Command[1:]...)
		tar.Stdout = p.Stdout
		_ = tar.Run()
		fmt.Fprintln(p.Stderr, "tar: can't open 'key': Permission denied")
		return node.Exit(1)
	}})
	require.ErrorContains(t, r.pods.CopyFrom(patient(t), incomplete, filepath.Dir(log), t.TempDir(), rest.CopyOptions{}), "Permission denied")
}

func TestCopyGivesWhatKubectlGives(t *testing.T) {
	r, source := newRig(t, clustertest.Config(t)), t.TempDir()
	pod := r.run(t, node.Container{Sidecar: true})
	require.NoError(t, os.WriteFile(filepath.Join(source, "file"), []byte("content"), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(source, "caf\xe9"), []byte("Latin-1"), 0o644))
	for _, c := range []struct {
		toPod    bool
		from, to string
	}{
		{true, "file", ""}, {true, "file", "/"}, {true, "file", "/renamed"}, {true, "", "/folder"},
		{false, "file", "/new/parent/file"}, {false, "", ""}, {false, "", "/new/folder"},
	} {
		from, theirs, ours := filepath.Join(source, c.from), t.TempDir(), t.TempDir()
		args, run := []string{pod + ":" + from, theirs + c.to}, r.pods.CopyFrom
		if c.toPod {
			args, run = []string{from, pod + ":" + theirs + c.to}, r.pods.CopyTo
		}
		kubectl(t, "cp", args[0], args[1])
		require.NoError(t, run(patient(t), pod, from, ours+c.to, rest.CopyOptions{}), c)
		output, err := exec.Command("diff", "-r", theirs, ours).CombinedOutput()
		require.NoError(t, err, "%v: %s", c, output)
	}
}

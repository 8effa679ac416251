package fake_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/clientset/fake"
)

func TestKubectl(t *testing.T) {
	kubectl := os.Getenv("SKIFF_TEST_KUBECTL")
	if kubectl == "" {
		t.Skip("SKIFF_TEST_KUBECTL does not name a kubectl")
	}
	s := fake.NewServer(t)
	url, err := s.Listen()
	require.NoError(t, err)
	home := t.TempDir()
	kubeconfig := filepath.Join(home, "config")
	require.NoError(t, os.WriteFile(kubeconfig, nil, 0o600))
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	command := func(args, stdin string) *exec.Cmd {
		flags := []string{"--kubeconfig", kubeconfig, "--cache-dir", home, "--server", url, "--namespace", "web"}
		cmd := exec.CommandContext(ctx, kubectl, append(flags, strings.Fields(args)...)...)
		cmd.Stdin = strings.NewReader(stdin)
		return cmd
	}
	run := func(args, stdin string) string {
		out, err := command(args, stdin).CombinedOutput()
		require.NoError(t, err, "kubectl %s: %s", args, out)
		return strings.TrimSpace(string(out))
	}
	deployment := func(field, image string) string {
		return fmt.Sprintf(`apiVersion: apps/v1
kind: Deployment
metadata: {name: site}
spec: {template: {spec: {containers: [{name: app, %s: %q}]}}}`, field, image)
	}

	require.Equal(t, "deployment.apps/site created", run("apply -f -", deployment("image", "app:1")))
	require.Equal(t, "deployment.apps/site unchanged", run("apply -f -", deployment("image", "app:1")))
	require.Regexp(t, `^NAME +AGE\nsite +\w+$`, run("get deploy", ""))

	watcher := command("get deployments --watch --output-watch-events --no-headers", "")
	stdout, err := watcher.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, watcher.Start())
	defer func() { cancel(); _ = watcher.Wait() }()
	lines := bufio.NewScanner(stdout)
	sees := func(event string) {
		require.True(t, lines.Scan())
		require.Regexp(t, "^"+event+" +site", lines.Text())
	}
	sees("ADDED")

	run("patch deploy site -p "+`{"spec":{"template":{"spec":{"containers":[{"name":"sidecar","image":"sidecar:1"}]}}}}`, "")
	sees("MODIFIED")
	require.Equal(t, "deployment.apps/site configured", run("apply -f -", deployment("image", "app:2")))
	sees("MODIFIED")
	require.Equal(t, "sidecar:1 app:2", run("get deploy site -o jsonpath={.spec.template.spec.containers[*].image}", ""))
	out, err := command("apply -f -", deployment("imag", "app:2")).CombinedOutput()
	require.Error(t, err)
	require.Contains(t, string(out), `unknown field "spec.template.spec.containers[1].imag"`)
	require.Equal(t, "deployment.apps/site serverside-applied", run("apply --server-side -f -", deployment("image", "app:3")))
	sees("MODIFIED")
	require.Contains(t, run("delete deploy site", ""), "deleted")
	for !strings.HasPrefix(lines.Text(), "DELETED") {
		require.True(t, lines.Scan())
	}

	run("apply -f internal/conformance/testdata/widgets.yaml", "")
	run("wait --for=condition=Established crd/widgets.example.com", "")
	run("apply -f -", "apiVersion: example.com/v1\nkind: Widget\nmetadata: {name: a}\nspec: {replicas: 1}")
	require.Equal(t, "widget.example.com/a", run("get wd -o name", ""))

	require.NoError(t, s.Add(pod("a")))
	s.SetLogs("web", "a", "app", "started")
	s.HandleExec(func(_ context.Context, e fake.Exec) int {
		_, _ = io.Copy(e.Stdout, e.Stdin)
		return 0
	})
	require.Equal(t, "started", run("logs a", ""))
	require.Equal(t, "hello", run("exec -i a -- cat", "hello"))
	require.Equal(t, "pod/a", run("get all -o name", ""))
}

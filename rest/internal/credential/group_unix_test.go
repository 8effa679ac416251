//go:build unix

package credential

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestStoppingAPluginStopsWhatItStarted(t *testing.T) {
	if hasControllingTerminal() {
		t.Skip("on a terminal, a plugin stays in the program's process group")
	}
	// The pipe has a writer for as long as the plugin's child lives.
	pipe := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	plugin := Plugin{Command: "sh", Args: []string{"-c", `sleep 40 >"$0" & wait`, pipe}, APIVersion: pluginV1}
	ctx, stop := context.WithCancel(t.Context())
	ran := make(chan error, 1)
	go func() {
		_, err := plugin.run(ctx)
		ran <- err
	}()
	child, err := os.Open(pipe)
	require.NoError(t, err)
	defer child.Close()

	start := time.Now()
	stop()
	require.ErrorIs(t, <-ran, context.Canceled)
	_, err = io.ReadAll(child)
	require.NoError(t, err)
	require.Less(t, time.Since(start), 30*time.Second, "the child slept on")
}

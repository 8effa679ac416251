package repotest

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// One call of Unmarshal through an interface is enough to link that method for
// every kind, which makes a program a fifth larger.
func TestProgramsLinkNoGeneratedDecoder(t *testing.T) {
	program := filepath.Join(t.TempDir(), "pods")
	build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", program, "./examples/pods")
	build.Dir = root
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
	binary, err := os.ReadFile(program)
	require.NoError(t, err)

	linked := func(method string) bool { return strings.Contains(string(binary), "core/v1.(*PodSpec)."+method+"\x00") }
	require.True(t, linked("String"), "the test cannot see which methods are linked")
	require.False(t, linked("Unmarshal"))
}

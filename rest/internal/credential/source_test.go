package credential

import (
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Certificates and plugins are tested through package rest, against servers.

func TestASetChangesOnlyWithItsContent(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	require.NoError(t, os.WriteFile(file, []byte("first"), 0o600))
	source, err := NewSource(t.Context(), Settings{TokenFile: file, Logger: slog.New(slog.DiscardHandler)})
	require.NoError(t, err)
	first := source.Latest()
	reloaded := func(token string) *Set {
		require.NoError(t, os.WriteFile(file, []byte(token), 0o600))
		source.Reload()
		set, err := source.Current(t.Context())
		require.NoError(t, err)
		return set
	}

	for _, token := range []string{"first\n", "", "two\nlines"} {
		require.Same(t, first, reloaded(token))
	}
	second := reloaded("second")
	require.Equal(t, []string{"Bearer second"}, second.Authorization)
	require.Equal(t, []string{"Bearer first"}, first.Authorization)
	require.Same(t, first.TLS, second.TLS, "a new token must not cost the open connections")
}

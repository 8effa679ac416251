package credential

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// failingProvider grants a minute once, and then fails.
type failingProvider struct {
	Plugin
	runs int
}

func (p *failingProvider) run(context.Context) (grant, error) {
	p.runs++
	if p.runs > 1 {
		return grant{}, errors.New("the issuer is down")
	}
	return grant{Token: "t", Expires: metav1.NewTime(time.Now().Add(time.Minute))}, nil
}

func TestACredentialServesToItsEndIfAnEarlyRenewalFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source, err := NewSource(t.Context(), Settings{Logger: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		provider := &failingProvider{}
		source.provider = provider
		for _, pause := range []time.Duration{0, 55 * time.Second, 4 * time.Second} {
			time.Sleep(pause)
			set, err := source.Current(t.Context())
			require.NoError(t, err)
			require.Equal(t, []string{"Bearer t"}, set.Authorization)
		}
		require.Equal(t, 2, provider.runs)

		time.Sleep(time.Second)
		_, err = source.Current(t.Context())
		require.ErrorContains(t, err, "the issuer is down")
	})
}

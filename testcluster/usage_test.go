package testcluster_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/rest"
	"github.com/kubeskiff/skiff/testcluster"
)

func TestAgainstARealServer(t *testing.T) {
	cfg := testcluster.Start(t) // stopped when the test ends
	client, err := rest.NewClient(cfg)
	require.NoError(t, err)
	defer client.Close()

	health, err := client.Read(t.Context(), rest.Request{Path: "/readyz"})
	require.NoError(t, err)
	require.Equal(t, "ok", string(health))
}

package main

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestTheTableIsWhatTheServerLists(t *testing.T) {
	want, err := table(t.Context())
	require.NoError(t, err)
	got, err := os.ReadFile("../served.tsv")
	require.NoError(t, err)
	require.Equal(t, want, strings.ReplaceAll(string(got), "\r\n", "\n"))
}

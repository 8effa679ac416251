package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/internal/testing/clustertest"
)

const wantTour = `Create three config maps
  ADDED    apple, colour green
  ADDED    lime, colour green
  ADDED    pear, colour green
Update one
  MODIFIED apple, colour red
Ask the lister, which has every write so far, for the red ones
  apple, of 3 cached
Page through the server, two at a time
  apple
  lime
  pear
Delete them
  DELETED  apple, colour red
  DELETED  lime, colour green
  DELETED  pear, colour green
`

func TestTheTourIsTheSameOnEachServer(t *testing.T) {
	for server, c := range map[string]struct {
		useReal    bool
		kubeconfig string
	}{"in-memory": {}, "real kube-apiserver": {useReal: true}, "your server": {kubeconfig: clustertest.Cluster(t).Kubeconfig()}} {
		var out strings.Builder
		require.NoError(t, run(t.Context(), &out, c.useReal, c.kubeconfig))
		first, rest, _ := strings.Cut(out.String(), "\n")
		require.Contains(t, first, server)
		require.Equal(t, wantTour, regexp.MustCompile(`-\w{5}`).ReplaceAllString(rest, ""))
	}
}

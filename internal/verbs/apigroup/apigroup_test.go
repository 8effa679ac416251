package apigroup

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryGroupThatAServerListsIsBuiltIn(t *testing.T) {
	served, err := os.ReadFile("../../../hack/apis/served.tsv")
	require.NoError(t, err)
	for line := range strings.Lines(string(served)) {
		if group, _, isRow := strings.Cut(line, "\t"); isRow {
			require.True(t, BuiltIn(group), group)
		}
	}
}

func TestAnApprovedCRDIsOfficialButNotBuiltIn(t *testing.T) {
	require.False(t, BuiltIn("gateway.networking.k8s.io"))
	require.True(t, Official("gateway.networking.k8s.io"))
	require.False(t, Official("cluster.x-k8s.io"))
	require.False(t, BuiltIn("rbac.authorization"))
}

package naming

import (
	"go/token"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestGroupFoldersAreAsShortAsTheyCanBe(t *testing.T) {
	want := map[string]string{
		"": "core", "cert-manager.io": "certmanager", "3scale.net": "x3scale", "type.example.com": "typeapi", "aux.io": "auxapi",
		"networking.istio.io": "networkingistio", "networking.k8s.io": "networkingk8s",
	}
	var groups []string
	for group := range want {
		groups = append(groups, group, group)
	}
	require.Equal(t, want, GroupFolders(groups, nil))
}

func TestAnyGroupsGetDistinctPackageNames(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		seen := map[string]bool{}
		for _, folder := range GroupFolders(rapid.SliceOf(rapid.StringMatching(`(go|[a2])([-.]?[a2]){0,3}`)).Draw(t, "groups"), nil) {
			require.True(t, token.IsIdentifier(folder) && !seen[folder], folder)
			seen[folder] = true
		}
	})
}

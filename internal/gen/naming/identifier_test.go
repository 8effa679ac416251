package naming

import (
	"go/token"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestExportedFollowsGoStyle(t *testing.T) {
	require.True(t, slices.IsSorted(initialisms))
	for name, want := range map[string]string{
		"apiUrl": "APIURL", "podCIDRs": "PodCIDRs", "user-ids": "UserIDs", "https": "HTTPS", "http01": "HTTP01", "x509": "X509",
		"HTTPRoute": "HTTPRoute", "ROUND_ROBIN": "RoundRobin", "$ref": "Ref", "2fa": "X2fa", "": "X", "名前": "X名前", "s": "S", "é": "É",
	} {
		require.Equal(t, want, Exported(name))
	}
}

func TestPluralKeepsTheKindsCapitals(t *testing.T) {
	for want, names := range map[string][2]string{
		"NetworkPolicies": {"NetworkPolicy", "networkpolicies"}, "PodChaos": {"PodChaos", "podchaos"},
		"CSIDrivers": {"CSIDriver", "csidrivers"}, "People": {"Person", "people"}, "Crew": {"Sailor", "crew"},
	} {
		require.Equal(t, want, Plural(names[0], names[1]))
	}
}

func TestSingular(t *testing.T) {
	for plural, want := range map[string]string{
		"Policies": "Policy", "Addresses": "Address", "Patches": "Patch", "Status": "Status", "HostAliases": "HostAlias", "IPs": "IP", "TLS": "TLS",
	} {
		require.Equal(t, want, Singular(plural))
	}
}

func TestAnyNamesBecomeDistinctIdentifiers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		scope, seen := NewScope(), map[string]bool{}
		for _, name := range rapid.SliceOf(rapid.OneOf(rapid.String(), rapid.StringMatching(`[aA2_-]{0,3}`))).Draw(t, "names") {
			got := scope.Claim(Exported(name))
			require.True(t, token.IsIdentifier(got) && token.IsExported(got) && !seen[got], "%q gave %q", name, got)
			seen[got] = true
		}
	})
}

package api

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestATableRoundTrips(t *testing.T) {
	want := []Resource{
		{Version: "v1", Kind: "Pod", Plural: "pods", Namespaced: true, ShortNames: []string{"po"}, Verbs: AllVerbs(),
			Subresources: map[string][]string{"log": {"get"}, "status": SubresourceVerbs()}},
		{Group: "a.io", Version: "v2", Kind: "Review", Plural: "reviews", Verbs: []string{"create"}, Subresources: map[string][]string{}},
	}
	got, err := ParseTable("# A comment.\r\n" + FormatTable([]Resource{want[1], want[0]}))
	require.NoError(t, err)
	require.Equal(t, want, got)

	_, err = ParseTable("\na b")
	require.ErrorContains(t, err, "line 2: found 1 tab-separated cells")
}

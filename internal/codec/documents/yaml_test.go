package documents

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

func requireSameAsKubectl(t require.TestingT, text string) {
	want, err := yaml.YAMLToJSON([]byte(text))
	require.NoError(t, err)
	got, err := Read(strings.NewReader(text), "f")
	require.NoError(t, err, text)
	require.JSONEq(t, string(want), string(got[0].JSON), text)
}

func TestYAMLMeansWhatItDoesToKubectl(t *testing.T) {
	for scalar := range strings.FieldsSeq(`yes No on OFF y 'yes' "no" true ~ null 0644 0o17 0x1F 1_000 1e3 1.0 .5 -0 +1 1:20 089 =
		2024-01-02 2024-01-02T03:04:05Z 9007199254740993 1.10 [] {} [a,] "," <<`) {
		requireSameAsKubectl(t, "a: "+scalar)
	}
	requireSameAsKubectl(t, "a: !!str yes\nb: !!binary aGk=\nc:\n1: x\non: z")
	requireSameAsKubectl(t, "a: &a {p: 1, q: 2}\nb: &b {q: 3, r: 4}\nc: {<<: [*a, *b], p: 5}\nd: *a")
}

func TestYAMLRoundTripsRandomValues(t *testing.T) {
	text := rapid.StringMatching(`[-a-zA-Z0-9 :#,.'"\n{}é]{0,6}`)
	rapid.Check(t, func(t *rapid.T) {
		value := map[string]any{
			"map":  rapid.MapOf(text, rapid.SliceOf(text)).Draw(t, "map"),
			"ints": rapid.SliceOf(rapid.Int64()).Draw(t, "ints"),
		}
		data, err := yaml.Marshal(value)
		require.NoError(t, err)
		requireSameAsKubectl(t, string(data))
	})
}

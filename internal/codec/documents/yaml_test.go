package documents

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	kubeyaml "k8s.io/apimachinery/pkg/util/yaml"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"
)

// asKubectl reads a stream with the decoder that kubectl uses.
func asKubectl(text string) (objects []any, _ error) {
	for decoder := kubeyaml.NewYAMLOrJSONDecoder(strings.NewReader(text), 4096); ; {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); errors.Is(err, io.EOF) {
			return objects, nil
		} else if err != nil {
			return nil, err
		}
		if len(raw) > 0 && string(raw) != "null" {
			objects = append(objects, exact(raw))
		}
	}
}

// exact decodes JSON and keeps each number's digits.
func exact(data []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		return err
	}
	return value
}

func requireSameAsKubectl(t require.TestingT, text string) {
	want, err := asKubectl(text)
	require.NoError(t, err, text)
	documents, err := Read(strings.NewReader(text), "f")
	require.NoError(t, err, text)
	var got []any
	for _, d := range documents {
		got = append(got, exact(d.JSON))
	}
	require.Equal(t, want, got, "%q", text)
}

func TestYAMLMeansWhatItDoesToKubectl(t *testing.T) {
	for scalar := range strings.FieldsSeq(`yes No on OFF y 'yes' "no" true ~ null 0644 0o17 0x1F 1_000 1e3 1.0 .5 -0 +1 1:20 089 =
		2024-01-02 2024-01-02T03:04:05Z 9007199254740993 1.10 [] {} [a,] "," <<`) {
		requireSameAsKubectl(t, "a: "+scalar)
	}
	requireSameAsKubectl(t, "a: !!str yes\nb: !!binary aGk=\nc:\n1: x\non: z")
	requireSameAsKubectl(t, "a: &a {p: 1, q: 2}\nb: &b {q: 3, r: 4}\nc: {<<: [*a, *b], p: 5}\nd: *a")
	requireSameAsKubectl(t, "a: &a {p: 1}\nb: {p: 2, <<: *a}")
	requireSameAsKubectl(t, "a: |\n  the file ends here")
	requireSameAsKubectl(t, "a: 1\n---#b: 2\nc: 3")
	requireSameAsKubectl(t, "1.10: a\n1e6: b\n3.14159265358: c\n0x10: d")
}

func TestTagsMeanWhatTheyDoToKubectl(t *testing.T) {
	for _, value := range []string{
		"! 123", "! yes", "! null", "! 1.10", "!", "!\t0x10", "!\n  123", "&x ! 123\nb: *x", "! &x 123\nb: *x", "\n! 0x10: b",
		"[1, ! 2, 3]", "! [1]", "! {b: 1}", "{! <<: {b: 1}}", "1\n---\nb: ! 2", "!local 123", "!!int '1'", "!!float 1",
		"wow! 1", `"! 1"`, "1 # ! 2", "|\n  if ! true; then echo no!\n  fi", "! |\n  ! 1",
	} {
		requireSameAsKubectl(t, "a: "+value)
	}
}

func TestGeneratedYAMLMeansWhatItDoesToKubectl(t *testing.T) {
	pick := func(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }
	block := rapid.Custom(func(t *rapid.T) string {
		text := pick(t, "|", ">") + pick(t, "", "+", "-", "2", "2+") + pick(t, "", " # note") + "\n  first"
		for range rapid.IntRange(0, 4).Draw(t, "lines") {
			text += "\n" + pick(t, "", " ", "  ", "    ", "  word", "    deeper ", "  # text", "  ---", "  \ttab", "  a\u0085  b", "  é")
		}
		return text
	})
	merges := rapid.Custom(func(t *rapid.T) string {
		entries := rapid.Permutation([]string{"p: 7", "q: null", "<<: *x", "<<: [*y, *x]", "<<: {r: 9, <<: *y}"}).Draw(t, "entries")
		return "{" + strings.Join(entries[:rapid.IntRange(1, len(entries)).Draw(t, "count")], ", ") + "}"
	})
	number := rapid.StringMatching(`(! )?[-+]?(0[xob]?|\.)?[0-9][0-9_]{0,21}(\.[0-9]{0,3})?([eE][-+]?[0-9]{1,2})?`)
	rapid.Check(t, func(t *rapid.T) {
		var documents []string
		for range rapid.IntRange(1, 3).Draw(t, "documents") {
			text := "one: &x {p: 1, q: 2}\ntwo: &y {q: 3, r: 4}"
			for i, value := range rapid.SliceOfN(rapid.OneOf(block, merges, number), 1, 4).Draw(t, "values") {
				text += fmt.Sprintf("\nk%d: %s", i, value)
			}
			documents = append(documents, text)
		}
		text := strings.Join(documents, pick(t, "\n---\n", "\n--- # next\n", "\n...\n---\n")) + pick(t, "", "\n", "\n\n", "\n---", "\r")
		requireSameAsKubectl(t, strings.ReplaceAll(text, "\n", pick(t, "\n", "\r\n", "\r\r\n")))
	})
}

func TestYAMLRoundTripsRandomValues(t *testing.T) {
	text := rapid.StringMatching(`[-a-zA-Z0-9 !:#,.'"\n{}é]{0,6}`)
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

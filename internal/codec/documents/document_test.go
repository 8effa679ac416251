package documents

import (
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func summary(documents []Document) []string {
	var lines []string
	for _, d := range documents {
		lines = append(lines, d.Position()+" "+string(d.JSON))
	}
	return lines
}

func TestReadFindsEachObjectAndItsPosition(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("a: é\r\n")
	require.NoError(t, err)
	for input, want := range map[string][]string{
		"":                 nil,
		"# only a comment": nil,
		"---\n# none\n---\na: 1\n--- # next\nb: |\n  ---\n...\n": {`f:4: document 2 {"a":1}`, `f:6: document 3 {"b":"---\n"}`},
		"{\"a\":1}\n\n {\"b\":2}":                                {`f:1: document 1 {"a":1}`, `f:3: document 2 {"b":2}`},
		"{\"a\":1}\n---\n{b: 2}":                                 {`f:1: document 1 {"a":1}`, `f:3: document 2 {"b":2}`},
		`[{"a":1},{"b":2}]`:                                      {`f:1: document 1, item 1 {"a":1}`, `f:1: document 1, item 2 {"b":2}`},
		"kind: List\nitems:\n- a: 1":                             {`f:1: document 1, item 1 {"a":1}`},
		"kind: List\nitems:":                                     nil,
		"apiVersion: v1\nkind: PodList\nitems: [{}]":             {`f:1: document 1, item 1 {"apiVersion":"v1","kind":"Pod"}`},
		"kind: AllowList\nmetadata: {name: a}\nitems: []":        {`f:1: document 1 {"kind":"AllowList","metadata":{"name":"a"},"items":[]}`},
		"\ufeff{\"a\":1}":                                        {`f:1: document 1 {"a":1}`},
		utf16:                                                    {`f:1: document 1 {"a":"é"}`},
	} {
		got, err := Read(strings.NewReader(input), "f")
		require.NoError(t, err, input)
		require.Equal(t, want, summary(got), input)
	}
}

func TestReadNamesTheCauseAndPlaceOfBadInput(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for input, want := range map[string]string{
		"a: 1\n---\nb: 1\n\tc: 2":            "f: document 2: yaml: line ",
		"a: 1\nb: 2\na: 3":                   `f: document 1: line 3: key "a" is already set on line 1`,
		"{\"a\":1,\n\"a\":2}":                "f: line 2: invalid JSON",
		"{\"a\":\n[1,":                       "f: line 2: invalid JSON",
		"a: 1\n---\nhello":                   `f:3: document 2: found "hello" where an object should be`,
		"kind: List\nitems: [1]":             "document 1, item 1: found 1 where",
		"[{kind: List, items: []}]":          "cannot hold another List",
		"a: {{ .Values.a }}":                 "template",
		"a:\n\tb: 1":                         "line 2 has a tab",
		"```yaml\na: 1\n```":                 "line 1 has a Markdown fence",
		"a:\u00a01\nb: 2":                    "line 1 has a no-break space",
		"~: 1":                               "must not be null",
		"a: .inf":                            "JSON cannot hold",
		"a: {<<: 1}":                         "can only merge mappings",
		"a: &a [*a]":                         "nests deeper",
		"a: &a {<<: *a}":                     "nests deeper",
		strings.Repeat("[", MaxDepth+1):      "nests deeper",
		strings.Repeat("- ", MaxDepth) + "-": "nests deeper",
		bomb:                                 "aliases expand",
	} {
		got, err := Read(strings.NewReader(input), "f")
		require.ErrorContains(t, err, want, input)
		require.Nil(t, got)
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestReadStopsAtTheSizeLimit(t *testing.T) {
	_, err := Read(io.Reader(endless{}), "f")
	require.ErrorIs(t, err, errTooLarge)
}

package managed

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func anyJSON(depth int) *rapid.Generator[any] {
	texts := rapid.OneOf(rapid.String(), rapid.StringOf(rapid.SampledFrom([]rune(`"\{}[],: a`))))
	choices := []*rapid.Generator[any]{texts.AsAny(), rapid.Float64().AsAny(), rapid.Bool().AsAny(), rapid.Just[any](nil)}
	if depth > 0 {
		inner := anyJSON(depth - 1)
		choices = append(choices, rapid.SliceOfN(inner, 0, 4).AsAny(), rapid.MapOfN(texts, inner, 0, 4).AsAny())
	}
	return rapid.OneOf(choices...)
}

// plain returns what encoding/json would make of a value.
func (v value) plain(t require.TestingT) (plain any) {
	switch v.kind {
	case '{':
		members := map[string]any{}
		for _, part := range v.parts {
			members[string(part.name)] = v.member(part.name).plain(t)
		}
		return members
	case '[':
		items := []any{}
		for _, part := range v.parts {
			items = append(items, part.plain(t))
		}
		return items
	case '"':
		return string(v.text)
	}
	require.NoError(t, json.Unmarshal(v.text, &plain))
	return plain
}

func TestTheParserAgreesWithTheStandardOne(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		object := rapid.MapOfN(rapid.String(), anyJSON(3), 0, 4).Draw(t, "object")
		text, err := json.Marshal(object)
		if rapid.Bool().Draw(t, "indented") {
			text, err = json.MarshalIndent(object, "", "\t")
		}
		require.NoError(t, err)
		var want any
		require.NoError(t, json.Unmarshal(text, &want))
		assert.Equal(t, want, new(parser).parse(text).plain(t))
		assert.False(t, new(parser).parse(text[:rapid.IntRange(0, len(text)-1).Draw(t, "cut")]).exists())
	})
}

func TestTheParserIsSafeOnAnyText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.SliceOf(rapid.SampledFrom([]byte("\"\\{}[],: 1t\x00\xff"))).Draw(t, "text")
		assert.NotPanics(t, func() { new(parser).parse(text) })
	})
}

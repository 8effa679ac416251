package codec

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/kubeskiff/skiff/internal/testing/samples"
)

func TestJSONTakenApartAndJoinedHasTheSameValues(t *testing.T) {
	var draw func(t *rapid.T, depth int) any
	draw = func(t *rapid.T, depth int) any {
		inner := rapid.Custom(func(t *rapid.T) any { return draw(t, depth-1) })
		switch rapid.IntRange(0, min(3, depth+1)).Draw(t, "kind") {
		case 0:
			return rapid.SampledFrom([]any{nil, 1.5, true, `],"}\`}).Draw(t, "scalar")
		case 1:
			return samples.Text().Draw(t, "text")
		case 2:
			return rapid.SliceOfN(inner, 0, 3).Draw(t, "list")
		}
		return rapid.MapOfN(samples.Text(), inner, 0, 3).Draw(t, "object")
	}
	var rejoin func(Raw) Raw
	rejoin = func(v Raw) Raw {
		members, items := Members(v), Items(v)
		for name, member := range members {
			members[name] = rejoin(member)
		}
		for i, item := range items {
			items[i] = rejoin(item)
		}
		switch v.Kind() {
		case '{':
			return JoinMembers(members)
		case '[':
			return JoinItems(items)
		}
		return v
	}
	rapid.Check(t, func(t *rapid.T) {
		value := draw(t, 4)
		for _, data := range [][]byte{must(json.Marshal(value)), append(must(json.MarshalIndent(value, "", "\t")), '\n')} {
			require.JSONEq(t, string(data), string(rejoin(data)))
		}
	})
}

func TestLocateFollowsNamesAndNotValues(t *testing.T) {
	data := Raw(`{"x":"a","list":[{"a":0}],"a":{"b":{"c":[1]},"d":2},"c":3}`)
	for path, want := range map[string]string{"a b": `{"c":[1]}`, "a b c": `[1]`, "a d": `2`, "a c": ``, "x a": ``, "list a": ``, "b": ``} {
		start, end := Locate(data, strings.Fields(path)...)
		require.Equal(t, want, string(data[start:end]), path)
	}
}

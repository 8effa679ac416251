package jsontags

import (
	"encoding/json"
	"maps"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFieldsAreThoseThatEncodingJSONWrites(t *testing.T) {
	type Left struct{ Both, Outer, Tagged, OnlyLeft int }
	type Right struct {
		Both  int
		Other int `json:"Tagged"`
	}
	type Named struct{ Inner int }
	type sample struct {
		Left `json:",inline"`
		*Right
		Named   `json:"named"`
		Outer   int
		Skipped int `json:"-"`
		Plain   int `json:",omitempty"`
		hidden  int
	}
	value := sample{Left{1, 2, 3, 4}, &Right{5, 6}, Named{7}, 8, 9, 10, 11}
	data, err := json.Marshal(value)
	require.NoError(t, err)
	var want map[string]json.RawMessage
	require.NoError(t, json.Unmarshal(data, &want))

	var names []string
	for _, f := range Fields(reflect.TypeOf(value)) {
		got, err := json.Marshal(reflect.ValueOf(value).FieldByIndex(f.Index).Interface())
		require.NoError(t, err)
		require.JSONEq(t, string(want[f.Member]), string(got), f.Member)
		names = append(names, f.Member)
	}
	require.ElementsMatch(t, slices.Collect(maps.Keys(want)), names)
}

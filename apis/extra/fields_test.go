package extra_test

import (
	"encoding/json"
	"fmt"
	"log"
	"testing"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/apis/extra"
)

// Settings is a struct as skiffgen writes it.
type Settings struct {
	Size  *int         `json:"size,omitempty"`
	Inner *struct{}    `json:"inner,omitempty"`
	Extra extra.Fields `json:"-"`
}

func (in Settings) MarshalJSON() ([]byte, error) {
	type fields Settings
	return extra.Marshal(fields(in), in.Extra)
}

func (in *Settings) UnmarshalJSON(data []byte) error { return extra.Unmarshal(data, in) }

func (in *Settings) UnmarshalJSONFrom(dec *extra.Decoder) error {
	type fields Settings
	return extra.Decode(dec, (*fields)(in), &in.Extra, "size", "inner")
}

func ExampleFields() {
	var settings Settings
	if err := json.Unmarshal([]byte(`{"size": null, "Size": "XL"}`), &settings); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", settings.Extra)

	settings.Size = new(3)
	data, err := json.Marshal(settings)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", data)
	// Output:
	// map[Size:"XL" size:null]
	// {"Size":"XL","size":3}
}

// Skiff's decoder finds the fields that an update must carry over in this way.
func TestAStrictDecoderSeesOnlyTheFieldsThatWouldBeLost(t *testing.T) {
	strict := jsonv2.RejectUnknownMembers(true)
	require.NoError(t, jsonv2.Unmarshal([]byte(`{"kept": 1, "inner": {}}`), new(Settings), strict))
	require.ErrorIs(t, jsonv2.Unmarshal([]byte(`{"kept": 1, "inner": {"lost": 1}}`), new(Settings), strict), jsonv2.ErrUnknownName)
}

func TestAMemberOfTheWrongTypeIsAnError(t *testing.T) {
	require.ErrorContains(t, json.Unmarshal([]byte(`{"size": "big", "other": 1}`), new(Settings)), "size")
	require.Error(t, json.Unmarshal([]byte(`[]`), new(Settings)))
}

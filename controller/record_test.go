package controller

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"
)

func TestARecordComesBackAsItWasPacked(t *testing.T) {
	names := rapid.OneOf(rapid.SampledFrom([]string{"", "shop", "shop-db", "sh", "é", "è"}), rapid.StringN(0, 300, -1))
	keys := rapid.Custom(func(t *rapid.T) types.NamespacedName {
		return types.NamespacedName{Namespace: names.Draw(t, "namespace"), Name: names.Draw(t, "name")}
	})
	steps := rapid.SliceOf(rapid.Custom(func(t *rapid.T) step { return newStep(action{verb: names.Draw(t, "verb")}, keys.Draw(t, "key")) }))
	var table actionTable
	rapid.Check(t, func(t *rapid.T) {
		object, r := keys.Draw(t, "object"), &record{
			id: passID(rapid.Uint64().Draw(t, "id")), started: time.Unix(0, rapid.Int64().Draw(t, "started")),
			took: time.Duration(rapid.Int64().Draw(t, "took")), outcome: rapid.SampledFrom(outcomes).Draw(t, "outcome"),
			causes: steps.Draw(t, "causes"), steps: steps.Draw(t, "steps"),
		}
		require.Equal(t, r, table.unpack(object, table.pack(object, r)))
	})
}

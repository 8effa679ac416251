package prune

import (
	"encoding/json"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestTheTablesOfAtomicValuesAgreeWithAServersSchema(t *testing.T) {
	data, err := clustertest.Client(t).Read(t.Context(), rest.Request{Path: "/openapi/v2"})
	require.NoError(t, err)
	var schema struct {
		Definitions map[string]struct {
			MapType    string `json:"x-kubernetes-map-type"`
			Properties map[string]struct {
				ListType string `json:"x-kubernetes-list-type"`
				MergeKey string `json:"x-kubernetes-patch-merge-key"`
				Items    struct {
					Ref string `json:"$ref"`
				}
			}
		}
	}
	require.NoError(t, json.Unmarshal(data, &schema))
	require.Greater(t, len(schema.Definitions), 500)
	for fullName, definition := range schema.Definitions {
		name := strings.TrimPrefix(path.Ext(fullName), ".")
		if inSomeGroups := setOf("CrossVersionObjectReference Subject Variable"); !inSomeGroups[name] {
			assert.Equal(t, definition.MapType == "atomic", atomicStructs[name], fullName)
		}
		for member, p := range definition.Properties {
			if p.Items.Ref == "" || strings.HasSuffix(name, "List") {
				continue
			}
			merged := p.ListType == "map" || p.ListType == "set" || p.ListType == "" && p.MergeKey != ""
			excepted := atomicLists[name+"."+member]
			assert.Equal(t, merged, mergedLists[member] && !excepted, "%s.%s", fullName, member)
			assert.False(t, !merged && p.MergeKey != "" && !excepted, "%s.%s is atomic despite its patchMergeKey", fullName, member)
		}
	}
}

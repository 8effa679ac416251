package v1_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	apiextensionsv1 "github.com/kubeskiff/skiff/apis/apiextensions/v1"
	apiextensionsclient "github.com/kubeskiff/skiff/clientset/typed/apiextensions/v1"
	"github.com/kubeskiff/skiff/internal/testing/clustertest"
	"github.com/kubeskiff/skiff/rest"
)

func TestEveryFormOfAUnionRoundTrips(t *testing.T) {
	const text = `{
		"items": [{"additionalItems": false}, {"additionalItems": {"type": "string"}, "items": {"additionalProperties": true}}],
		"dependencies": {"a": ["b"], "c": {"required": []}},
		"enum": [null, 9007199254740993, {"a": []}], "default": false, "minimum": 0, "$ref": ""}`
	var schema apiextensionsv1.JSONSchemaProps
	require.NoError(t, json.Unmarshal([]byte(text), &schema))
	require.True(t, schema.Items.JSONSchemas[1].AdditionalItems.Allows)

	clone := schema.DeepCopy()
	schema.Items.JSONSchemas[1].AdditionalItems.Schema.Type, schema.Dependencies["a"].Property[0], schema.Default.Raw[0] = "", "", ' '
	got, err := json.Marshal(clone)
	require.NoError(t, err)
	require.JSONEq(t, text, string(got))
}

func TestADeeplyNestedCRDRoundTripsOnARealServer(t *testing.T) {
	// Each level is a list of maps of objects, whose properties are named like schema keywords.
	const level = `{"type": "array", "maxItems": 0, "items": {"type": "object", "additionalProperties": {"type": "object", "nullable": true,
		"oneOf": [{"required": ["items"]}, {"not": {"required": ["items"]}}],
		"properties": {
			"items": {"x-kubernetes-int-or-string": true, "default": 0},
			"default": {"type": "number", "minimum": 0, "enum": [0, 1.5]},
			"not": {"type": "object", "x-kubernetes-preserve-unknown-fields": true, "example": {"a": [null]}},
			"properties": NEXT}}}}`
	schema := `{"type": "string"}`
	for range 20 {
		schema = strings.Replace(level, "NEXT", schema, 1)
	}
	spec := `{"group": "deep.example.com", "scope": "Cluster", "conversion": {"strategy": "None"},
		"names": {"kind": "Well", "listKind": "WellList", "plural": "wells", "singular": "well"},
		"versions": [{"name": "v1", "served": true, "storage": true, "subresources": {"status": {}},
			"schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": ` + schema + `}}}}]}`
	crd := &apiextensionsv1.CustomResourceDefinition{ObjectMeta: metav1.ObjectMeta{Name: "wells.deep.example.com"}}
	require.NoError(t, json.Unmarshal([]byte(spec), &crd.Spec))

	client := clustertest.Client(t)
	crds := apiextensionsclient.New(client).CustomResourceDefinitions()
	_, err := crds.Create(t.Context(), crd, rest.CreateOptions{})
	require.NoError(t, err)
	updated, err := crds.Modify(t.Context(), crd.Name, func(crd *apiextensionsv1.CustomResourceDefinition) error {
		crd.Labels = map[string]string{"updated": "yes"}
		return nil
	}, rest.UpdateOptions{})
	require.NoError(t, err)
	read, err := json.Marshal(updated.DeepCopy().Spec)
	require.NoError(t, err)
	require.JSONEq(t, spec, string(read))

	body, err := client.Read(t.Context(), rest.Request{
		Path: "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/" + crd.Name, Header: http.Header{"Accept": {rest.ContentTypeJSON}},
	})
	require.NoError(t, err)
	var stored struct{ Spec json.RawMessage }
	require.NoError(t, json.Unmarshal(body, &stored))
	require.JSONEq(t, spec, string(stored.Spec))
}

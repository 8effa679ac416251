package v1_test

import (
	"fmt"
	"log"

	"sigs.k8s.io/yaml"

	apiextensionsv1 "github.com/kubeskiff/skiff/apis/apiextensions/v1"
)

func ExampleJSONSchemaProps() {
	var schema apiextensionsv1.JSONSchemaProps
	if err := yaml.UnmarshalStrict([]byte(`{type: array, items: {type: string}, default: [http]}`), &schema); err != nil {
		log.Fatal(err)
	}
	fmt.Println(schema.Type, "of", schema.Items.Schema.Type, "with default", string(schema.Default.Raw))
	// Output: array of string with default ["http"]
}

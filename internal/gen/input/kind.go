package input

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/kubeskiff/skiff/internal/codec/documents"
	"github.com/kubeskiff/skiff/internal/gen/api"
	"github.com/kubeskiff/skiff/internal/gen/schema"
)

// A Kind is a resource with the schema of its objects.
type Kind struct {
	api.Resource
	Schema  *schema.Node
	Pruning Pruning
	// Views names the subresources whose body is the object itself.
	Views []string
}

// Pruning says what becomes of a field that the schema does not declare.
type Pruning int

// The ways to treat undeclared fields.
const (
	Unstated    Pruning = iota // OpenAPI and JSON Schema: an object with no properties may hold anything
	Pruned                     // a CRD: they are dropped, except where the schema preserves them
	NeverPruned                // a CRD with spec.preserveUnknownFields
)

// Read returns the kinds that the documents define and that opts selects.
func Read(docs []documents.Document, opts Options) ([]Kind, error) {
	var kinds []Kind
	var skipped []documents.Document
	seen := map[string]Kind{}
	for _, doc := range docs {
		root, err := schema.Parse(doc)
		if err != nil {
			return nil, err
		}
		var found []Kind
		switch {
		case root.Get("kind").IsText() && root.Get("kind").Text() == "CustomResourceDefinition":
			found = readCRD(root, opts)
		case root.Get("apiVersion").Exists() || !isSchema(root):
			skipped = append(skipped, doc)
		default:
			found = readSchemas(root, opts)
		}
		for _, k := range found {
			if err := k.Validate(); err != nil {
				root.Failf("%w", err)
			}
			name := k.APIVersion() + " " + k.Kind
			if first, ok := seen[name]; !ok {
				seen[name], kinds = k, append(kinds, k)
			} else if !reflect.DeepEqual(first.Resource, k.Resource) || !first.Schema.Equal(k.Schema) {
				root.Failf("%s is defined differently at %s; give only one of the two", name, first.Schema.Position())
			}
		}
		if err := root.Err(); err != nil {
			return nil, err
		}
	}
	switch {
	case len(docs) == 0:
		return nil, errors.New("the input is empty")
	case len(skipped) == len(docs):
		return nil, fmt.Errorf("%s: this is not a CRD, an OpenAPI document or a JSON Schema, and the input holds none", skipped[0].Position())
	case len(kinds) == 0:
		return nil, opts.nothingFound()
	case len(skipped) > 0:
		opts.Note(fmt.Sprintf("skipped %d of %d documents that are not CRDs or schemas; the first is %s", len(skipped), len(docs), skipped[0].Position()))
	}
	return kinds, nil
}

func isSchema(root *schema.Node) bool {
	for _, key := range []string{"swagger", "openapi", "$schema", "definitions", "$defs", "properties"} {
		if root.Get(key).Exists() {
			return true
		}
	}
	return false
}

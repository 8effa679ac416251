// Package openapi holds the schemas of the built-in kinds, from which the
// in-memory server takes the rules of server-side apply and its OpenAPI documents.
package openapi

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"regexp"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/managedfields"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

//go:generate go run ../../../../hack/fakeschema -o schemas.json

//go:embed schemas.json
var embedded []byte

const (
	// KindExtension is the property that ties a schema or an operation to a kind.
	KindExtension = "x-kubernetes-group-version-kind"

	referencePrefix = "#/components/schemas/"
	objectMeta      = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"
)

var reference = regexp.MustCompile(`"\$ref":"` + referencePrefix + `([^"]+)"`)

// Schemas is a set of OpenAPI v3 schemas, by name.
type Schemas map[string]json.RawMessage

// library is the embedded file. Its schemas stay unparsed until a kind needs them.
type library struct {
	Release version.Info
	Kinds   map[string]string // the schema's name, by "group/version/Kind"
	Schemas Schemas
}

var builtin = sync.OnceValue(func() (l library) {
	if err := json.Unmarshal(embedded, &l); err != nil {
		panic("openapi: the embedded schemas.json is corrupt: " + err.Error())
	}
	return l
})

// Release returns the version of the server that the schemas came from.
func Release() version.Info { return builtin().Release }

// Builtin returns the schema of a built-in kind and all that it refers to.
// It returns nil for a kind that current servers lack.
func Builtin(kind schema.GroupVersionKind) Schemas {
	name, ok := builtin().Kinds[kind.GroupVersion().String()+"/"+kind.Kind]
	if !ok {
		return nil
	}
	schemas := Schemas{}
	schemas.include(name)
	return schemas
}

func (s Schemas) include(name string) {
	if _, done := s[name]; done {
		return
	}
	s[name] = builtin().Schemas[name]
	for _, match := range reference.FindAllSubmatch(s[name], -1) {
		s.include(string(match[1]))
	}
}

// Custom returns the schema of a custom kind: root, as its CRD gives it, with
// the fields that every object has.
func Custom(kind schema.GroupVersionKind, root spec.Schema) (Schemas, error) {
	properties := map[string]spec.Schema{
		"apiVersion": *spec.StringProperty(),
		"kind":       *spec.StringProperty(),
		"metadata":   *spec.RefSchema(referencePrefix + objectMeta),
	}
	for name, property := range root.Properties {
		if _, standard := properties[name]; !standard {
			properties[name] = property
		}
	}
	root.Properties = properties
	root.Extensions = spec.Extensions{
		KindExtension:   []any{KindValue(kind)},
		PreserveUnknown: Flag(&root, PreserveUnknown),
	}
	data, err := json.Marshal(root)
	if err != nil {
		return nil, err
	}
	schemas := Schemas{kind.Group + "." + kind.Version + "." + kind.Kind: data}
	schemas.include(objectMeta)
	return schemas, nil
}

// KindValue returns kind in the form that KindExtension takes.
func KindValue(kind schema.GroupVersionKind) map[string]any {
	return map[string]any{"group": kind.Group, "version": kind.Version, "kind": kind.Kind}
}

// TypeConverter returns the merge rules that the schemas state.
func (s Schemas) TypeConverter() (managedfields.TypeConverter, error) {
	parsed := make(map[string]*spec.Schema, len(s))
	for name, data := range s {
		parsed[name] = new(spec.Schema)
		if err := json.Unmarshal(data, parsed[name]); err != nil {
			return nil, fmt.Errorf("read the schema %s: %w", name, err)
		}
	}
	return managedfields.NewTypeConverter(parsed, false)
}

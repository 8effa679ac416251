package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/kubeskiff/skiff/internal/gen/client"
	"github.com/kubeskiff/skiff/internal/gen/earlier"
	"github.com/kubeskiff/skiff/internal/gen/gotypes"
)

// crd returns a CRD in a.example.com/v1 whose spec has the given properties, in YAML's flow style.
func crd(kind, properties string) string {
	return fmt.Sprintf(`---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[2]ss.a.example.com},
  spec: {group: a.example.com, scope: Namespaced, names: {kind: %[1]s, plural: %[2]ss}, versions: [{name: v1, served: true, storage: true,
  schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {%[3]s}}}}}}]}}
`, kind, strings.ToLower(kind), properties)
}

// fields returns the schema of an object. A member is "key", which is a string,
// or "key: schema". A ! in front makes it required.
func fields(members ...string) string {
	var required, properties []string
	for _, member := range members {
		member, isRequired := strings.CutPrefix(member, "!")
		key, _, hasSchema := strings.Cut(member, ":")
		if isRequired {
			required = append(required, key)
		}
		if !hasSchema {
			member += ": {type: string}"
		}
		properties = append(properties, member)
	}
	return fmt.Sprintf("{type: object, required: [%s], properties: {%s}}", strings.Join(required, ", "), strings.Join(properties, ", "))
}

func listOf(items string) string { return "{type: array, items: " + items + "}" }

// described adds a description to a schema.
func described(description, schema string) string {
	return fmt.Sprintf("{description: %q, %s", description, schema[1:])
}

// typeNames returns the type of each field in a.example.com/v1, without pointers,
// slices and maps, by a path such as "Pipeline.spec.tasks".
func typeNames(t require.TestingT, out string) map[string]string {
	packages, err := earlier.Read(out, gotypes.TypesFile, client.FileName)
	require.NoError(t, err)
	names := map[string]string{}
	var add func(path string, goType *earlier.Type)
	add = func(path string, goType *earlier.Type) {
		names[path] = goType.Name.String()
		for _, key := range slices.Sorted(maps.Keys(goType.Fields)) {
			add(path+"."+key, goType.Fields[key].Type)
		}
	}
	for kind, goType := range packages["a.example.com/v1"].Kinds {
		add(kind, goType)
	}
	return names
}

// requireTypes runs the command into out, and checks the types of some fields.
func requireTypes(t require.TestingT, out, input string, want map[string]string, flags ...string) (printed string) {
	printed = mustRun(t, input, append(flags, "-out", out, "-")...)
	names, got := typeNames(t, out), map[string]string{}
	for path := range want {
		got[path] = names[path]
	}
	require.Equal(t, want, got)
	mustRun(t, input, append(flags, "-check", "-out", out, "-")...)
	return printed
}

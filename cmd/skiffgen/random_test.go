package main

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

type object = map[string]any

func child(parent object, keys ...string) object {
	for _, key := range keys {
		parent, _ = parent[key].(object)
	}
	return parent
}

// loosen removes from a schema the rules about values, which random ones would
// break. Types, required fields, enums, defaults and pruning stay.
func loosen(schema object) {
	if schema == nil {
		return
	}
	for key := range strings.FieldsSeq(`x-kubernetes-validations x-kubernetes-list-type x-kubernetes-list-map-keys pattern oneOf anyOf allOf not
		minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems minProperties maxProperties`) {
		delete(schema, key)
	}
	if format := schema["format"]; schema["type"] == "string" && format != "date-time" && format != "duration" && format != "byte" {
		delete(schema, "format")
	}
	for key := range child(schema, "properties") {
		loosen(child(schema, "properties", key))
	}
	loosen(child(schema, "items"))
	loosen(child(schema, "additionalProperties"))
}

// A sampler makes random values for a schema, with many zeros, empties and
// nulls, and with spellings that Go would not choose.
type sampler struct {
	*rand.Rand
	// fillRequired keeps "" out of required fields, some of which k8s.io/api leaves out when empty.
	fillRequired bool
}

// respelled holds how Go writes some of the sampler's values.
var respelled = map[any]any{"1000m": "1", int64(2048): "2048", "90m": "1h30m0s", "2026-02-03T05:05:06.789+01:00": "2026-02-03T04:05:06Z"}

func (s sampler) pick(values ...any) any { return values[s.IntN(len(values))] }

func (s sampler) anyJSON() any {
	return s.pick("", int64(1)<<60, false, []any{}, object{}, object{"a": []any{nil, 1.5, object{"b": "<c>"}}})
}

func (s sampler) value(key string, schema object, open bool) any {
	if schema["nullable"] == true && schema["enum"] == nil && s.IntN(4) == 0 {
		return nil
	}
	if values, ok := schema["enum"].([]any); ok {
		return s.pick(values...)
	}
	if pattern, _ := schema["pattern"].(string); strings.Contains(pattern, "KMGTPE") {
		return s.pick("0", "250m", "3Gi", "1000m", 2048)
	}
	if schema["x-kubernetes-int-or-string"] == true {
		return s.pick(0, 8080, "", "80", "25%")
	}
	open = open || schema["x-kubernetes-preserve-unknown-fields"] == true
	switch format := schema["format"]; schema["type"] {
	case "boolean":
		return s.pick(false, true)
	case "number":
		return s.pick(0, -1.25, 1e-9)
	case "integer":
		if format == "int32" {
			return s.pick(0, 1<<31-1)
		}
		return s.pick(0, -7, int64(1)<<53+1)
	case "string":
		switch format {
		case "date-time":
			return s.pick("2026-02-03T04:05:06Z", "2026-02-03T05:05:06.789+01:00")
		case "duration":
			return s.pick("0s", "1h30m0s", "90m")
		case "byte":
			return "AP8="
		}
		if schema["default"] != nil {
			return "text" // to the types of Kubernetes, "" asks for the default
		}
		return s.pick("", "text", "ü \"<\n")
	case "array":
		items := []any{}
		for range s.IntN(3) {
			items = append(items, s.value("", child(schema, "items"), open))
		}
		return items
	case "object":
		return s.object(schema, open)
	}
	return s.anyJSON()
}

func (s sampler) object(schema object, open bool) object {
	members := object{}
	required, _ := schema["required"].([]any)
	for _, key := range slices.Sorted(maps.Keys(child(schema, "properties"))) {
		if key == "spec" || slices.Contains(required, any(key)) || s.IntN(3) > 0 {
			members[key] = s.value(key, child(schema, "properties", key), false)
		}
		if property := child(schema, "properties", key); s.fillRequired && members[key] == "" && property["enum"] == nil && slices.Contains(required, any(key)) {
			members[key] = "text"
		}
	}
	for _, key := range []string{"one", "Two/2"}[:s.IntN(3)] {
		if values := child(schema, "additionalProperties"); values != nil {
			members[key] = s.value("", values, false)
		} else if open {
			members[key] = s.anyJSON()
		}
	}
	if schema["x-kubernetes-embedded-resource"] == true {
		maps.Copy(members, object{"apiVersion": "v1", "kind": "Thing", "metadata": object{"name": "inner"}})
	}
	return members
}

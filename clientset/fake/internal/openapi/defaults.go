package openapi

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// Default returns a custom object with its schema's defaults, and reports whether
// any was missing. It leaves object unchanged, and copies only what differs.
func Default(object map[string]any, s *spec.Schema) (result map[string]any, changed bool) {
	result = object
	visit := func(name string, property *spec.Schema) {
		old, present := object[name]
		value, differs := defaultValue(old, present, property)
		if differs && !changed {
			result, changed = maps.Clone(object), true
		}
		if differs {
			result[name] = value
		}
	}
	for name, property := range s.Properties {
		visit(name, &property)
	}
	if s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
		for name := range object {
			visit(name, s.AdditionalProperties.Schema)
		}
	}
	return result, changed
}

func defaultValue(value any, present bool, s *spec.Schema) (_ any, changed bool) {
	if s.Default != nil && (!present || value == nil && !s.Nullable) {
		// Going through JSON copies the default, and makes whole numbers int64.
		data, _ := json.Marshal(s.Default) // it was read from JSON
		changed = json.Unmarshal(data, &value) == nil
	}
	switch value := value.(type) {
	case map[string]any:
		object, differs := Default(value, s)
		return object, changed || differs
	case []any:
		if s.Items == nil || s.Items.Schema == nil {
			break
		}
		list := slices.Clone(value)
		for i, item := range value {
			var differs bool
			list[i], differs = defaultValue(item, true, s.Items.Schema)
			changed = changed || differs
		}
		return list, changed
	}
	return value, changed
}

package openapi

import (
	"fmt"
	"maps"
	"slices"

	"k8s.io/kube-openapi/pkg/validation/spec"
)

const (
	// PreserveUnknown marks an object that may hold fields which its schema lacks.
	PreserveUnknown = "x-kubernetes-preserve-unknown-fields"

	embeddedResource = "x-kubernetes-embedded-resource"
)

// Flag reports whether a boolean extension is set on s.
func Flag(s *spec.Schema, extension string) bool {
	set, _ := s.Extensions.GetBool(extension)
	return set
}

// Prune removes from a custom object the nulls and fields that its schema does
// not allow, leaving a null that has a default to [Default].
// It returns an error for each unknown field.
func Prune(object map[string]any, root *spec.Schema) []error {
	var p pruner
	p.object(object, root, "", true, false)
	return p.unknown
}

type pruner struct{ unknown []error }

// value prunes v. Items of a list that preserves unknown fields do so too.
func (p *pruner) value(v any, s *spec.Schema, path string, preserve bool) {
	switch v := v.(type) {
	case map[string]any:
		p.object(v, s, path+".", Flag(s, embeddedResource), preserve)
	case []any:
		if s.Items == nil || s.Items.Schema == nil {
			return
		}
		for i, item := range v {
			p.value(item, s.Items.Schema, fmt.Sprintf("%s[%d]", path, i), preserve || Flag(s, PreserveUnknown))
		}
	}
}

func (p *pruner) object(object map[string]any, s *spec.Schema, prefix string, resource, preserve bool) {
	preserve = preserve || Flag(s, PreserveUnknown) || s.AdditionalProperties != nil
	for _, name := range slices.Sorted(maps.Keys(object)) {
		if resource && (name == "apiVersion" || name == "kind" || name == "metadata") {
			continue
		}
		property, known := s.Properties[name]
		if !known && s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil {
			property, known = *s.AdditionalProperties.Schema, true
		}
		switch {
		case known && object[name] == nil && !property.Nullable && property.Default == nil:
			delete(object, name)
		case known:
			p.value(object[name], &property, prefix+name, false)
		case !preserve:
			delete(object, name)
			p.unknown = append(p.unknown, fmt.Errorf("unknown field %q", prefix+name))
		}
	}
}

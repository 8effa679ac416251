package dynamic

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"maps"
	"reflect"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// Diff returns what was changed, created or deleted, as a unified diff of YAML, or
// "" if nothing was. It leaves out the status, resourceVersion and managedFields,
// and shows which values of a Secret differ but not what they are.
//
// For an object that is Unchecked, it shows the manifest without the server's defaults.
func (r Result) Diff() string {
	before, after := contentOf(r.Before), contentOf(r.Live)
	switch {
	case r.Outcome == Deleted:
		after = nil
	case r.Outcome != Created && r.Outcome != Changed:
		return ""
	case r.Live == nil:
		after = overlay(before, contentOf(r.Manifest.Object))
	}
	if r.Outcome == Created {
		before = nil
	}
	if isSecret(before) || isSecret(after) {
		before, after = maskedSecret(before, after, "before"), maskedSecret(after, before, "after")
	}
	name := r.Manifest.String()
	text := string(diff.Diff(name+" (before)", asYAML(before), name+" (after)", asYAML(after)))
	_, hunks, _ := strings.Cut(text, "\n") // the first line is a command
	return hunks
}

// compare goes by content. The resourceVersion does not move in a dry run, and
// does move when a controller writes the status.
func compare(before, after *unstructured.Unstructured) Outcome {
	switch {
	case before == nil || before.GetUID() != after.GetUID():
		return Created
	case reflect.DeepEqual(contentOf(before), contentOf(after)):
		return Unchanged
	}
	return Changed
}

// contentOf returns what an apply can change. Only the top level and the metadata are copies.
func contentOf(obj *unstructured.Unstructured) map[string]any {
	if obj == nil {
		return nil
	}
	members := withOwnMetadata(obj).Object
	delete(members, "status")
	remove(at[map[string]any](members, "metadata"), "resourceVersion", "managedFields", "selfLink")
	return members
}

// overlay returns base with the members of top laid over it.
func overlay(base, top map[string]any) map[string]any {
	merged := make(map[string]any, len(base))
	maps.Copy(merged, base)
	for name, value := range top {
		if inner, isMap := value.(map[string]any); isMap {
			value = overlay(at[map[string]any](base, name), inner)
		}
		merged[name] = value
	}
	return merged
}

func isSecret(content map[string]any) bool {
	return at[string](content, "kind") == "Secret" && at[string](content, "apiVersion") == "v1"
}

// maskedSecret returns a Secret with stars for its values. Where the other side has
// another value, the stars are followed by the name of this side.
func maskedSecret(secret, other map[string]any, side string) map[string]any {
	if secret == nil {
		return nil
	}
	masked := overlay(nil, secret)
	mask := func(values, others map[string]any, hidden func(key string, value any) bool) {
		for key, value := range values {
			if !hidden(key, value) {
				continue
			}
			values[key] = "***"
			if counterpart, exists := others[key]; exists && !reflect.DeepEqual(counterpart, value) {
				values[key] = "*** (" + side + ")"
			}
		}
	}
	data := secretData(secret)
	mask(data, secretData(other), func(string, any) bool { return true })
	remove(masked, "data", "stringData")
	if len(data) > 0 {
		masked["data"] = data
	}
	mask(at[map[string]any](masked, "metadata", "annotations"), at[map[string]any](other, "metadata", "annotations"), mayHoldCopy)
	return masked
}

// mayHoldCopy reports whether an annotation may be a whole copy of its object. Tools
// keep what they last applied as JSON, as kubectl does, or compressed and in base64.
func mayHoldCopy(key string, value any) bool {
	return strings.Contains(key, "applied") || strings.Contains(key, "original") || strings.HasPrefix(strings.TrimSpace(at[string](value)), "{")
}

// secretData returns a new map with the data that a server makes of a Secret.
func secretData(secret map[string]any) map[string]any {
	data := overlay(nil, at[map[string]any](secret, "data"))
	for key, text := range at[map[string]any](secret, "stringData") {
		data[key] = base64.StdEncoding.EncodeToString([]byte(at[string](text)))
	}
	return data
}

func asYAML(content map[string]any) []byte {
	if content == nil {
		return nil
	}
	var out bytes.Buffer
	if err := encodeYAML(&out, content); err != nil {
		return fmt.Appendf(nil, "# cannot be shown: %v\n", err)
	}
	return out.Bytes()
}

package dynamic

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubeskiff/skiff/clientset/typed"
	"github.com/kubeskiff/skiff/internal/codec"
	"github.com/kubeskiff/skiff/internal/verbs/prune"
)

// WriteYAML writes an object, typed or not, as a YAML document that can be
// applied to any cluster. It starts with "---", so calls can follow each other.
//
// It leaves out what belongs to the stored copy: the status, the metadata that
// the server sets, owner references, kubectl's last applied configuration, a
// Service's cluster IPs and a Job's generated selector. It does not change obj.
func WriteYAML(w io.Writer, obj typed.Object) error {
	clean, err := cleanCopy(obj)
	out := bytes.NewBufferString("---\n")
	if err == nil {
		err = encodeYAML(out, clean.Object)
	}
	if err == nil {
		_, err = out.WriteTo(w)
	}
	if err != nil {
		return fmt.Errorf("write %q as YAML: %w", obj.GetName(), err)
	}
	return nil
}

func encodeYAML(w io.Writer, value any) error {
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := encoder.Encode(withSafeText(value)); err != nil {
		return err
	}
	return encoder.Close()
}

// quoted is text that is written in double quotes.
type quoted string

func (q quoted) MarshalYAML() (any, error) {
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: string(q)}, nil
}

// withSafeText quotes the strings that the library would write so that they read
// back wrong: the merge key, and blocks that start with white space.
func withSafeText(value any) any {
	switch value := value.(type) {
	case string:
		if value == "<<" || strings.TrimLeftFunc(value, unicode.IsSpace) != value {
			return quoted(value)
		}
	case []any:
		for i, item := range value {
			value[i] = withSafeText(item)
		}
	case map[string]any:
		members := make(map[any]any, len(value))
		for name, member := range value {
			members[withSafeText(name)] = withSafeText(member)
		}
		return members
	}
	return value
}

func cleanCopy(obj typed.Object) (*unstructured.Unstructured, error) {
	clean := &unstructured.Unstructured{}
	data, err := prune.Tidy(obj)
	if err == nil {
		err = codec.UnmarshalJSON(data, clean)
	}
	if err == nil {
		err = checkKind(clean)
	}
	if err != nil {
		return nil, err
	}

	metadata, spec := at[map[string]any](clean.Object, "metadata"), at[map[string]any](clean.Object, "spec")
	remove(clean.Object, "status")
	remove(metadata, "uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp",
		"deletionGracePeriodSeconds", "managedFields", "ownerReferences", "selfLink")
	removeWithin(metadata, "annotations", "kubectl.kubernetes.io/last-applied-configuration", "deployment.kubernetes.io/revision")
	switch kind := identityOf(clean).kind.String(); {
	case obj.GetUID() == "": // it was never stored, so its author chose the rest
	case kind == "Service" && spec["clusterIP"] != "None":
		remove(spec, "clusterIP", "clusterIPs")
	case kind == "Job.batch" && !at[bool](spec, "manualSelector"):
		remove(spec, "selector")
		for _, metadata := range []map[string]any{metadata, at[map[string]any](spec, "template", "metadata")} {
			removeWithin(metadata, "labels", "controller-uid", "batch.kubernetes.io/controller-uid")
		}
	}
	return clean, nil
}

func remove(members map[string]any, names ...string) {
	for _, name := range names {
		delete(members, name)
	}
}

// removeWithin removes keys from a member, and the member if that empties it.
func removeWithin(members map[string]any, name string, keys ...string) {
	inner := at[map[string]any](members, name)
	if remove(inner, keys...); len(inner) == 0 {
		delete(members, name)
	}
}

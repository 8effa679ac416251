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
// It leaves out what ties the object to the cluster that it came from: the status,
// the server's metadata, owner references, and for each built-in kind what was
// filled in, such as a Service's addresses, a volume's binding or a token. It does
// not change obj. See [MadeByCluster] for objects that are better not saved at all.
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
		items := make([]any, len(value))
		for i, item := range value {
			items[i] = withSafeText(item)
		}
		return items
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
	makePortable(clean)
	return clean, nil
}

package kubeconfig

import (
	"bytes"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/kubeskiff/skiff/internal/codec/textfile"
)

// ProviderEntry is the settings of one user's auth-provider, in a file.
type ProviderEntry struct{ File, User string }

// files keeps the clients of one process from reading or changing a file while
// another writes it.
var files sync.Mutex

// Load reads the settings as they are now.
func (e ProviderEntry) Load() (map[string]string, error) {
	files.Lock()
	defer files.Unlock()
	config, err := Load(e.File)
	if err != nil {
		return nil, err
	}
	if provider := config.Users[e.User].AuthProvider; provider != nil {
		return provider.Config, nil
	}
	return nil, e.missing()
}

// Persist stores the given settings, and keeps the rest of the file with its
// comments. Like kubectl it writes in place, which keeps the owner and any link.
func (e ProviderEntry) Persist(settings map[string]string) error {
	files.Lock()
	defer files.Unlock()
	data, err := os.ReadFile(e.File)
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err != nil {
		return err
	}
	var root yaml.Node
	if err := yaml.Unmarshal(data, &root); err != nil {
		return fmt.Errorf("kubeconfig %s: %w", e.File, syntaxError(err))
	}
	stored := e.find(&root)
	if stored.Kind != yaml.MappingNode {
		return e.missing()
	}
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		setField(stored, name, settings[name])
	}

	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(&root); err != nil {
		return err
	}
	return os.WriteFile(e.File, out.Bytes(), 0o600)
}

func (e ProviderEntry) missing() error {
	return fmt.Errorf("kubeconfig %s has no auth-provider config for user %q", e.File, e.User)
}

func (e ProviderEntry) find(root *yaml.Node) *yaml.Node {
	for _, document := range root.Content {
		for _, user := range field(document, "users").Content {
			if field(user, "name").Value == e.User {
				return field(field(field(user, "user"), "auth-provider"), "config")
			}
		}
	}
	return &yaml.Node{}
}

// field returns the value of a key, or else a zero node.
func field(mapping *yaml.Node, name string) *yaml.Node {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == name {
			if value := mapping.Content[i+1]; value.Alias == nil {
				return value
			}
			return mapping.Content[i+1].Alias
		}
	}
	return &yaml.Node{}
}

// setField quotes what it adds, so that a file of JSON stays JSON.
func setField(mapping *yaml.Node, name, value string) {
	quoted := func(text string) *yaml.Node {
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: text}
	}
	switch existing := field(mapping, name); {
	case existing.IsZero():
		mapping.Content = append(mapping.Content, quoted(name), quoted(value))
	case existing.Value != value:
		existing.SetString(value)
		existing.Style = yaml.DoubleQuotedStyle
	}
}
